/** The ignored files that a worktree gets a copy of, by the rules of Codex's own worktrees. */
import { constants, existsSync, lstatSync, realpathSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isWithin } from '../os/files';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import type { Checkout } from '../snapshots/git/checkout';
import { plainPath, rawPath } from '../snapshots/git/run';
import { isPlainWay } from './inside';
import { listed } from './listed';
import { hasFiles, withIndex } from './repository';

export const INCLUDE_LIST = '.worktreeinclude';
const ALWAYS = 'AGENTS.override.md';

/** `folder` is where the job starts, relative to both roots. Resolves with what the user should know. */
export async function copyIncluded(
  git: GitSnapshots,
  source: Checkout,
  target: Checkout,
  folder: string,
): Promise<string[]> {
  if (!hasFiles(source)) return [];
  const home = realpathSync(git.home.dir);
  // A repository may have Turnkeep's home in it, and that has secrets which no sandbox is to see.
  const isSecret = (path: string): boolean => isWithin(source.root, home) && isWithin(home, join(source.root, path));
  const isFile = (path: string): boolean =>
    isPlainWay(source.root, dirname(path)) &&
    lstatSync(join(source.root, path), { throwIfNoEntry: false })?.isFile() === true;
  const named = [...new Set([...overridesAbove(folder), ...(await namedIn(git, source))])];
  const wanted = await ignoredIn(
    git,
    source,
    named.filter((path) => !isSecret(path) && isFile(path)),
  );

  const isReachable = (path: string): boolean => isPlainWay(target.root, dirname(path));
  const missing = wanted.filter(
    (path) => !isReachable(path) || !lstatSync(join(target.root, path), { throwIfNoEntry: false }),
  );
  // One that the worktree did not ignore would count as the job's work, and be merged.
  const safe = new Set(await ignoredIn(git, target, missing.filter(isReachable)));
  for (const path of safe) {
    await mkdir(dirname(join(target.root, path)), { recursive: true });
    await copyFile(
      join(source.root, path),
      join(target.root, path),
      constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE,
    );
  }
  const left = missing.filter((path) => !safe.has(path));
  return left.length === 0
    ? []
    : [`These files were not copied, since the worktree would not ignore them: ${listed(left)}.`];
}

function overridesAbove(folder: string): string[] {
  const names = folder.split('/').filter(Boolean);
  return [ALWAYS, ...names.map((_, index) => join(...names.slice(0, index + 1), ALWAYS))];
}

async function namedIn(git: GitSnapshots, source: Checkout): Promise<string[]> {
  const list = join(source.root, INCLUDE_LIST);
  if (!existsSync(list) || !lstatSync(realpathSync(list)).isFile()) return [];
  using sealed = await git.seal(source);
  const listing = ['ls-files', '-z', '--others', '--ignored', `--exclude-from=${list}`];
  const paths = [];
  for await (const path of sealed.git.fields(listing, { env: withIndex(source) })) paths.push(plainPath(path));
  return paths;
}

export async function ignoredIn(git: GitSnapshots, checkout: Checkout, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  using sealed = await git.seal(checkout);
  const input = paths.map((path) => `./${rawPath(path)}\0`);
  const options = { input, answers: [1], env: { GIT_LITERAL_PATHSPECS: '0' } };
  const ignored = [];
  for await (const path of sealed.git.fields(['check-ignore', '-z', '--stdin', '--no-index'], options)) {
    ignored.push(plainPath(path).slice('./'.length));
  }
  return ignored;
}
