/** A worktree's work as it is now, whether or not its folder is still there. */
import { Refusal } from '../../contract/refusal';
import { lastSnapshotIn } from '../journal/snapshots/worktree-snapshots';
import type { Journal } from '../journal/store/journal';
import type { StoredWorktree } from '../journal/store/worktrees';
import { differences } from '../snapshots/compare';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import { type Checkout, checkoutAt, commitNamed } from '../snapshots/git/checkout';
import { plainPath } from '../snapshots/git/run';
import type { Snapshot } from '../snapshots/store';
import { isMade } from '../workspaces/presence';
import { commitAt, repositoryAround } from '../workspaces/repository';

export interface ReviewDependencies {
  journal: Journal;
  git: GitSnapshots;
}

export interface WorktreeState {
  repository: Checkout;
  /** The commit that it began at. */
  base: string;
  snapshot: Snapshot;
}

/** Null for a worktree that has never been made. */
export async function stateOf(
  { journal, git }: ReviewDependencies,
  worktree: StoredWorktree,
): Promise<WorktreeState | null> {
  const repository = repositoryAround(worktree.repository);
  if (repository === null)
    throw new Refusal(
      'conflict',
      `The repository of ${worktree.name} is no longer at ${worktree.repository}. Move it back.`,
    );
  if (worktree.made === 0) return null;
  const refs = git.refs(repository);
  const checkout = isMade(worktree) ? checkoutAt(worktree.root) : null;
  const saved = worktree.saved ?? lastSnapshotIn(journal, worktree.name) ?? `refs/heads/${worktree.branch}`;
  const kept = checkout ? null : await commitNamed(refs, (await commitAt(refs, saved)) ?? worktree.base ?? 'HEAD');
  const snapshot = checkout
    ? await git.takeAt({ checkout, workspace: '.', folder: '.' })
    : kept && { commit: kept.id, tree: kept.tree, leftOut: {} };
  if (snapshot === null) return null;
  // The first release did not keep the base.
  return { repository, snapshot, base: worktree.base ?? (await refs.text(['merge-base', 'HEAD', snapshot.commit])) };
}

/** What no snapshot has: very large files, and edits or new commits inside submodules. */
export async function unsavedIn(
  { git }: ReviewDependencies,
  { repository, base, snapshot }: WorktreeState,
): Promise<string[]> {
  using sealed = await git.seal(repository);
  const paths = new Set(Object.keys(snapshot.leftOut));
  for await (const each of differences(sealed, { from: base, to: snapshot.tree, folder: '.' })) {
    if (each.new.startsWith('160000')) paths.add(plainPath(each.path));
  }
  return [...paths];
}
