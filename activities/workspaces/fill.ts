/** Putting the files into a new checkout. An agent may have written them, so no hook runs, and filters run in the sandbox. */
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../../contract/refusal';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import { type Checkout, checkoutAt, gitEnv } from '../snapshots/git/checkout';
import { readConfig, type Setting } from '../snapshots/git/config';
import { Git, GitFailed, plainPath } from '../snapshots/git/run';
import { Sealed } from '../snapshots/git/sealed';
import { isPlainWay } from './inside';
import { listed } from './listed';
import { commitAt, withIndex } from './repository';

interface Contents {
  head: string;
  /** The commit whose files it gets. What differs from `head` is left uncommitted. */
  files: string;
}

interface Submodule {
  name: string;
  path: string;
  commit: string;
}

/** `source` is the user's own checkout of the same repository. Resolves with what the user should know. */
export async function fill(
  git: GitSnapshots,
  source: Checkout,
  checkout: Checkout,
  contents: Contents,
): Promise<string[]> {
  const warnings = await checkOut(git, checkout, contents);
  const empty = [];
  for (const submodule of await submodulesIn(git, checkout, contents.files)) {
    const { name, path, commit } = submodule;
    const theirs = submoduleOf(source, submodule);
    if (theirs === null || (await commitAt(git.refs(theirs), commit)) === null) empty.push(path);
    else {
      const ours = await cloneInto(git, theirs, join(checkout.root, path), join(checkout.own, 'modules', name));
      await git.refs(ours).text(['update-ref', '--no-deref', 'HEAD', commit]);
      warnings.push(...(await fill(git, theirs, ours, { head: commit, files: commit })));
    }
  }
  if (empty.length === 0) return warnings;
  const cure = 'To have them next time, run `git submodule update --init --recursive` there.';
  return [
    ...warnings,
    `These submodules are empty, since ${source.root} lacks their commits: ${listed(empty)}. ${cure}`,
  ];
}

async function checkOut(git: GitSnapshots, checkout: Checkout, { head, files }: Contents): Promise<string[]> {
  const settings = await readConfig(checkout, git.env());
  const unfiltered = settings.filter(({ key }) => !key.startsWith('filter.'));
  // The sandbox can only be given a folder that is there.
  if (settings.some(({ key }) => key.startsWith('filter.lfs.')))
    mkdirSync(join(checkout.shared, 'lfs'), { recursive: true });
  const write = async (config: Setting[], more: NodeJS.ProcessEnv = {}): Promise<void> => {
    using sealed = new Sealed(git, checkout, config);
    const env = { ...withIndex(checkout), ...more };
    await sealed.git.text(['read-tree', '--reset', '-u', files], { env });
    if (head !== files) await sealed.git.text(['read-tree', '--reset', head], { env });
  };
  try {
    await write(settings);
    return [];
  } catch (error) {
    if (!(error instanceof GitFailed) || unfiltered.length === settings.length) throw error;
    await write(settings, { GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' }).catch(() => write(unfiltered));
    const words = messageOf(error).split('\n').at(-1) ?? '';
    return [
      'A filter failed, so some files are in the form in which git stores them. Filters run in the sandbox, with no ' +
        `network: for Git LFS, run \`git lfs fetch\` before you send. Git said: ${words}`,
    ];
  }
}

/** Those that the checkout has an empty folder for. Their addresses are not read. */
async function submodulesIn(git: GitSnapshots, checkout: Checkout, commit: string): Promise<Submodule[]> {
  if (!existsSync(join(checkout.root, '.gitmodules'))) return [];
  using sealed = await git.seal(checkout);
  const listing = [
    'config',
    '-z',
    '--no-includes',
    '--blob',
    `${commit}:.gitmodules`,
    '--get-regexp',
    '^submodule\\..+\\.path$',
  ];
  const found: Submodule[] = [];
  for await (const field of sealed.git.fields(listing, { answers: [1, 128] })) {
    const [, name = '', path = ''] = /^submodule\.(.+)\.path\n([^/].*)$/.exec(plainPath(field)) ?? [];
    const isKnown = found.some((other) => other.path === path || other.name === name);
    if (path === '' || isKnown || name.split('/').includes('..')) continue;
    if (!isPlainWay(checkout.root, path) || !existsSync(join(checkout.root, path))) continue;
    const [, id, at] =
      /^160000 commit (\w+)\t([^\0]*)/.exec(await sealed.git.text(['ls-tree', '-z', commit, '--', path])) ?? [];
    if (id !== undefined && at === path) found.push({ name, path, commit: id });
  }
  return found;
}

function submoduleOf({ root, own, shared }: Checkout, { name, path }: Submodule): Checkout | null {
  const kept = [own, shared]
    .map((folder) => join(folder, 'modules', name))
    .find((folder) => existsSync(join(folder, 'HEAD')));
  if (kept !== undefined) return { root: join(root, path), own: kept, shared: kept };
  return isPlainWay(root, path) ? checkoutAt(join(root, path)) : null;
}

/** The clone borrows the objects of the user's, so it takes no room and needs no network. */
async function cloneInto(git: GitSnapshots, source: Checkout, root: string, own: string): Promise<Checkout> {
  mkdirSync(dirname(own), { recursive: true });
  const env = { ...gitEnv(git.env()), GIT_ALLOW_PROTOCOL: 'file', GIT_NO_LAZY_FETCH: '1' };
  const options = ['--quiet', '--shared', '--no-checkout', '--template=', `--separate-git-dir=${own}`];
  await new Git('/', env, ['-c', 'core.hooksPath=/dev/null']).text(['clone', ...options, '--', source.shared, root]);
  return { root, own, shared: own };
}
