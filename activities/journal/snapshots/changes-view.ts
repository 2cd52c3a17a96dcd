import type { TurnView } from '../../../contract/turn';
import type { SentRun } from '../runs/runs';
import type { Journal } from '../store/journal';
import { changedFilesOf, hasFailedSnapshot, lastSnapshot, snapshotCommitOf } from './snapshots';

/** Codex reports only its patches. They stand in for what no snapshot covers. */
export function changesView(
  journal: Journal,
  turn: string,
  runs: SentRun[],
  whole: boolean,
): Pick<TurnView, 'changedFiles' | 'changes' | 'snapshot'> {
  const last = lastSnapshot(journal, turn);
  const snapshot = snapshotCommitOf(journal, turn);
  const hasFailed = hasFailedSnapshot(journal, turn);
  const seen = (whole ? changedFilesOf(journal, turn) : last?.data.files) ?? [];
  const patched = runs
    .filter(({ seq }) => hasFailed || seq > (last?.seq ?? 0))
    .flatMap((run) => run.yield?.files ?? []);
  const none = snapshot === null ? null : { files: 0, insertions: 0, deletions: 0 };
  return {
    changedFiles: [...new Set([...seen.map(({ path }) => path), ...patched])],
    changes: hasFailed ? null : (last?.data.changes ?? none),
    snapshot,
  };
}
