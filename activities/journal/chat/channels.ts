/** The tables `chat_places` and `chat_cursors`. A channel that is no thread has the thread ''. */
import Sqlite from 'better-sqlite3';
import type { Journal } from '../store/journal';

export interface ChannelKey {
  source: string;
  chat: string;
  thread: string;
}

export interface StoredChannel extends ChannelKey {
  direct: 0 | 1;
  /** The message that asked for a new conversation here. */
  openedBy: string | null;
  agent: string | null;
}

export function findChannel(journal: Journal, key: ChannelKey): StoredChannel | undefined {
  return journal.get('SELECT * FROM chat_places WHERE source = @source AND chat = @chat AND thread = @thread', key);
}

export function noteChannelActive(journal: Journal, { source, chat, thread }: ChannelKey, direct: boolean): void {
  const sql = `INSERT INTO chat_places (source, chat, thread, direct, activeAt) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET activeAt = excluded.activeAt`;
  journal.run(sql, source, chat, thread, Number(direct), Date.now());
}

export function updateChannel(journal: Journal, key: ChannelKey, changes: { openedBy: string; agent?: string }): void {
  journal.update('chat_places', key, changes);
}

/** Every chat, then at most `threads` threads, each with the latest first. */
export function channelsOf(journal: Journal, source: string, threads: number): StoredChannel[] {
  const select = (rest: string, ...values: unknown[]): StoredChannel[] =>
    journal.all(`SELECT * FROM chat_places WHERE source = ? AND ${rest}`, source, ...values);
  return [
    ...select("thread = '' ORDER BY activeAt DESC"),
    ...select("thread != '' ORDER BY activeAt DESC LIMIT ?", threads),
  ];
}

/** When the source was first configured, and when it was last known to be connected. */
export function cursorOf(journal: Journal, source: string): { startedAt: number; heardAt: number } | undefined {
  return journal.get('SELECT startedAt, heardAt FROM chat_cursors WHERE source = ?', source);
}

/** Leaves a cursor that is already there as it is. */
export function startCursor(journal: Journal, source: string): void {
  journal.run('INSERT OR IGNORE INTO chat_cursors VALUES (@source, @now, @now)', { source, now: Date.now() });
}

export function advanceCursor(journal: Journal, source: string): void {
  journal.update('chat_cursors', { source }, { heardAt: Date.now() });
}

/** For a copy of the journal that no host has open. */
export function dropCursors(journalFile: string): void {
  new Sqlite(journalFile).exec('DELETE FROM chat_cursors').close();
}
