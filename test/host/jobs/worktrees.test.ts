/** Worktrees that are ready to work in, their snapshots, and turns that come after others. */
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from '../../../testkit';
import { turnkeep } from '../../support/command';
import { all, commit, repositoryAt, writeFiles } from '../../support/repository';
import { QUICK, reaches, Rig } from '../../support/rig';
import { latch, until } from '../../support/until';
import { git } from '../../support/user';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

const read = (...path) => readFileSync(join(...path), 'utf8');
const configure = (repos) => rig.host.configure({ timings: QUICK, repos });
const repository = (name, files?) => repositoryAt(rig.host.workspace(name), files);
/** A job that runs one command in a worktree. */
async function job(workspace, command, options = {}) {
  const story = rig.story(({ step }) => (step === 0 ? run(command) : say('Done')));
  return Object.assign(story, { turn: await story.send(story.name, { workspace, worktree: true, ...options }) });
}

test('a worktree has included files, submodules and its base, and starts in the sub-folder with all of it writable', async () => {
  const library = repository('library', { 'lib.txt': 'lib\n' });
  const app = repository('an app é', {
    '.gitignore': '.env\nsecret\n',
    '.worktreeinclude': '.env\r\n',
    '[web]/AGENTS.md': 'Rule of the web folder',
  });
  git(app, '-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', library, 'vendored');
  commit(app, {});
  git(app, 'tag', 'v1');
  commit(app, { 'later.txt': '' });
  writeFiles(app, { '.env': 'KEY=1', secret: 's', '.git/hooks/post-checkout': '#!/bin/sh\nexit 1\n' });
  git(app, 'config', 'commit.gpgsign', 'true');
  const { turn, requests } = await job(
    join(app, '[web]'),
    'echo x > ../top.txt && git add -A .. && git commit -qm Top',
    {
      base: 'v1',
    },
  );
  const view = await turn.result();
  const root = join(view.workspace, '..');
  expect([read(root, '.env'), read(root, 'vendored/lib.txt')]).toEqual(['KEY=1', 'lib\n']);
  expect(['secret', 'later.txt'].filter((name) => existsSync(join(root, name)))).toEqual([]);
  expect(requests[0]!.rawBody).toContain('Rule of the web folder');
  expect(view).toMatchObject({ changedFiles: ['../top.txt'], changes: { files: 1, insertions: 1, deletions: 0 } });
  expect(git(app, 'log', '-1', '--format=%s', view.branch!)).toBe('Top');
});

test('send tells of what stays behind, and a bad base leaves nothing in the way', async () => {
  const app = repository('hints', { '.gitignore': 'node_modules\n', 'package-lock.json': '{}' });
  writeFiles(app, { 'node_modules/x/index.js': '', 'draft.txt': '' });
  const send = (...flags) => turnkeep(rig.host, ['send', '-c', 'hinted', '--worktree', '--cd', app, ...flags, 'Work']);
  expect(await send('--base', 'nowhere')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no branch, tag or commit'),
  });
  const { stderr } = await send();
  expect(stderr).toContain('stay behind: draft.txt');
  expect(stderr).toContain(`repos: { "${app}": { setup: "npm ci" } }`);
});

test('set-up runs once, sandboxed, before the model, and a failure holds the turn until it is mended', async () => {
  const app = repository('set up', { '.gitignore': 'installed\n' });
  configure({ [app]: { setup: 'echo no such package; exit 9', until: 'test -e installed' } });
  const story = await job(app, 'true');
  expect((await reaches(story.turn, 'held', 'setup_failed')).detail).toMatch(/exit code 9.*no such package/);
  expect(story.requests).toEqual([]);
  const fetch = `node -e "fetch('${(await rig.turnkeep.status()).host.url}/v1/status').then(r => console.log(r.status))"`;
  const setup = `touch '${app}/escaped'; mkdir -p "$npm_config_cache" && ${fetch} >> installed`;
  configure({ [app]: { setup, until: 'test -e installed' } });
  const view = await story.turn.result();
  await (await story.send('Again', { workspace: undefined })).result();
  expect([view.check!.state, read(view.workspace, 'installed'), existsSync(join(app, 'escaped'))]).toEqual([
    'passed',
    '401\n',
    false,
  ]);

  // It now has an agent's files, so it gets public hosts alone.
  rmSync(view.workspace, { recursive: true });
  const back = await story.send('Back', { workspace: undefined });
  expect((await reaches(back, 'held', 'setup_failed')).detail).toContain('exit code 1');
  await back.stop();
  configure({});
});

test('a snapshot has what any command wrote, touches no index or branch, and brings a removed worktree back', async () => {
  const app = repository('snapped', { 'a.txt': 'one\n', 'b.txt': 'b\n' });
  writeFiles(app, { 'staged.txt': 's\n' });
  git(app, 'add', 'staged.txt');
  const before = [read(app, '.git/index'), git(app, 'for-each-ref', 'refs/heads')];
  const command =
    'sed -i s/one/two/ a.txt; rm b.txt; head -c 3000000 /dev/urandom > blob.bin; mkdir many; cd many; seq 300 | xargs touch';
  const here = await (await job(app, command, { worktree: false })).turn.result();
  expect(here).toMatchObject({ branch: null, changes: { files: 303, insertions: 1, deletions: 2 } });
  expect(here.changedFiles).toEqual(expect.arrayContaining(['a.txt', 'b.txt', 'blob.bin', 'many/300']));
  expect([read(app, '.git/index'), git(app, 'for-each-ref', 'refs/heads')]).toEqual(before);

  const story = await job(app, 'echo more >> a.txt');
  const { workspace } = await story.turn.result();
  git(app, 'worktree', 'remove', '--force', workspace);
  await (await story.send('Again', { workspace: undefined })).result();
  expect(read(workspace, 'a.txt')).toBe('one\nmore\nmore\n');
});

