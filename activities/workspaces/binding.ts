import { mkdirSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { branchOf } from '../../contract/names';
import type { ScheduledWorktree, StoredWorktree } from '../journal/store/worktrees';

/** What a worktree is made of. */
export type WorktreeSource = Omit<ScheduledWorktree, 'schedule'>;

export interface WorktreeBinding {
  workspace: string;
  worktreeOf: string;
  worktree: StoredWorktree;
}

/** Where a new conversation will work, in a worktree that is still to be made in the folder `parent`. */
export function worktreeBinding(
  parent: string,
  name: string,
  { folder, repository, ref }: WorktreeSource,
): WorktreeBinding {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const root = join(realpathSync(parent), name);
  return {
    workspace: join(root, relative(repository, folder)),
    worktreeOf: folder,
    worktree: { name, root, repository, ref, branch: branchOf(name), base: null, baseBranch: null, made: 0 },
  };
}
