/** Replies, messages and notices. All are recorded; those for a source also wait in the outbox until it has them. */
import type { Facts } from '../../../contract/facts';
import type { Notice } from '../../../contract/steps';
import type { Carried, Status } from '../../../contract/turn';
import { sha256 } from '../../os/sha256';
import type { Journal } from '../store/journal';
import { originOf, type StoredTurn } from '../store/turns';
import { dataOf } from '../store/records';

export type Message = { key: string; text: string } & (
  { kind: 'reply' | 'message' } | { kind: 'notice'; status: Status }
);

function enqueue(journal: Journal, turn: StoredTurn, key: string, kind: Message['kind'], seq: number | null): boolean {
  const isDue = seq !== null && originOf(turn).type !== 'local';
  if (isDue) journal.insert('outbox', { turn: turn.name, key, kind, seq });
  return isDue;
}

export function repliesOf(journal: Journal, turn: string): { seq: number; run: string; text: Carried }[] {
  return journal.dataIn(turn, 'reply', 'reply').map(({ seq, data }) => ({ seq, ...data }));
}

export function postReply(journal: Journal, turn: StoredTurn, run: string, prose: string): void {
  const index = journal.recordsIn(turn.name, 'reply').length;
  const key = `reply/${index + 1}`;
  const data = { index, run, text: journal.blobs.carry(prose), structured: turn.hasSchema === 1 };
  enqueue(journal, turn, key, 'reply', journal.append(turn.name, key, 'reply', data));
}

/** What the model sent to the user in mid-run. */
export interface Aside {
  /** Codex's own for the item. */
  id: string;
  text: string;
  isQuestion: boolean;
  /** The answers that a single question offers. */
  options?: string[];
}

/** Recorded once for its item. Returns whether it now waits in the outbox. */
export function postMessage(journal: Journal, turn: StoredTurn, run: string, aside: Aside): boolean {
  const { id, text, isQuestion, options } = aside;
  const key = `message/${sha256(`${run}/${id}`).slice(0, 12)}`;
  if (journal.record(turn.name, key)) return false;
  const data = { run, text: journal.blobs.carry(text), isQuestion, ...(options && { options }) };
  return journal.write(() => enqueue(journal, turn, key, 'message', journal.append(turn.name, key, 'message', data)));
}

/** `tell` is false for a notice that only the host's owner gets. */
export function postNotice(journal: Journal, turn: StoredTurn, notice: Notice, status: Status, tell = true): void {
  const key = `notice/${notice.key}`;
  if (journal.record(turn.name, key)) return;
  const seq = journal.append(turn.name, key, 'notice', { ...status, repeat: notice.repeat });
  if (tell) enqueue(journal, turn, key, 'notice', seq);
}

export function outboxOf(journal: Journal, turn: string): Facts['outbox'] {
  return journal.all('SELECT key, kind FROM outbox WHERE turn = ? ORDER BY seq', turn);
}

/** Null once it has left the outbox. */
export function pendingMessage(journal: Journal, turn: string, key: string): Message | null {
  const isPending = outboxOf(journal, turn).some((entry) => entry.key === key);
  const record = journal.record(turn, key);
  if (!isPending || !record) return null;
  if (record.type === 'reply' || record.type === 'message')
    return { key, kind: record.type, text: journal.blobs.text(dataOf(record).text) };
  if (record.type !== 'notice') return null;
  const status = dataOf(record);
  return { key, kind: 'notice', text: status.detail ?? status.state, status };
}

export function markDelivered(journal: Journal, turn: string, key: string): void {
  journal.write(() => {
    journal.append(turn, `delivered/${key}`, 'delivered', { message: key });
    journal.run('DELETE FROM outbox WHERE turn = ? AND key = ?', turn, key);
  });
}

/** A notice of a state that is over would only mislead. */
export function dropNotices(journal: Journal, turn: string): void {
  journal.run("DELETE FROM outbox WHERE turn = ? AND kind = 'notice'", turn);
}

export function emptyOutbox(journal: Journal, turn: string): void {
  journal.run('DELETE FROM outbox WHERE turn = ?', turn);
}
