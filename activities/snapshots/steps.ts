/** The two snapshots around what a turn writes. One that fails leaves a note, and the turn goes on. */
import { messageOf } from '../../contract/refusal';
import type { RunKind } from '../../contract/states';
import { faultPoint } from '../fault-points';
import { checkView } from '../journal/jobs/reading';
import { addNote } from '../journal/runs/notes';
import { sentRuns } from '../journal/runs/runs';
import {
  isSnapshotDue,
  openBaseline,
  recordBaseline,
  recordNoSnapshot,
  recordSnapshot,
  stretchesOf,
} from '../journal/snapshots/snapshots';
import type { Journal } from '../journal/store/journal';
import { getTurn, type StoredTurn } from '../journal/store/turns';
import { accessOf } from '../runs/kinds';
import type { Snapshot, SnapshotStore } from './store';
import { testsNote } from './touched-tests';

export interface Dependencies {
  journal: Journal;
  snapshots: SnapshotStore;
}

function noteFailure(journal: Journal, turn: string, error: unknown): void {
  recordNoSnapshot(journal, turn, messageOf(error));
  const text = `No snapshot could be taken, so the list of changed files may be incomplete. ${messageOf(error)}`;
  addNote(journal, turn, { kind: 'warning', text });
}

/**
 * Reads the workspace ahead of a run that may write, unless the turn has unsaved work there already. It never rejects.
 * What it resolves with belongs in the transaction that marks the run `sending`.
 */
export async function takeBaseline(
  { journal, snapshots }: Dependencies,
  turn: StoredTurn,
  kind: RunKind,
  begun?: Promise<Snapshot | null>,
): Promise<() => void> {
  try {
    if (!turn.locked || accessOf(kind, turn) !== 'agent' || isSnapshotDue(journal, turn.name)) return () => undefined;
    const snapshot = await (begun ?? snapshots.take(turn.workspace));
    return () => recordBaseline(journal, turn.name, snapshot);
  } catch (error) {
    return () => noteFailure(journal, turn.name, error);
  }
}

/** Safe to repeat, and to run twice at once: only the first result for a baseline is recorded. */
export async function takeSnapshot({ journal, snapshots }: Dependencies, name: string): Promise<void> {
  const baseline = openBaseline(journal, name);
  if (baseline === null || !isSnapshotDue(journal, name)) return;
  const { workspace } = getTurn(journal, name);
  let record: () => void;
  try {
    const after = await snapshots.take(workspace);
    if (after === null) throw new Error(`${workspace} is no longer in a git repository.`);
    const stretches = [...stretchesOf(journal, name), { before: baseline.snapshot, after }];
    const patched = new Set(sentRuns(journal, name).flatMap((run) => run.yield?.files ?? []));
    const changes = await snapshots.compare(workspace, stretches, [...patched]);
    const check = checkView(journal, getTurn(journal, name));
    const tests =
      check?.state === 'passed' ? await testsNote(snapshots, workspace, check.command, stretches, changes) : null;
    record = () => {
      recordSnapshot(journal, name, after, changes);
      if (tests !== null) addNote(journal, name, { kind: 'tests', text: tests });
    };
  } catch (error) {
    record = () => noteFailure(journal, name, error);
  }
  faultPoint('snapshot-taken');
  journal.write(() => {
    if (openBaseline(journal, name)?.seq === baseline.seq) record();
  });
}
