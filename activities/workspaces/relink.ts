import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

/** A worktree and its repository name each other by path. Git prunes one that is no longer where it was. */
export async function relinkWorktree(worktree: string, repository: string, env: NodeJS.ProcessEnv): Promise<void> {
  if (!existsSync(join(worktree, '.git')) || !existsSync(repository) || isLinked(worktree)) return;
  await promisify(execFile)('git', ['-C', repository, 'worktree', 'repair', worktree], { env, timeout: 30_000 });
}

function isLinked(worktree: string): boolean {
  const follow = (folder: string, name: string): string =>
    resolve(folder, readFileSync(join(folder, name), 'utf8').replace(/^gitdir: |\n$/g, ''));
  const own = follow(worktree, '.git');
  return existsSync(join(own, 'gitdir')) && existsSync(follow(own, 'gitdir'));
}
