/** What a worktree has to run before its first turn can. */
import { join, relative } from 'node:path';
import { isWithin } from '../../os/files';
import type { HostSettings } from '../host-settings';
import type { Journal } from '../store/journal';
import { conversationOf, type StoredTurn } from '../store/turns';
import { type StoredWorktree, worktreeIn } from '../store/worktrees';
import { repoDefault } from './job';

export interface DueSetup {
  command: string;
  /** In the worktree. */
  folder: string;
  worktree: StoredWorktree;
}

/** Null unless the turn may write in a worktree that has a set-up, and has not had it. */
export function dueSetup(journal: Journal, settings: HostSettings, turn: StoredTurn): DueSetup | null {
  if (settings.repos.size === 0 || turn.readOnly || settings.agents.get(turn.agent)?.sandbox === 'read-only')
    return null;
  const conversation = conversationOf(journal, turn);
  const worktree = worktreeIn(journal, conversation);
  if (!worktree || worktree.setUp === worktree.made) return null;
  const { root, repository } = worktree;
  const found = repoDefault(settings, conversation.worktreeOf ?? repository, 'setup');
  if (found === null) return null;
  const folder = isWithin(repository, found.folder) ? join(root, relative(repository, found.folder)) : root;
  return { command: found.command, folder, worktree };
}

/** False only for a worktree that has nothing in it but the user's own commits. */
export function mayHaveAgentsWork(journal: Journal, { name, made, ref }: StoredWorktree): boolean {
  const sql = `SELECT 1 FROM conversations c CROSS JOIN turns t ON t.conversation = c.name WHERE c.worktree = ?
    AND ((t.startedAt IS NOT NULL AND NOT t.readOnly) OR EXISTS (SELECT 1 FROM dependencies WHERE turn = t.name))`;
  return made > 1 || /(^|\/)turnkeep\//.test(ref ?? '') || journal.get(sql, name) !== undefined;
}
