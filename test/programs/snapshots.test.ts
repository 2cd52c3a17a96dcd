/** Snapshots beside what git itself would commit, while a user goes on working in the checkout. */
import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { GitSnapshots } from '../../activities/snapshots/git-snapshots';
import { MAX_FILE_BYTES } from '../../activities/snapshots/working-files';
import { homeAt } from '../../contract/home';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';
import { commit, repositoryAt, writeFiles } from '../support/repository';
import { seeded } from '../support/seeded';
import { git } from '../support/user';

let dir: string, app: string, env, snapshots: GitSnapshots;

beforeEach(() => {
  dir = realpathSync(mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'turnkeep-')));
  for (const name of ['app é', 'home']) mkdirSync(join(dir, name));
  app = repositoryAt(join(dir, 'app é'), Object.fromEntries([...'abcdefghijkl'].map((name) => [`src/${name}`, name])));
  env = { PATH: process.env.PATH, HOME: dir };
  snapshots = new GitSnapshots(homeAt(join(dir, 'home')), null, () => env);
});
afterEach(() => rmSync(dir, { recursive: true, force: true }));

const filesOf = async (folder = app) => git(app, 'ls-tree', '-r', '--name-only', (await snapshots.take(folder)).tree);

function treeByGit() {
  const index = join(dir, 'index');
  rmSync(index, { force: true });
  const options = { cwd: app, env: { ...env, GIT_INDEX_FILE: index }, encoding: 'utf8' };
  execFileSync('git', ['add', '-A'], options);
  return execFileSync('git', ['write-tree'], options).trim();
}

const indexFiles = () =>
  readdirSync(join(app, '.git'))
    .filter((name) => name.includes('index'))
    .map((name) => [name, readFileSync(join(app, '.git', name), 'hex')]);

test.each([1, 2])('whatever the user does, a snapshot has the files and HEAD of now (seed %i)', async (seed) => {
  const { pick } = seeded(seed);
  const file = () => `${pick(['src', 'new', 'new/deep'])}/${pick([...'abc'])}`;
  // Every content has one length, so only a file's times can tell of an edit.
  const edit = () => writeFiles(app, { [file()]: pick([...'0123456789']) });
  const acts = [
    ...[edit, edit, edit, edit],
    () => rmSync(join(app, file()), { force: true }),
    () => git(app, 'add', '-A'),
    () => commit(app, {}),
    () => git(app, 'commit', '-q', '--amend', '--allow-empty', '-m', pick([...'xyz'])),
    () => git(app, 'checkout', '-q', '-B', pick(['main', 'other', 'a/b'])),
    () => git(app, 'checkout', '-q', '--detach'),
    () => git(app, 'reset', '-q', pick(['--soft', '--hard']), pick(git(app, 'rev-list', 'HEAD').split('\n'))),
    () => git(app, 'pack-refs', '--all'),
    () => git(app, 'gc', '-q', '--prune=now'),
    () => git(app, 'update-index', pick(['--split-index', '--no-split-index'])),
  ];
  for (let step = 0; step < 40; step++) {
    pick(acts)();
    const before = indexFiles();
    const { tree, commit: taken } = await snapshots.take(app);
    const isClean = tree === git(app, 'rev-parse', 'HEAD^{tree}');
    expect({ step, tree, base: isClean ? taken : git(app, 'rev-parse', `${taken}^`), index: indexFiles() }).toEqual({
      step,
      tree: treeByGit(),
      base: git(app, 'rev-parse', 'HEAD'),
      index: before,
    });
  }
});

test.each([
  ['the repository', () => join(app, '.git/config')],
  ['the user', () => join(dir, '.gitconfig')],
  ['the user, in its other place', () => join(dir, '.config/git/config')],
  ['an included file that was missing', () => join(dir, 'included')],
])('a setting counts from the next snapshot on, in the config of %s', async (_, config) => {
  git(app, 'config', 'include.path', '~/included');
  writeFiles(dir, { ignored: 'secret\n', '.config/git/keep': '' });
  writeFiles(app, { secret: '' });
  for (let times = 0; times < 3; times++) expect(await filesOf()).toContain('secret');
  appendFileSync(config(), `[core]\nexcludesFile = ${join(dir, 'ignored')}\n`);
  expect(await filesOf()).not.toContain('secret');
});

test("a linked worktree's snapshot follows its branch", async () => {
  const linked = join(dir, 'linked');
  git(app, 'worktree', 'add', '-q', linked);
  for (const text of ['one', 'two', 'three']) {
    const head = commit(linked, { text });
    expect((await snapshots.take(linked)).commit).toBe(head);
  }
});

// Every repository with a reftable has such a HEAD, but an older git cannot make one.
test('a HEAD that leads through a file spoils no snapshot', async () => {
  git(app, 'symbolic-ref', 'HEAD', 'refs/heads/main/unborn');
  expect(await filesOf()).toContain('src/a');
});

test('a conflict, a nested repository and a very large file spoil no snapshot', async () => {
  git(app, 'checkout', '-q', '-b', 'theirs');
  commit(app, { 'src/a': 'theirs\n' });
  git(app, 'checkout', '-q', 'main');
  commit(app, { 'src/a': 'ours\n' });
  expect(() => git(app, 'merge', 'theirs')).toThrow();
  mkdirSync(join(app, 'nested'));
  repositoryAt(join(app, 'nested'), { inner: 'inside\n' });
  writeFileSync(join(app, 'large'), '');
  truncateSync(join(app, 'large'), MAX_FILE_BYTES + 1);

  const snapshot = await snapshots.take(app);
  expect(await snapshots.read(app, snapshot, 'src/a')).toMatch(/^<{7} HEAD\nours\n={7}\ntheirs/);
  expect(await snapshots.read(app, snapshot, 'nested/inner')).toBe('inside');
  expect([await snapshots.read(app, snapshot, 'large'), Object.keys(snapshot.leftOut)]).toEqual([null, ['large']]);
});

test.each([
  ['a sparse index', ['sparse-checkout', 'set', '--sparse-index', 'src']],
  ['a sparse checkout', ['sparse-checkout', 'set', '--no-sparse-index', 'src']],
  ['an index of version 4', ['update-index', '--index-version', '4']],
  ['a cache of untracked files', ['update-index', '--untracked-cache']],
])('a checkout with %s has all its files in a snapshot', async (_, args) => {
  commit(app, { 'elsewhere/kept': '' });
  git(app, ...args);
  for (const name of ['src/new', 'src/newer']) {
    writeFiles(app, { [name]: '' });
    expect((await filesOf()).split('\n')).toEqual(expect.arrayContaining(['elsewhere/kept', 'src/a', name]));
  }
});
