/** An attempt to make a worktree. A file says what it has begun, so that it can be taken back even after a crash. */
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import type { StoredWorktree } from '../journal/store/worktrees';
import { replaceFile } from '../os/files';
import { parseOrNull } from '../os/parse-or-null';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import { type Checkout, checkoutAt } from '../snapshots/git/checkout';
import type { Git } from '../snapshots/git/run';
import { ATTEMPT_SUFFIX, attemptFile } from './presence';
import { repositoryAround } from './repository';

/** `newAt` is set if the attempt makes the branch too. */
const ATTEMPT = z.object({ repository: z.string(), branch: z.string(), newAt: z.string().nullable() });

/** Git does not let two commands change one repository's list of worktrees at once. */
const listing = new Mutex();

/** Adds an empty worktree. `newAt` is where its branch is to be made, or null for a branch that is there. */
export async function beginAttempt(
  git: GitSnapshots,
  repository: Checkout,
  { root, branch }: StoredWorktree,
  newAt: string | null,
): Promise<Checkout> {
  if (existsSync(root) && readdirSync(root).length > 0) throw new Error(`${root} is in the way. Move it elsewhere.`);
  replaceFile(attemptFile(root), JSON.stringify({ repository: repository.root, branch, newAt }));
  const refs = git.refs(repository);
  await listing.runExclusive(async () => {
    await forget(refs, root);
    // Other jobs can write there, and git would append to whatever a link of that name leads to.
    if (newAt !== null) rmSync(join(repository.shared, 'logs/refs/heads', branch), { force: true });
    const where = newAt === null ? [root, branch] : ['-b', branch, root, newAt];
    await refs.text(['worktree', 'add', '--quiet', '--no-checkout', ...where]);
  });
  const checkout = checkoutAt(root);
  if (checkout === null) throw new Error(`Git made no worktree at ${root}.`);
  return checkout;
}

/** From this moment the worktree counts as away, and `undoAttempt` removes it, and its branch if that is still at `tip`. */
export function beginRemoval(repository: Checkout, { root, branch }: StoredWorktree, tip: string | null): void {
  replaceFile(attemptFile(root), JSON.stringify({ repository: repository.root, branch, newAt: tip }));
}

export function endAttempt(root: string): void {
  rmSync(attemptFile(root), { force: true });
}

/** Does nothing unless an attempt was begun there and not ended. */
export async function undoAttempt(git: GitSnapshots, root: string): Promise<void> {
  if (!existsSync(attemptFile(root))) return;
  const attempt = parseOrNull(ATTEMPT, readFileSync(attemptFile(root), 'utf8'));
  const remove = (): Promise<void> => rm(root, { recursive: true, force: true, maxRetries: 5 });
  // Some tools, such as Go, make their folders read-only. `chmod -R` follows no link that it meets.
  await remove().catch(() => promisify(execFile)('chmod', ['-R', 'u+rwX', root]).then(remove, remove));
  const repository = attempt && repositoryAround(attempt.repository);
  if (attempt && repository) {
    const { branch, newAt } = attempt;
    const refs = git.refs(repository);
    await listing.runExclusive(() => forget(refs, root));
    // Git leaves a branch that has moved since.
    if (newAt !== null)
      await refs.text(['update-ref', '--no-deref', '-d', `refs/heads/${branch}`, newAt], { answers: [1, 128] });
  }
  endAttempt(root);
}

/** The names of the worktrees in a folder whose attempts were never ended. */
export function openAttempts(parent: string): string[] {
  const names = existsSync(parent) ? readdirSync(parent) : [];
  return names.flatMap((name) =>
    name.startsWith('.') && name.endsWith(ATTEMPT_SUFFIX) ? name.slice(1, -ATTEMPT_SUFFIX.length) : [],
  );
}

/** Drops git's record of one worktree that has no files. The user's other worktrees may only be on a disk that is away. */
async function forget(refs: Git, root: string): Promise<void> {
  await rm(root, { recursive: true, force: true });
  await refs.text(['worktree', 'remove', '--force', '--force', root], { answers: [128] });
}
