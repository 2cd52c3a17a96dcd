/** What counts towards a turn's limits. */
import type { Budget } from '../../../contract/facts';
import type { Limit } from '../../../contract/states';
import type { HostSettings } from '../host-settings';
import { type SentRun, sentRuns } from '../runs/runs';
import { tokensOf } from '../runs/tokens';
import { type Journal, stored } from '../store/journal';
import { getTurn, type StoredTurn, updateTurn } from '../store/turns';
import { commandsOf } from './commands';
import { jobOf } from './job';

/** The column `spent`. */
interface Spent {
  timeMs: number;
  /** What had been used when this budget began. */
  tokensBefore: number;
  /** `files` is the workspace's fingerprint after the last of them. */
  repeats: { command: string; hash: string; count: number; files: string | null } | null;
}

export function spentBy({ spent }: StoredTurn): Spent {
  return stored<Spent>(spent) ?? { timeMs: 0, tokensBefore: 0, repeats: null };
}

function billable(runs: SentRun[]): number {
  const { input, cachedInput, output } = tokensOf(runs);
  return input - cachedInput + output;
}

export function spend(journal: Journal, name: string, change: (before: Spent) => Partial<Spent>): void {
  journal.write(() => {
    const before = spentBy(getTurn(journal, name));
    updateTurn(journal, name, { spent: JSON.stringify({ ...before, ...change(before) }) });
  });
}

export function renewBudget(journal: Journal, name: string): void {
  spend(journal, name, () => ({ timeMs: 0, tokensBefore: billable(sentRuns(journal, name)), repeats: null }));
}

export function recordCutOff(journal: Journal, name: string, limit: Limit): void {
  journal.append(name, `limit/${getTurn(journal, name).version}`, 'limit_reached', { limit });
}

export function budgetOf(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  runs = sentRuns(journal, turn.name),
): Budget {
  const { timeMs, tokensBefore, repeats } = spentBy(turn);
  const [job, agent] = [jobOf(turn), settings.agents.get(turn.agent)];
  const cutSeq = journal.recordsIn(turn.name, 'limit').at(-1)?.seq;
  return {
    timeMs,
    maxTimeMs: job.maxTimeMs ?? agent?.maxTimeMs ?? null,
    tokens: billable(runs) - tokensBefore,
    maxTokens: job.maxTokens ?? agent?.maxTokens ?? null,
    repeats: repeats && { command: repeats.command, count: repeats.count },
    isCutOff: cutSeq !== undefined && [...runs, ...commandsOf(journal, turn.name)].every(({ seq }) => seq < cutSeq),
  };
}
