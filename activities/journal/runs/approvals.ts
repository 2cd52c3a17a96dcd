/** What a live run asks a person to approve, and the answers. */
import { Refusal } from '../../../contract/refusal';
import type { Approval } from '../../../contract/turn';
import type { Journal } from '../store/journal';
import { liveRun, runRecordKey, type SentRun } from './runs';
import { takeOrQueue } from '../queue/status';
import { getTurn, type StoredTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';

export function askApproval(journal: Journal, run: SentRun, approval: Approval): void {
  const key = runRecordKey(run, `approval/${approval.id}`);
  if (!journal.record(run.turn, key)) journal.append(run.turn, key, 'approval_asked', approval);
}

/** `approved` is null when Codex withdrew the question. */
export function closeApproval(journal: Journal, run: SentRun, id: string, approved: boolean | null): void {
  if (!journal.record(run.turn, `approval/${id}`))
    journal.append(run.turn, `approval/${id}`, 'approval_answered', { id, approved });
}

export function answerTo(journal: Journal, turn: string, id: string): { approved: boolean | null } | null {
  return journal.data(turn, `approval/${id}`, 'approval_answered');
}

/** Only a live run's questions can be answered. */
export function pendingApprovals(journal: Journal, run: SentRun | undefined): Approval[] {
  if (!run) return [];
  const asked = journal.dataIn(run.turn, runRecordKey(run, 'approval'), 'approval_asked').map(({ data }) => data);
  return asked.filter(({ id }) => answerTo(journal, run.turn, id) === null);
}

export function answerApproval(
  journal: Journal,
  settings: HostSettings,
  name: string,
  approved: boolean,
  id: string | undefined,
  /** Called with the approval's id, in the same transaction, ahead of the answer. */
  first?: (id: string) => void,
): void {
  journal.write(() => {
    const turn = getTurn(journal, name);
    if (id !== undefined && answerTo(journal, name, id)?.approved === approved) return;
    const run = liveRun(journal, name);
    const pending = turn.stop === null ? pendingApprovals(journal, run) : [];
    const approval = id === undefined ? pending[0] : pending.find((each) => each.id === id);
    if (!run || !approval) {
      const now = pending[0] ? `The pending one is ${pending[0].id}.` : `The turn is ${turn.state}.`;
      throw new Refusal('conflict', `${name} has no ${id === undefined ? '' : 'such '}pending approval. ${now}`);
    }
    first?.(approval.id);
    closeApproval(journal, run, approval.id, approved);
    takeOrQueue(journal, settings, turn);
    journal.touch(name);
  });
}

/** When the turn last asked for approval. */
export function askedAtMs(journal: Journal, { name }: StoredTurn): number {
  const sql = "SELECT max(at) AS at FROM records WHERE turn = ? AND type = 'approval_asked'";
  return journal.get<{ at: number }>(sql, name)?.at ?? Infinity;
}
