import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Home } from '../../contract/home';
import { branchOf } from '../../contract/names';
import { Refusal } from '../../contract/refusal';
import type { StoredWorktree } from '../journal/store/worktrees';

async function git(folder: string, env: NodeJS.ProcessEnv, ...args: string[]): Promise<string> {
  return (await promisify(execFile)('git', ['-C', folder, ...args], { env })).stdout.replace(/\n$/, '');
}

function refusal(what: string): (error: unknown) => never {
  return (error) => {
    const { stderr, message } = error as { stderr?: string; message: string };
    throw new Refusal('invalid', `${what} Nothing was stored. Git said: ${stderr?.trim() || message}`);
  };
}

/** A checkout of HEAD on the branch `turnkeep/<conversation>`. Turnkeep never removes one. */
export async function addWorktree(
  home: Home,
  folder: string,
  conversation: string,
  env: NodeJS.ProcessEnv,
): Promise<StoredWorktree> {
  const base = await git(folder, env, 'rev-parse', '--verify', 'HEAD').catch(
    refusal(`A worktree needs a git repository with a commit, and ${folder} is none.`),
  );
  mkdirSync(home.worktrees, { recursive: true });
  const path = join(realpathSync(home.worktrees), conversation);
  const worktree = {
    name: conversation,
    root: path,
    repository: await git(folder, env, 'rev-parse', '--show-toplevel'),
    branch: branchOf(conversation),
    base,
    baseBranch: (await git(folder, env, 'branch', '--show-current')) || null,
    made: 1,
  };
  const commonDir = (at: string): Promise<string> =>
    git(at, env, 'rev-parse', '--path-format=absolute', '--git-common-dir');
  // A host that died before the admission leaves the worktree for the request's retry.
  if (existsSync(join(path, '.git')) && (await commonDir(path)) === (await commonDir(folder))) return worktree;
  await git(folder, env, 'worktree', 'add', '-b', branchOf(conversation), path).catch(
    refusal(`The worktree for ${conversation} could not be made.`),
  );
  return worktree;
}

/**
 * What a commit in a worktree writes: objects, our own branches with their logs, and the worktree's index and HEAD.
 * The repository's hooks, config and other branches stay out of the sandbox's reach.
 */
export function commitAccess(worktree: string): Record<string, 'read' | 'write'> {
  const own = resolve(worktree, readFileSync(join(worktree, '.git'), 'utf8').replace(/^gitdir: |\n$/g, ''));
  const shared = resolve(own, '../..');
  if (!existsSync(join(own, 'HEAD'))) {
    throw new Error(
      `The repository behind the worktree ${worktree} is no longer at ${shared}. ` +
        'Move it back, or run `git worktree repair` where it is now.',
    );
  }
  const paths = ['objects', 'refs/heads/turnkeep', 'logs/refs/heads/turnkeep'].map((path) => join(shared, path));
  // Packing the refs removes these folders, and the sandbox can only open one that is there.
  for (const path of paths) mkdirSync(path, { recursive: true });
  // These tell git which config to obey, and a config can name programs that the user's next `git status` would run.
  const pointers = ['commondir', 'gitdir', 'config.worktree'].map((name) => join(own, name));
  for (const path of pointers) appendFileSync(path, '');
  return Object.fromEntries([
    ...[own, ...paths].map((path) => [path, 'write'] as const),
    ...pointers.map((path) => [path, 'read'] as const),
  ]);
}
