/** The table `chat_inbox`: one row for each chat message that concerns a source. */
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';

export interface InboxKey {
  source: string;
  chat: string;
  id: string;
}

export interface InboxRow extends InboxKey {
  sender: string;
  receivedAt: number;
  /**
   * A stranger's message is kept without its content, and stays refused if they are allowed later.
   * An `ignored` one was not for the bot.
   */
  state: 'pending' | 'settled' | 'stranger' | 'ignored';
  /** Of the latest edit that the service told of. */
  digest: string | null;
  deleted: 0 | 1;
  /** JSON, while it is pending. */
  message: string | null;
  /** For the answer to a question, a turn that exists only if the answer came too late for the run. */
  turn: string | null;
  copyKey: string | null;
  /** The thread in which it mentions the bot, or its own id outside any. */
  mentionIn: string | null;
  /** By the service's clock. */
  sentAt: number | null;
}

export function findInboxRow(journal: Journal, key: InboxKey): InboxRow | undefined {
  return journal.get('SELECT * FROM chat_inbox WHERE source = @source AND chat = @chat AND id = @id', key);
}

export function hasCopy(journal: Journal, { source, chat }: Omit<InboxKey, 'id'>, copyKey: string): boolean {
  const sql = 'SELECT 1 FROM chat_inbox WHERE source = ? AND chat = ? AND copyKey = ?';
  return journal.get(sql, source, chat, copyKey) !== undefined;
}

/** Whether an allowed person had mentioned the bot in that thread by then. */
export function wasMentionedIn(
  journal: Journal,
  { source, chat }: Omit<InboxKey, 'id'>,
  thread: string,
  byMs: number,
): boolean {
  const sql = 'SELECT 1 FROM chat_inbox WHERE source = ? AND chat = ? AND mentionIn = ? AND sentAt <= ?';
  return journal.get(sql, source, chat, thread, byMs) !== undefined;
}

export function addInboxRow(
  journal: Journal,
  row: InboxKey & Pick<InboxRow, 'sender' | 'receivedAt' | 'state'> & Partial<InboxRow>,
): void {
  journal.insert('chat_inbox', row);
}

export function updateInboxRow(journal: Journal, key: InboxKey, changes: Partial<InboxRow>): void {
  journal.update('chat_inbox', key, changes);
}

/** In the order in which they came. */
export function pendingInboxRows(journal: Journal, source: string): (InboxRow & { message: string })[] {
  return journal.all("SELECT * FROM chat_inbox WHERE source = ? AND state = 'pending' ORDER BY +seq", source);
}

/** The senders of the last hundred messages that were turned away, the latest first. */
export function latestStrangers(journal: Journal, source: string): string[] {
  const sql = "SELECT sender FROM chat_inbox WHERE source = ? AND state = 'stranger' ORDER BY seq DESC LIMIT 100";
  return journal.all<{ sender: string }>(sql, source).map(({ sender }) => sender);
}

/** The turns that a chat asked for and those that they handed on: the open ones, then the latest `finished` others. */
export function turnsOfChat(journal: Journal, source: string, chat: string, finished: number): StoredTurn[] {
  const former = 'SELECT chat FROM chat_moves WHERE source = @source AND movedTo = @chat';
  const asked = `SELECT turn FROM chat_inbox WHERE source = @source AND chat IN (${former} UNION SELECT @chat)`;
  const select = (rest: string): StoredTurn[] =>
    journal.all(`SELECT * FROM turns WHERE (name IN (${asked}) OR root IN (${asked})) AND ${rest}`, {
      source,
      chat,
      finished,
    });
  return [
    ...select('endedAt IS NULL ORDER BY seq'),
    ...select('endedAt IS NOT NULL ORDER BY seq DESC LIMIT @finished'),
  ];
}
