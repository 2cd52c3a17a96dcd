/** The table `chat_statuses`: what the status message of each longer turn last showed. The message itself is a part. */
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';

export interface StoredStatus {
  turn: string;
  source: string;
  shown: string;
  shownAt: number;
  edits: number;
  closed: 0 | 1;
}

/** The running turns of that source that began by then, and have no status yet. */
export function turnsWithoutStatus(journal: Journal, source: string, startedByMs: number): StoredTurn[] {
  return journal.all(
    `SELECT * FROM turns WHERE permit = 1 AND +state = 'running' AND stop IS NULL AND startedAt <= ?
       AND origin ->> 'type' = 'chat' AND origin ->> 'source' = ? AND name NOT IN (SELECT turn FROM chat_statuses)`,
    startedByMs,
    source,
  );
}

export function openStatuses(journal: Journal, source: string): StoredStatus[] {
  return journal.all('SELECT * FROM chat_statuses WHERE source = ? AND closed = 0', source);
}

export function addStatus(journal: Journal, status: Omit<StoredStatus, 'edits' | 'closed'>): void {
  journal.insert('chat_statuses', status);
}

export function updateStatus(journal: Journal, turn: string, changes: Partial<StoredStatus>): void {
  journal.update('chat_statuses', { turn }, changes);
}
