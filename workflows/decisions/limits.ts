/** The limits on a turn's time and tokens, and the loop. */
import type { Budget } from '../../contract/facts';
import { limitReached } from '../../contract/policy';
import type { Limit } from '../../contract/states';
import type { Step } from '../../contract/steps';
import { type FactsAndProbes, hold } from './situation';

/** A check costs time alone, so an answer that came with the last of the tokens is still checked. */
export function unlessWithinLimits({ budget }: FactsAndProbes, spender: 'model' | 'check'): Step | null {
  const limit = budget && limitReached(budget);
  if (!limit || (spender === 'check' && limit !== 'time')) return null;
  return budget.isCutOff ? hold('limit', LIMIT_WORDS[limit](budget)) : { do: 'cut_off', limit };
}

const LIMIT_WORDS: Record<Limit, (budget: Budget) => string> = {
  time: ({ maxTimeMs }) => `The turn has used up its working time, ${timeInWords(maxTimeMs ?? 0)} (--max-time).`,
  tokens: ({ tokens, maxTokens }) =>
    `The turn has used ${tokens} tokens, and may use ${maxTokens ?? 0} (--max-tokens).`,
  loop: ({ repeats }) =>
    `The agent is in a loop: one command failed ${repeats?.count ?? 0} times in a row with no file changed (${repeats?.command ?? ''}).`,
};

function timeInWords(ms: number): string {
  const units = [
    ['h', 3_600_000],
    ['m', 60_000],
    ['s', 1000],
  ] as const;
  const [unit, size] = units.find(([, each]) => ms % each === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}
