/** Whether a worktree is there, and whole. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Journal } from '../journal/store/journal';
import type { StoredConversation } from '../journal/store/turns';
import { type StoredWorktree, worktreeIn } from '../journal/store/worktrees';
import { isFolder } from './paths';

export const ATTEMPT_SUFFIX = '.attempt';

/** It is there while a worktree is being made. No conversation has such a name, and no sandbox can write it. */
export function attemptFile(root: string): string {
  return join(dirname(root), `.${basename(root)}${ATTEMPT_SUFFIX}`);
}

export function isMade({ root, made }: StoredWorktree): boolean {
  return made > 0 && existsSync(join(root, '.git')) && !existsSync(attemptFile(root));
}

/** False also for a conversation that works in a plain folder. */
export function awaitsWorktree(journal: Journal, conversation: StoredConversation): boolean {
  const worktree = worktreeIn(journal, conversation);
  return worktree !== undefined && !(isMade(worktree) && isFolder(conversation.workspace));
}
