/** Which turn last wrote in each workspace. */
import { dirname } from 'node:path';
import type { HostSettings } from '../host-settings';
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';
import { overlap } from './overlap';

/** It counts as having written in every known workspace that overlaps its own. */
export function noteWriter(journal: Journal, settings: HostSettings, { name, workspace }: StoredTurn): void {
  const above = [];
  for (let folder = workspace; folder !== dirname(folder);) above.push((folder = dirname(folder)));
  const sql = 'SELECT path FROM workspaces WHERE path IN (SELECT value FROM json_each(?)) OR (path > ? AND path < ?)';
  const near = journal.all<{ path: string }>(sql, JSON.stringify(above), `${workspace}/`, `${workspace}0`);
  for (const { path } of [...near, { path: workspace }]) {
    if (overlap(settings, path, workspace)) journal.run('INSERT OR REPLACE INTO workspaces VALUES (?, ?)', path, name);
  }
}

/** A held turn gives up its workspace, so others may have written there since its last run. */
export function othersWroteSince(journal: Journal, turn: StoredTurn): boolean {
  const sql = 'SELECT 1 FROM workspaces WHERE path = ? AND lastWriter != ?';
  return turn.locked === 1 && turn.startedAt !== null && journal.get(sql, turn.workspace, turn.name) !== undefined;
}
