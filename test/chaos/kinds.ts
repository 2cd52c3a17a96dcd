/** The faults of the machine, which a chaos run deals out beside its kills. */
import type { Part } from '../../testkit';
import type { Disks } from '../support/small-disk';
import type { seeded } from '../support/seeded';

export type Dice = ReturnType<typeof seeded>;

export type FaultKind = { name: string; weight: number } & (
  | { family: 'freeze' | 'long-freeze'; part: Part }
  | { family: 'fill' | 'fill-and-kill'; disk: keyof Disks }
  | { family: 'power-cut' }
);

export const FAULT_KINDS: FaultKind[] = [
  ...(['host', 'codex', 'temporal'] as const).flatMap((part): FaultKind[] => [
    { name: `freeze-${part}`, family: 'freeze', part, weight: 16 },
    { name: `long-freeze-${part}`, family: 'long-freeze', part, weight: 0.05 },
  ]),
  ...(['home', 'codex'] as const).flatMap((disk): FaultKind[] => [
    { name: `fill-${disk}`, family: 'fill', disk, weight: 7 },
    { name: `fill-and-kill-${disk}`, family: 'fill-and-kill', disk, weight: 7 },
  ]),
  { name: 'power-cut', family: 'power-cut', weight: 24 },
];

/** A fault that has happened, a kill included. */
export interface Fault {
  name: string;
  /** The processes that it killed, or that the host had to. */
  killed: Part[];
  /** Whether a rollout file may have lost lines by it. */
  losesLines: boolean;
  point: string | null;
  /** It fell between these two times. */
  from: number;
  to: number;
}

/** Each word names a kind or a family. */
export function kindsNamed(words: string[]) {
  const fits = (word: string) => (kind: FaultKind) => [kind.name, kind.family].includes(word);
  const unknown = words.find((word) => !FAULT_KINDS.some(fits(word)));
  if (unknown === undefined) return FAULT_KINDS.filter((kind) => words.some((word) => fits(word)(kind)));
  const known = new Set(FAULT_KINDS.flatMap(({ family, name }) => [family, name]));
  throw new Error(`"${unknown}" is no kind of fault. These are: ${[...known].join(', ')}.`);
}

/** Each kind comes once if there is room, the rest go by weight, and all are shuffled. */
export function deal(kinds: FaultKind[], count: number, { next }: Dice) {
  const total = kinds.reduce((sum, { weight }) => sum + weight, 0);
  const draw = (left = next() * total) => kinds.find(({ weight }) => (left -= weight) < 0) ?? kinds[0];
  return Array.from({ length: count }, (_, n) => ({ kind: (count >= kinds.length && kinds[n]) || draw(), at: next() }))
    .sort((a, b) => a.at - b.at)
    .map(({ kind }) => kind);
}
