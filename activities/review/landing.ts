/** Moving a branch of the user's, and the checkout that has it, to a new commit. No hook runs. */
import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../contract/refusal';
import { differences } from '../snapshots/compare';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import { type Checkout, checkoutAt } from '../snapshots/git/checkout';
import { GitFailed, plainPath } from '../snapshots/git/run';
import type { Sealed } from '../snapshots/git/sealed';
import { listed } from '../workspaces/listed';
import { commitAt, withIndex } from '../workspaces/repository';

const UNDER_WAY = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};

export interface Move {
  branch: string;
  from: string;
  /** The tree that the branch is to have. */
  tree: string;
}

function refuse(why: string): never {
  throw new Refusal('conflict', `${why} Nothing was merged.`);
}

async function checkoutOf(git: GitSnapshots, repository: Checkout, branch: string): Promise<Checkout | null> {
  let root = '';
  for await (const field of git.refs(repository).fields(['worktree', 'list', '--porcelain', '-z'])) {
    const line = plainPath(field);
    if (line.startsWith('worktree ')) root = line.slice('worktree '.length);
    if (line !== `branch refs/heads/${branch}`) continue;
    // Git names the git folder in place of a checkout that keeps it elsewhere, as a submodule does.
    const checkout = root === repository.own && repository.own !== repository.root ? repository : checkoutAt(root);
    return checkout ?? refuse(`The branch ${branch} is checked out at ${root}, which is not there.`);
  }
  return null;
}

/** `commit` makes the commit, and is called only once nothing is in the way. */
export async function land(
  git: GitSnapshots,
  repository: Checkout,
  move: Move,
  commit: () => Promise<string>,
): Promise<string> {
  const checkout = await checkoutOf(git, repository, move.branch);
  const { root, own } = checkout ?? repository;
  const refs = git.refs(checkout ?? repository);
  for (const [name, what] of Object.entries(UNDER_WAY)) {
    // In a reftable such a ref is no file.
    const isThere = existsSync(join(own, name)) || (name.endsWith('_HEAD') && (await commitAt(refs, name)) !== null);
    if (isThere) refuse(`A ${what} is under way in ${root}. Finish it, or abort it.`);
  }
  using sealed = checkout && (await git.seal(checkout));
  const needsFiles = sealed !== null && (await mustBeClean(sealed, move));
  const id = await commit();
  try {
    if (needsFiles)
      await sealed.git.text(['read-tree', '-m', '-u', move.from, id], { env: withIndex(sealed.checkout) });
    await refs.text(['update-ref', '-m', 'turnkeep merge', `refs/heads/${move.branch}`, id, move.from]);
  } catch (error) {
    if (!(error instanceof GitFailed)) throw error;
    throw new Refusal(
      'conflict',
      `The branch ${move.branch} was not moved. Mend the cause, and merge again. Git said: ${error.message}`,
    );
  }
  return id;
}

/** False if the checkout has the new files already, from a merge that was cut short. */
async function mustBeClean(sealed: Sealed, { from, tree }: Move): Promise<boolean> {
  const { git, checkout } = sealed;
  const env = withIndex(checkout);
  sealed.setHead(from);
  await git.text(['update-index', '-q', '--ignore-submodules', '--refresh'], { env, answers: [1, 128] });
  const changed = [];
  const status = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=no', '--ignore-submodules=all'];
  for await (const line of git.fields(status, { env })) changed.push(line);
  if (changed.length > 0) {
    const isStaged =
      changed.every((line) => line[1] === ' ') &&
      (await git.agrees(['diff-index', '--cached', '--quiet', tree], { env }));
    if (isStaged) return false;
    refuse(
      `${checkout.root} has uncommitted changes: ${listed(changed.map((line) => plainPath(line.slice(3))))}. Commit or stash them first.`,
    );
  }
  const blocked = await inTheWay(sealed, from, tree);
  if (blocked.length > 0)
    refuse(
      `The job adds files that ${checkout.root} has too, untracked or ignored: ${listed(blocked)}. Move them first.`,
    );
  return true;
}

/** Git would overwrite an ignored file, such as the user's `.env`, without a word. */
async function inTheWay(sealed: Sealed, from: string, to: string): Promise<string[]> {
  const [added, deleted] = [new Array<string>(), new Set<string>()];
  for await (const { path, status } of differences(sealed, { from, to, folder: '.' })) {
    if (status === 'added') added.push(plainPath(path));
    if (status === 'deleted') deleted.add(plainPath(path));
  }
  const holdsUntracked = async (folder: string): Promise<boolean> =>
    (await sealed.git.text(['ls-files', '--others', '--directory', '--no-empty-directory', '--', folder], {
      env: withIndex(sealed.checkout),
    })) !== '';
  const blocked = new Set<string>();
  for (const path of added) {
    for (const step of path.split('/').map((_, index, names) => names.slice(0, index + 1).join('/'))) {
      const stats = lstatSync(join(sealed.checkout.root, step), { throwIfNoEntry: false });
      if (!stats || deleted.has(step)) break;
      if (stats.isDirectory() && (step !== path || !(await holdsUntracked(step)))) continue;
      blocked.add(step);
      break;
    }
  }
  return [...blocked];
}
