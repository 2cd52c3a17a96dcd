/** A turn's snapshots. A `baseline` opens a stretch of its writing, and a `snapshot` closes it. */
import type { Facts } from '../../../contract/facts';
import { needsSnapshot } from '../../../contract/policy';
import type { ChangedFile, Changes, Snapshot, Stretch } from '../../snapshots/store';
import { commandsOf } from '../jobs/commands';
import { sentRuns } from '../runs/runs';
import { type Journal, stored } from '../store/journal';
import type { RecordData } from '../store/record-types';
import { dataOf, type StoredRecord } from '../store/records';

/** The rest are in a blob, which only a reader of the whole list opens. */
const INLINE_FILES = 200;
const MAX_WHY_LENGTH = 600;

function recordsOf(journal: Journal, turn: string): StoredRecord[] {
  return journal.recordsIn(turn, 'snapshot');
}

function nextKey(journal: Journal, turn: string): string {
  return `snapshot/${recordsOf(journal, turn).length + 1}`;
}

export function openBaseline(journal: Journal, turn: string): { seq: number; snapshot: Snapshot } | null {
  const last = recordsOf(journal, turn).at(-1);
  return last?.type === 'baseline' ? { seq: last.seq, snapshot: dataOf(last) } : null;
}

export function baselineFacts(journal: Journal, turn: string): Facts['baseline'] {
  const baseline = openBaseline(journal, turn);
  return baseline && { seq: baseline.seq };
}

export function isSnapshotDue(journal: Journal, turn: string): boolean {
  const baseline = baselineFacts(journal, turn);
  return !!baseline && needsSnapshot(baseline, sentRuns(journal, turn), commandsOf(journal, turn, 'check'));
}

/** `snapshot` is null outside a repository. */
export function recordBaseline(journal: Journal, turn: string, snapshot: Snapshot | null): void {
  const open = openBaseline(journal, turn);
  if (snapshot === null) {
    if (open) recordNoSnapshot(journal, turn, 'The workspace is no longer in a git repository.');
  } else if (
    JSON.stringify([open?.snapshot.commit, open?.snapshot.leftOut]) !==
    JSON.stringify([snapshot.commit, snapshot.leftOut])
  ) {
    journal.append(turn, nextKey(journal, turn), 'baseline', snapshot);
  }
}

export function recordNoSnapshot(journal: Journal, turn: string, why: string): void {
  if (recordsOf(journal, turn).at(-1)?.type === 'snapshot_failed') return;
  journal.append(turn, nextKey(journal, turn), 'snapshot_failed', { why: why.slice(0, MAX_WHY_LENGTH).toWellFormed() });
}

/** `changes` are those of the whole turn so far. */
export function recordSnapshot(journal: Journal, turn: string, snapshot: Snapshot, { files, ...lines }: Changes): void {
  journal.append(turn, nextKey(journal, turn), 'snapshot', {
    ...snapshot,
    changes: { files: files.length, ...lines },
    files: files.slice(0, INLINE_FILES),
    ...(files.length > INLINE_FILES && { allFiles: journal.blobs.put(Buffer.from(JSON.stringify(files))) }),
  });
}

export function stretchesOf(journal: Journal, turn: string): Stretch[] {
  return recordsOf(journal, turn).flatMap((record, index, all) => {
    const before = all[index - 1];
    return record.type === 'snapshot' && before?.type === 'baseline'
      ? [{ before: dataOf(before), after: dataOf(record) }]
      : [];
  });
}

export function hasFailedSnapshot(journal: Journal, turn: string): boolean {
  return recordsOf(journal, turn).some(({ type }) => type === 'snapshot_failed');
}

export function lastSnapshot(
  journal: Journal,
  turn: string,
): { seq: number; data: RecordData<'snapshot'> } | undefined {
  return journal.dataIn(turn, 'snapshot', 'snapshot').at(-1);
}

/**
 * The commit that has the workspace as the turn left it. For a turn that ran no tool, that is how it found it. Null if
 * the turn was read-only or in no repository, if it has unsaved work, or if its last snapshot failed.
 */
export function snapshotCommitOf(journal: Journal, turn: string): string | null {
  const last = recordsOf(journal, turn).at(-1);
  if (last?.type === 'snapshot') return dataOf(last).commit;
  return last?.type === 'baseline' && !isSnapshotDue(journal, turn) ? dataOf(last).commit : null;
}

/** Every file that the turn had changed by its last snapshot, with how. Null if it has none. */
export function changedFilesOf(journal: Journal, turn: string): ChangedFile[] | null {
  const { files, allFiles } = lastSnapshot(journal, turn)?.data ?? {};
  return stored<ChangedFile[]>(allFiles && journal.blobs.textOrNull(allFiles)) ?? files ?? null;
}
