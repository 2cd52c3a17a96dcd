/** What the sandbox needs for git to work in a worktree. */
import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { lastingEnv } from '../../contract/host-env';
import { readConfig, valueIn } from '../snapshots/git/config';
import { isFolder } from './paths';

/** A key's agent is out of the sandbox's reach, so a commit that had to be signed there would fail. */
export const UNSIGNED_COMMITS = { GIT_CONFIG_PARAMETERS: "'commit.gpgsign=false' 'tag.gpgsign=false'" };

/** Codex takes a path with one of these for a glob, which may only be denied. */
export const GLOB = /[*?[\]]/;

export function canCommitTo(gitFolder: string): boolean {
  return !GLOB.test(gitFolder);
}

/**
 * The whole checkout, and what a commit writes: objects, large files, our own branches with their logs, and its index and HEAD.
 * The repository's hooks, config and other branches stay out of the sandbox's reach.
 */
export async function commitAccess(worktree: string): Promise<Record<string, 'read' | 'write'>> {
  const own = resolve(worktree, readFileSync(join(worktree, '.git'), 'utf8').replace(/^gitdir: |\n$/g, ''));
  const shared = resolve(own, '../..');
  if (!existsSync(join(own, 'HEAD'))) {
    throw new Error(
      `The repository behind the worktree ${worktree} is no longer at ${shared}. ` +
        'Move it back, or run `git worktree repair` where it is now.',
    );
  }
  if (!canCommitTo(shared)) return { [worktree]: 'write', [join(worktree, '.git')]: 'read' };
  const settings = await readConfig({ root: worktree, own, shared }, lastingEnv(process.env));
  // A reftable keeps all branches in one place, so there the job gets none of them.
  const refs = isFolder(join(shared, 'reftable')) ? [] : ['refs/heads/turnkeep', 'logs/refs/heads/turnkeep'];
  const store = valueIn(settings, 'lfs.storage') || 'lfs';
  const usesLfs = settings.some(({ key }) => key.startsWith('filter.lfs.'));
  const largeFiles = usesLfs ? ['objects', 'tmp', 'incomplete'].map((name) => join(store, name)) : [];
  const paths = ['objects', ...largeFiles, ...refs].map((path) => resolve(shared, path));
  // Packing the refs removes these folders, and the sandbox can only open one that is there.
  for (const path of paths) mkdirSync(path, { recursive: true });
  // These tell git which config to obey, and a config can name programs that the user's next `git status` would run.
  const pointers = ['commondir', 'gitdir', 'config.worktree'].map((name) => join(own, name));
  for (const path of pointers) appendFileSync(path, '');
  return Object.fromEntries([
    ...[worktree, own, ...paths].map((path) => [path, 'write'] as const),
    ...[join(worktree, '.git'), ...pointers].map((path) => [path, 'read'] as const),
  ]);
}
