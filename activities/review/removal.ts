/** Removing a worktree and its branch, once a hidden ref keeps all that they have. */
import type { Removal } from '../../contract/jobs/review';
import { turnsInWorktree } from '../journal/review/reviews';
import type { StoredTurn } from '../journal/store/turns';
import { type StoredWorktree, updateWorktree } from '../journal/store/worktrees';
import { beginRemoval, undoAttempt } from '../workspaces/attempt';
import { listed } from '../workspaces/listed';
import { commitAt } from '../workspaces/repository';
import { type ReviewDependencies, unsavedIn, type WorktreeState } from './worktree-state';

/** `turns` are those that the state was read after. Resolves with why the worktree stays, or null. */
export async function removeWorktree(
  deps: ReviewDependencies,
  worktree: StoredWorktree,
  turns: StoredTurn[],
  state: WorktreeState,
  { dryRun = false } = {},
): Promise<Removal['kept']> {
  const { journal, git } = deps;
  const { repository, snapshot } = state;
  const unsaved = await unsavedIn(deps, state);
  if (unsaved.length > 0)
    return `It has work that no snapshot keeps: ${listed(unsaved)}. To be rid of that too, delete ${worktree.root}.`;
  if (dryRun) return null;
  const tip = await commitAt(git.refs(repository), `refs/heads/${worktree.branch}`);
  // The agent may have left its branch, or the user may have it checked out.
  const isInUse =
    (await git.refs(repository).text(['for-each-ref', '--format=%(worktreepath)', `refs/heads/${worktree.branch}`])) ||
    worktree.root;
  if (tip !== null) await git.keep(repository, tip);
  if (turnsInWorktree(journal, worktree.name).length > turns.length) return 'A new turn has been sent to it.';
  updateWorktree(journal, worktree.name, { saved: snapshot.commit });
  beginRemoval(repository, worktree, isInUse === worktree.root ? tip : null);
  await undoAttempt(git, worktree.root);
  return null;
}
