import type { MissingScope } from '../service';

/** A scope, what does not work without it (null: anything), and the wider scopes that include it. */
export type NeededScope = [name: string, neededFor: string | null, ...wider: string[]];

export function missingOf(needed: NeededScope[], granted: string[]): MissingScope[] {
  return needed
    .filter(([name, , ...wider]) => ![name, ...wider].some((scope) => granted.includes(scope)))
    .map(([name, neededFor]) => ({ name, neededFor }));
}
