/** What a worktree starts with: for the first time, and when it comes back. */
import type { StoredWorktree } from '../journal/store/worktrees';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import type { Checkout } from '../snapshots/git/checkout';
import { combine } from './combine';
import { listed } from './listed';
import { baseIn, commitAt, fetchFilesOf } from './repository';

export interface Start extends Pick<StoredWorktree, 'base' | 'baseBranch'> {
  /** Where its branch stands, or is to be made. */
  head: string;
  hasBranch: boolean;
  /** The commit whose files it gets. */
  files: string;
  conflicts: string[];
  warnings: string[];
}

/** What a turn that came before has left. */
export interface EarlierWork {
  turn: string;
  snapshot: string | null;
  isOwnCheckout: boolean;
  /** The branch that its own worktree came from. */
  baseBranch: string | null;
}

export async function firstStart(
  git: GitSnapshots,
  repository: Checkout,
  worktree: StoredWorktree,
  earlier: EarlierWork[],
): Promise<Start> {
  const refs = git.refs(repository);
  await checkBranchIsFree(git, repository, worktree.branch);
  const asked = await baseIn(git, repository, worktree.ref);
  const found: (EarlierWork & { snapshot: string })[] = [];
  for (const work of earlier) {
    const snapshot = work.snapshot && (await commitAt(refs, work.snapshot));
    if (snapshot) found.push({ ...work, snapshot });
  }
  const snapshots = found.map(({ snapshot }) => snapshot);
  const [first = asked.commit, ...others] = worktree.ref === null ? snapshots : [asked.commit, ...snapshots];
  if (worktree.ref !== null && asked.commit !== (await commitAt(refs, 'HEAD')))
    await fetchFilesOf(git, repository, asked.commit);
  const { commit, conflicts } = await combine(git, repository, first, others);
  const own = found.filter((work) => work.isOwnCheckout).map(({ turn }) => turn);
  const absent = earlier.map(({ turn }) => turn).filter((turn) => !found.some((work) => work.turn === turn));
  return {
    head: commit,
    files: commit,
    hasBranch: false,
    base: commit,
    baseBranch: (worktree.ref === null ? found.find((work) => work.baseBranch)?.baseBranch : null) ?? asked.branch,
    conflicts,
    warnings: [
      absent.length > 0 &&
        `The worktree has no work from ${listed(absent)}, which left no snapshot in this repository.`,
      own.length > 0 &&
        `${listed(own)} worked in your own checkout, so the worktree also has all that was uncommitted there.`,
    ].filter((warning) => warning !== false),
  };
}

export async function checkBranchIsFree(git: GitSnapshots, repository: Checkout, branch: string): Promise<void> {
  const refs = git.refs(repository);
  if (!(await refs.agrees(['check-ref-format', `refs/heads/${branch}`]))) {
    throw new Error(`Git allows no branch named ${branch}. Choose another name.`);
  }
  if (await refs.agrees(['show-ref', '--quiet', '--verify', `refs/heads/${branch}`])) {
    throw new Error(`A branch named ${branch} already exists. Name another conversation, or rename that branch.`);
  }
}

/** Its branch as it stands, and on top of that, uncommitted, whatever else its last snapshot has. */
export async function nextStart(
  git: GitSnapshots,
  repository: Checkout,
  worktree: StoredWorktree,
  lastSnapshot: string | null,
): Promise<Start> {
  const refs = git.refs(repository);
  const { base, baseBranch, branch } = worktree;
  const tip = await commitAt(refs, `refs/heads/${branch}`);
  const snapshot = lastSnapshot && (await commitAt(refs, lastSnapshot));
  const head =
    tip ?? snapshot ?? (base && (await commitAt(refs, base))) ?? (await baseIn(git, repository, null)).commit;
  const { commit, conflicts } = await combine(git, repository, head, snapshot ? [snapshot] : []);
  const warnings = [
    `The worktree had been removed, and was made again from ${sourceOf(tip, snapshot)}. Ignored files of its own are gone.`,
  ];
  if (conflicts.length > 0) {
    warnings.push(
      `The worktree's branch has changed since its last snapshot, and the two conflict in ${listed(conflicts)}. ` +
        `It has only the branch's files. To see the snapshot: git show ${snapshot ?? ''}`,
    );
  }
  return {
    head,
    files: conflicts.length > 0 ? head : commit,
    hasBranch: tip !== null,
    base,
    baseBranch,
    conflicts: [],
    warnings,
  };
}

function sourceOf(tip: string | null, snapshot: string | null): string {
  if (tip) return snapshot ? 'its branch and its last snapshot' : 'its branch';
  return snapshot ? 'its last snapshot' : 'scratch, since it has no branch and no snapshot';
}
