/** The tokens that a turn has used, with those of its live run. */
import type { Tokens } from '../../../contract/turn';
import { type Journal, stored } from '../store/journal';
import type { LiveTokens, SentRun } from './runs';

/** What a runner says after each response of the model. */
export interface Usage {
  /** Of the whole thread. */
  total: Tokens;
  /** Of the run's latest response. Null before its first. */
  last: Tokens | null;
}

function each(count: (field: keyof Tokens) => number): Tokens {
  return { input: count('input'), cachedInput: count('cachedInput'), output: count('output') };
}

/** It goes by the thread's total, so a report that is repeated adds nothing, and the next makes up for one that was missed. */
export function countTokens(journal: Journal, { turn, key }: SentRun, { total, last }: Usage): void {
  const row = journal.get<{ liveTokens: string | null }>(
    'SELECT liveTokens FROM runs WHERE turn = ? AND key = ?',
    turn,
    key,
  );
  const before = stored<LiveTokens>(row?.liveTokens);
  const used = each((field) =>
    before ? before.used[field] + Math.max(0, total[field] - before.total[field]) : (last?.[field] ?? 0),
  );
  const liveTokens = JSON.stringify({ used, total } satisfies LiveTokens);
  if (liveTokens !== row?.liveTokens) journal.update('runs', { turn, key }, { liveTokens });
}

/** An ended run's own count comes from its thread's log, which may have lost lines. */
export function tokensOf(runs: SentRun[]): Tokens {
  return each((field) =>
    runs.reduce((sum, run) => sum + Math.max(run.yield?.tokens[field] ?? 0, run.liveTokens?.used[field] ?? 0), 0),
  );
}
