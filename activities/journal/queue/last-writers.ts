/** Which turn last wrote in each workspace. */
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';

export function noteWriter(journal: Journal, turn: StoredTurn): void {
  journal.run('INSERT OR REPLACE INTO workspaces VALUES (?, ?)', turn.workspace, turn.name);
}

/** A held turn gives up its workspace, so others may have written there since its last run. */
export function othersWroteSince(journal: Journal, turn: StoredTurn): boolean {
  const sql = 'SELECT 1 FROM workspaces WHERE path = ? AND lastWriter != ?';
  return turn.locked === 1 && turn.startedAt !== null && journal.get(sql, turn.workspace, turn.name) !== undefined;
}
