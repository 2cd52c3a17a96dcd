/** The user's repository, and what is asked of it before a worktree is made. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../contract/refusal';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import { type Checkout, checkoutAround } from '../snapshots/git/checkout';
import { isPartialClone, readConfig } from '../snapshots/git/config';
import { Git, plainPath } from '../snapshots/git/run';
import { listed } from './listed';

const MAX_REF_LENGTH = 1000;

/** The checkout that a folder is in. For a repository with no files, its root is its git folder. */
export function repositoryAround(folder: string): Checkout | null {
  const isBare = ['HEAD', 'objects', 'refs', 'config'].every((name) => existsSync(join(folder, name)));
  return isBare && !existsSync(join(folder, '.git'))
    ? { root: folder, own: folder, shared: folder }
    : checkoutAround(folder, '');
}

export function hasFiles({ root, own }: Checkout): boolean {
  return root !== own;
}

/** The environment in which a sealed git reads or writes the checkout's real index. */
export function withIndex({ own }: Checkout): NodeJS.ProcessEnv {
  return { GIT_INDEX_FILE: join(own, 'index'), GIT_OPTIONAL_LOCKS: '0' };
}

/** Null if the name is that of no commit. */
export async function commitAt(refs: Git, name: string): Promise<string | null> {
  if (name.length > MAX_REF_LENGTH || /^$|^[-^]|\0/.test(name)) return null;
  const verified = (what: string): Promise<string> =>
    refs.text(['rev-parse', '--quiet', '--verify', what], { answers: [1, 128] });
  // In two steps, since a name such as `:/text` would take the suffix for its own.
  const id = await verified(name);
  return (/^[0-9a-f]+$/.test(id) && (await verified(`${id}^{commit}`))) || null;
}

export interface Base {
  commit: string;
  /** Null for a tag, a remote's branch or a bare commit. */
  branch: string | null;
}

export async function baseIn(git: GitSnapshots, repository: Checkout, ref: string | null): Promise<Base> {
  const refs = git.refs(repository);
  const commit = await commitAt(refs, ref ?? 'HEAD');
  if (commit === null && ref === null) throw noRepository(repository.root);
  if (commit === null) {
    const name = JSON.stringify(ref?.slice(0, 100));
    throw new Refusal('invalid', `The base ${name} is no branch, tag or commit of ${repository.root}.`);
  }
  const full = await refs.text(['rev-parse', '--symbolic-full-name', ref ?? 'HEAD']);
  return { commit, branch: /^refs\/heads\/(.+)$/.exec(full)?.[1] ?? null };
}

export function noRepository(folder: string): Refusal {
  return new Refusal('invalid', `A worktree needs a git repository with a commit, and ${folder} is none.`);
}

/** A partial clone has only the files that were once checked out. Comparing fetches the rest, from the user's own remote. */
export async function fetchFilesOf(git: GitSnapshots, repository: Checkout, commit: string): Promise<void> {
  const settings = await readConfig(repository, git.env());
  if (!isPartialClone(settings)) return;
  const flags = [`--git-dir=${repository.own}`, '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];
  const online = new Git('/', { ...git.env(), GIT_TERMINAL_PROMPT: '0' }, flags);
  const nothing = await online.text(['hash-object', '-t', 'tree', '--stdin']);
  await online.text(['diff-tree', '-r', '--shortstat', '--no-textconv', '--no-ext-diff', nothing, commit]);
}

/** Says what is uncommitted in the user's checkout, if anything is. */
export async function uncommittedWarning(
  git: GitSnapshots,
  repository: Checkout,
  head: string,
): Promise<string | null> {
  if (!hasFiles(repository)) return null;
  using sealed = await git.seal(repository);
  sealed.setHead(head);
  // Looking inside a submodule would obey its config.
  const status = ['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules=dirty'];
  const paths = [];
  for await (const line of sealed.git.fields(status, { env: withIndex(repository) }))
    paths.push(plainPath(line.slice(3)));
  if (paths.length === 0) return null;
  return `The worktree starts from the last commit, so these uncommitted changes stay behind: ${listed(paths)}. To bring them along, commit them and send with --new.`;
}
