import { realpathSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Refusal } from '../../../contract/refusal';
import type { Agent } from '../../../contract/settings';
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The real path, so that two names for one folder share one lock. */
export function resolveWorkspace(path: string): string {
  if (!isAbsolute(path)) throw new Refusal('invalid', `The workspace must be an absolute path, and ${path} is not.`);
  if (!isFolder(path))
    throw new Refusal('invalid', `The workspace ${path} is not a folder on the host. Nothing was stored.`);
  return realpathSync(path);
}

export function workspaceOfAgent({ workspace }: Agent): string | null {
  return workspace === null ? null : resolveWorkspace(workspace);
}

export function noteWriter(journal: Journal, turn: StoredTurn): void {
  journal.run('INSERT OR REPLACE INTO workspaces VALUES (?, ?)', turn.workspace, turn.name);
}

/** A held turn gives up its workspace, so others may have written there since its last run. */
export function othersWroteSince(journal: Journal, turn: StoredTurn): boolean {
  const sql = 'SELECT 1 FROM workspaces WHERE path = ? AND lastWriter != ?';
  return turn.locked === 1 && turn.startedAt !== null && journal.get(sql, turn.workspace, turn.name) !== undefined;
}
