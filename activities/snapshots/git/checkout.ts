/** Finding a checkout, and the few things that are asked of its own git folder. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Git } from './run';

export interface Checkout {
  root: string;
  /** Its own git folder, which has its index and its HEAD. */
  own: string;
  /** The git folder that it shares with the repository's other worktrees. */
  shared: string;
}

export interface Commit {
  id: string;
  tree: string;
  /** In seconds. */
  time: number;
}

/** Null for anything but a short file: an agent may have put a pipe in its place. */
export function lineIn(file: string): string | null {
  // `statSync` throws if a file stands in a folder's place, as `refs/heads` does where refs are in a reftable.
  const stats = existsSync(file) ? statSync(file, { throwIfNoEntry: false }) : undefined;
  return stats?.isFile() && stats.size <= 4096 ? readFileSync(file, 'utf8').replace(/\r?\n$/, '') : null;
}

function pointedTo(folder: string, name: string): string | null {
  const line = lineIn(join(folder, name));
  return line === null ? null : resolve(folder, line.replace(/^gitdir: /, ''));
}

/** Git is not asked, since a config can tell it that the files are somewhere else. */
export function checkoutAt(root: string): Checkout | null {
  const own = pointedTo(root, '.git') ?? join(root, '.git');
  if (!existsSync(join(own, 'HEAD'))) return null;
  const shared = pointedTo(own, 'commondir') ?? own;
  if (!existsSync(join(shared, 'objects'))) return null;
  return { root: realpathSync(root), own: realpathSync(own), shared: realpathSync(shared) };
}

/** The nearest one around a folder, below `ceiling`. */
export function checkoutAround(folder: string, ceiling: string): Checkout | null {
  if (!existsSync(folder)) return null;
  for (let at = realpathSync(folder); at !== ceiling; at = dirname(at)) {
    const checkout = checkoutAt(at);
    if (checkout || at === dirname(at)) return checkout;
  }
  return null;
}

const KEPT_VARIABLES = /^GIT_(AUTHOR_|COMMITTER_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$|EXEC_PATH$)/;

export function gitEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !name.startsWith('GIT_') || KEPT_VARIABLES.test(name));
  // A partial clone would fetch what it lacks, with a program that its config names.
  return {
    ...Object.fromEntries(kept),
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_TERMINAL_PROMPT: '0',
  };
}

/**
 * Git under the repository's own config, with no hooks. It is only for refs, the config and the list of worktrees. Any
 * command that reads a file or the index could run a program, and is for a `Sealed` repository.
 */
export function refsOf({ own }: Checkout, env: NodeJS.ProcessEnv): Git {
  const settings = [
    'core.hooksPath=/dev/null',
    'core.fsmonitor=false',
    'core.fsync=reference',
    // A fetch, a gc or another job may hold the lock.
    'core.filesRefLockTimeout=5000',
    'reftable.lockTimeout=5000',
  ];
  return new Git('/', gitEnv(env), [`--git-dir=${own}`, ...settings.flatMap((each) => ['-c', each])]);
}

/** Null if there is none of that name, as on a branch with no commit yet. */
export async function commitNamed(git: Git, name: string): Promise<Commit | null> {
  const text = await git.text(['rev-list', '--no-walk', '--ignore-missing', '--format=%T %ct', name, '--']);
  const [, id, tree, time] = text.split(/\s/);
  return id && tree ? { id, tree, time: Number(time) } : null;
}