test('a filter that stores files in another form, as Git LFS does, works in a worktree and its merge', async () => {
  const app = repository('filtered [1]', { '.gitattributes': '*.big filter=rot\n' });
  for (const way of ['clean', 'smudge']) git(app, 'config', `filter.rot.${way}`, 'tr a-z n-za-m');
  git(app, 'config', 'filter.rot.required', 'true');
  commit(app, { 'a.big': 'abc\n' });
  const { name, turn } = await job(app, 'cat a.big a.big > b.big');
  await turn.result();
  await rig.turnkeep.conversation(name).merge();
  expect([read(app, 'b.big'), git(app, 'show', 'main:b.big'), git(app, 'status', '--short')]).toEqual([
    'abc\nabc\n',
    'nop\nnop',
    '',
  ]);
});

describe('after', () => {
  test('a turn waits for the checks of those before it, and starts from the work of them all', async () => {
    const app = repository('chain');
    const left = await job(app, 'echo l > left.txt', { until: `until [ -e ${app}/../go ]; do sleep 0.05; done` });
    const right = await job(app, 'echo r > right.txt && git add . && git commit -qm Right');
    const last = await job(app, 'cat left.txt right.txt > both.txt', { after: [left.turn.name, right.name] });
    await right.turn.result();
    await until(async () => (await all(left.turn.log())).some(({ kind }) => kind === 'check_started'));
    expect([await last.turn.show(), last.requests]).toMatchObject([
      { state: 'queued', reason: 'dependency', blockedBy: left.turn.name },
      [],
    ]);
    writeFiles(join(app, '..'), { go: '' });
    const view = await last.turn.result();
    expect([view.changedFiles, read(view.workspace, 'both.txt')]).toEqual([['both.txt'], 'l\nr\n']);

    // The later job has the earlier one's line, and changes it after that was merged.
    const pathsOf = async () => (await rig.turnkeep.conversation(last.name).changes()).files.map(({ path }) => path);
    expect(await pathsOf()).toEqual(['both.txt', 'left.txt', 'right.txt']);
    await rig.turnkeep.conversation(left.name).merge();
    expect(await pathsOf()).toEqual(['both.txt', 'right.txt']);
    writeFiles(view.workspace, { 'left.txt': 'changed\n' });
    expect((await rig.turnkeep.conversation(last.name).merge()).outcome).toBe('merged');
    expect(['left', 'right', 'both'].map((name) => read(app, `${name}.txt`))).toEqual(['changed\n', 'r\n', 'l\nr\n']);
  });

  test('another ending holds it, and so does work that conflicts', async () => {
    const app = repository('conflicts');
    const never = latch();
    const stopped = rig.story(() => never.opened.then(() => say('Never')));
    const first = await stopped.send();
    const [one, two] = [await job(app, 'echo 1 > a.txt'), await job(app, 'echo 2 > a.txt')];
    const last = await job(app, 'true', { after: [first.name, one.turn.name, two.turn.name] });
    await Promise.all([one.turn.result(), two.turn.result(), first.stop()]);
    never.open();
    await until(async () => (await last.turn.show()).detail?.includes('which was stopped'));
    await last.turn.resume();
    await until(async () => (await last.turn.show()).detail?.includes('conflicts in a.txt'));
    expect([await last.turn.show(), last.requests]).toMatchObject([{ state: 'held', reason: 'dependency' }, []]);
    await last.turn.resume();
    expect(read((await last.turn.result()).workspace, 'a.txt')).toContain('<<<<<<<');
    expect(last.requests[0]!.lastText).toContain('Resolve that first');
    await rig.turnkeep.conversation(two.name).discard();
    await expect(rig.turnkeep.conversation(last.name).merge()).rejects.toThrow(`${two.turn.name}, which was discarded`);
  });
});

test('each turn of a schedule gets a fresh worktree', async () => {
  const story = rig.story(({ step }) => (step === 0 ? run('echo x >> a.txt') : say('Done')));
  await rig.turnkeep.schedules.add(story.name, {
    cron: '0 0 29 2 *',
    text: 'Work',
    workspace: repositoryAt(story.workspace),
    worktree: true,
  });
  const { client, taskQueue } = await rig.temporal();
  const ended = async () =>
    (await rig.turnkeep.list({ states: ['completed'] })).filter(({ turn }) => turn.startsWith(story.name));
  for (const count of [1, 2]) {
    const start = new Date(Date.UTC(2016 + 4 * count, 1, 1));
    await client.schedule
      .getHandle(`${taskQueue}/${story.name}`)
      .backfill({ start, end: new Date(+start + 40 * 86_400_000), overlap: 'ALLOW_ALL' });
    await until(async () => (await ended()).length === count);
  }
  expect((await ended()).map(({ workspace }) => read(workspace, 'a.txt'))).toEqual(['one\nx\n', 'one\nx\n']);
});
