/** The tables `chat_places`, `chat_moves` and `chat_cursors`. A channel that is no thread has the thread ''. */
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

/** The chats and threads that last asked for something. */
export function latestChannels(journal: Journal, source: string, count: number): StoredChannel[] {
  return journal.all('SELECT * FROM chat_places WHERE source = ? ORDER BY activeAt DESC LIMIT ?', source, count);
}

/** The ids of what was sent to the chat so far would name other messages from now on. */
export function recordMove(journal: Journal, source: string, chat: string, movedTo: string): void {
  journal.write(() => {
    if (journal.run('INSERT OR IGNORE INTO chat_moves VALUES (?, ?, ?)', source, chat, movedTo) === 0) return;
    journal.run("UPDATE chat_parts SET messageId = NULL WHERE source = ? AND recipient ->> 'chat' = ?", source, chat);
  });
}

/** The id that the chat has now. */
export function presentChat(journal: Journal, source: string, chat: string): string {
  const sql = 'SELECT movedTo FROM chat_moves WHERE source = ? AND chat = ?';
  return journal.get<{ movedTo: string }>(sql, source, chat)?.movedTo ?? chat;
}

/** The id that the chat had at first. */
export function firstChat(journal: Journal, source: string, chat: string): string {
  const sql = 'SELECT chat FROM chat_moves WHERE source = ? AND movedTo = ?';
  return journal.get<{ chat: string }>(sql, source, chat)?.chat ?? chat;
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
