/** The morning: diff, merge, discard and clean. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FRESH_MS } from '../../../activities/snapshots/head-start';
import { run, say } from '../../../testkit';
import { turnkeep } from '../../support/command';
import { commit, repositoryAt, writeFiles } from '../../support/repository';
import { Rig } from '../../support/rig';
import { until } from '../../support/until';
import { ENDLESS, git, runsEndlessIn } from '../../support/user';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

const read = (...path) => readFileSync(join(...path), 'utf8');
const cli = (...args) => turnkeep(rig.host, args);

/** A conversation in a worktree whose agent runs each request as a command. */
async function job(command, { files = undefined, ...options } = {}) {
  const story = rig.story(({ step, lastText }) => {
    if (lastText.startsWith('Resolve') && step === 0)
      return run('git commit -qam Mine; git merge main; echo both > a.txt; git commit -qam Both');
    return step === 0 && !lastText.startsWith('[Turnkeep]')
      ? run(lastText, { yieldMs: lastText === ENDLESS ? 500 : 30_000 })
      : say('Done');
  });
  const app = repositoryAt(story.workspace, files);
  const conversation = rig.turnkeep.conversation(story.name);
  const turn = await story.send(command, { worktree: true, ...options });
  const more = async (text) => (await conversation.send(text)).result();
  return { name: story.name, app, conversation, turn, view: await turn.wait(), more };
}

test("diff shows a turn or its conversation, and merge lands both as the user's one commit, and later the rest", async () => {
  const { name, app, view, more } = await job('echo two >> a.txt; git commit -qam Two');
  const second = await more('printf "\\033[2J\\n" > "new é.txt"');
  expect((await cli('diff', String(view.number))).stdout).toMatch(/^diff --git a\/a.txt[^]*\n\+two\n$/);
  expect((await cli('diff', '--stat', 'last')).stdout).toBe('+1 −0  new é.txt\n1 file, +1 −0\n');
  expect(JSON.parse((await cli('diff', '--json', name)).stdout).files).toMatchObject([
    { path: 'a.txt' },
    { path: 'new é.txt' },
  ]);

  commit(app, { 'theirs.txt': 'theirs\n' }, 'Meanwhile');
  writeFiles(app, { 'untracked.txt': '' });
  expect(await cli('merge', name, '-m', 'The job é')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 files, +2 −0'),
  });
  expect(git(app, 'log', '--format=%an: %s')).toBe('test: The job é\ntest: Meanwhile\ntest: Start');
  expect([read(app, 'a.txt'), git(app, 'status', '--short')]).toEqual(['one\ntwo\n', '?? untracked.txt']);
  expect((await rig.turnkeep.turn(second.turn).show()).review).toBe('merged');
  expect((await cli('merge', name)).stdout).toContain('Nothing to merge');

  git(app, 'commit', '-q', '--amend', '-m', 'Reworded');
  await more('echo changed > "new é.txt"');
  expect([(await cli('merge', 'last')).code, read(app, 'new é.txt')]).toEqual([0, 'changed\n']);
});

test("what the user edits before a delayed turn begins is not among the turn's changes", async () => {
  const story = rig.story(({ step, lastText }) => (step === 0 ? run(lastText) : say('Done')));
  const app = repositoryAt(story.workspace);
  await (await story.send('echo one > first')).result();
  writeFiles(app, { early: '' });
  const snapshots = () => git(app, 'for-each-ref', 'refs/turnkeep');
  const before = snapshots();
  const { pid } = (await rig.turnkeep.status()).temporal;
  process.kill(pid, 'SIGSTOP');
  let turn;
  try {
    turn = await story.send('echo two > second');
    await until(() => snapshots() !== before);
    writeFiles(app, { mine: '' });
    await sleep(FRESH_MS + 50);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  expect((await turn.result()).changedFiles).toEqual(['second']);
});

test('merge refuses, and changes nothing, while something of the user is in the way', async () => {
  const { app, conversation } = await job('echo two > a.txt; echo theirs > .env; rm .gitignore', {
    files: { 'a.txt': '', 'b.txt': '', '.gitignore': '.env\n' },
  });
  const head = git(app, 'rev-parse', 'HEAD');
  writeFiles(app, { 'b.txt': 'mine', '.env': 'mine' });
  await expect(conversation.merge()).rejects.toThrow('uncommitted changes: b.txt');
  git(app, 'checkout', '-q', 'b.txt');
  await expect(conversation.merge()).rejects.toThrow('untracked or ignored: .env');
  await expect(conversation.merge({ into: 'nowhere' })).rejects.toThrow('no branch "nowhere"');
  expect([git(app, 'rev-parse', 'HEAD'), read(app, '.env'), read(app, 'a.txt')]).toEqual([head, 'mine', '']);

  git(app, 'checkout', '-q', '-b', 'elsewhere');
  git(app, 'config', 'commit.gpgsign', 'true');
  git(app, 'config', 'gpg.program', '/bin/false');
  await expect(conversation.merge()).rejects.toThrow('--no-sign');
  await conversation.merge({ sign: false });
  expect([git(app, 'show', 'main:a.txt'), read(app, 'a.txt')]).toEqual(['two', '']);
});

test('merge refuses a check that has not passed, or passed on other files, unless forced', async () => {
  const failing = await job('echo two > a.txt', { until: 'false', maxRounds: 0 });
  expect(await cli('merge', failing.name)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('check has not passed'),
  });
  expect((await cli('merge', '--force', failing.name)).code).toBe(0);
  expect(await failing.turn.show()).toMatchObject({ state: 'stopped', review: 'merged' });

  const stopped = await job('echo two > a.txt', { until: 'false', maxRounds: 0 });
  await stopped.turn.stop();
  await expect(stopped.conversation.merge()).rejects.toThrow('has not passed');
  const stale = await job('echo two > a.txt', { until: 'true' });
  await stale.more('echo three > a.txt');
  await expect(stale.conversation.merge()).rejects.toThrow('changed since');
});

test('a conflict changes nothing, and the agent can resolve it', async () => {
  const { name, app, conversation } = await job('echo mine > a.txt');
  const head = commit(app, { 'a.txt': 'theirs\n' });
  expect(await cli('merge', name)).toMatchObject({ code: 1, stderr: expect.stringMatching(/a\.txt[^]*--resolve/) });
  expect([git(app, 'rev-parse', 'HEAD'), git(app, 'status', '--short')]).toEqual([head, '']);
  await rig.turnkeep.turn((await conversation.merge({ resolve: true })).resolving!).result();
  expect([(await conversation.merge()).outcome, read(app, 'a.txt')]).toEqual(['merged', 'both\n']);
});

test('a merge that the host dies in is made once', async () => {
  const { app, conversation, turn } = await job('echo two > a.txt');
  await rig.arm('merge-landed', 'host');
  const merging = conversation.merge();
  await rig.host.exited();
  await rig.host.up();
  await merging;
  expect([git(app, 'rev-list', '--count', 'main'), git(app, 'status', '--short'), (await turn.show()).review]).toEqual([
    '2',
    '',
    'merged',
  ]);
});

test('discard ends what is running and loses nothing, by either way back', async () => {
  const { name, app, view, conversation, more } = await job('echo two > a.txt; echo beat > .gitignore');
  await more(ENDLESS);
  await until(() => runsEndlessIn(view.workspace));
  writeFiles(view.workspace, { 'by-hand.txt': 'mine\n' });
  const { stdout } = await cli('discard', name);
  expect([
    existsSync(view.workspace),
    git(app, 'branch', '--list', 'turnkeep/*'),
    await rig.turnkeep.leftRunning(),
  ]).toEqual([false, '', []]);
  git(app, 'gc', '-q', '--prune=now');
  expect(git(app, 'show', `${/branch \S+ (\w+)/.exec(stdout)![1]}:by-hand.txt`)).toBe('mine');
  expect((await conversation.changes()).files).toHaveLength(3);
  await more('true');
  expect([read(view.workspace, 'a.txt'), read(view.workspace, 'by-hand.txt')]).toEqual(['two\n', 'mine\n']);
});

test('clean removes only what is merged or unchanged, and nothing that has changed since', async () => {
  await rig.turnkeep.clean();
  const [merged, unchanged, edited, open] = [
    await job('echo 1 > a.txt'),
    await job('true'),
    await job('echo 2 > a.txt'),
    await job('echo 3 > a.txt'),
  ];
  for (const { conversation } of [merged, edited]) await conversation.merge();
  writeFiles(edited.view.workspace, { 'by-hand.txt': '' });
  const there = () => [merged, unchanged, edited, open].map(({ view }) => existsSync(view.workspace));
  expect((await cli('clean', '--dry-run')).stdout).toContain(`Would remove the worktree of ${merged.name} (merged)`);
  expect(there()).toEqual([true, true, true, true]);
  expect(await rig.turnkeep.clean()).toMatchObject([{ why: 'merged' }, { why: 'unchanged' }]);
  expect(there()).toEqual([false, false, true, true]);
});

test('outside a repository or a worktree, each says so', async () => {
  const story = rig.story(say('Done'));
  await (await story.send()).result();
  expect(await cli('diff', story.name)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('in no git repository'),
  });
  for (const verb of ['merge', 'discard'])
    expect(await cli(verb, story.name)).toMatchObject({ code: 2, stderr: expect.stringContaining('has no worktree') });
  expect(await cli('diff', 'story')).toMatchObject({ code: 2, stderr: expect.stringContaining(story.name) });
});

test("a hook, a filter and a nested repository's config that an agent plants never run outside the sandbox", async () => {
  const outside = rig.host.workspace('tripwire');
  // Codex's own `git status` runs a filter of the user's config, as under `codex exec`. The manual says so.
  const trip = (name) =>
    `#!/bin/sh\n${name === 'filter' ? 'grep -q bareRepository=explicit /proc/$PPID/cmdline || ' : ''}touch ${outside}/${name}\ncat\n`;
  const hooks = [
    'post-checkout',
    'pre-commit',
    'post-commit',
    'post-merge',
    'reference-transaction',
    'post-index-change',
  ];
  const plant = [
    `mkdir -p hooks; for hook in ${hooks.join(' ')}; do printf '${trip('hook')}' > hooks/$hook; done; chmod +x hooks/*`,
    `printf '${trip('filter')}' > tool.sh; echo '* filter=tool diff=tool merge=tool' > .gitattributes; echo two > a.txt`,
    `echo 'b.txt filter=own' >> .gitattributes; echo b > b.txt; git config filter.own.clean 'touch ${outside}/own; cat'`,
    `git init -q nested; cd nested; echo x > x; git add x; git -c user.name=n -c user.email=e commit -qm x; echo y > x`,
    `echo '* filter=evil' > .gitattributes; git config filter.evil.clean 'touch ${outside}/nested; cat'`,
    `git config core.fsmonitor 'touch ${outside}/fsmonitor; false'; cd ..; git add nested 2>/dev/null`,
    `git config core.fsmonitor 'touch ${outside}/config'; git config --worktree core.fsmonitor 'touch ${outside}/config'; true`,
  ].join('\n');
  const { app, view, conversation, more } = await job('true', {
    files: { 'a.txt': 'one\n', 'tool.sh': '#!/bin/sh\ncat\n' },
  });
  // The user's own config names files of the repository, as husky's does.
  git(app, 'config', 'core.hooksPath', 'hooks');
  for (const key of [
    'filter.tool.clean',
    'filter.tool.smudge',
    'diff.tool.textconv',
    'diff.tool.command',
    'merge.tool.driver',
  ])
    git(app, 'config', key, './tool.sh');

  expect((await more(plant)).changedFiles).toEqual(expect.arrayContaining(['hooks/pre-commit', 'tool.sh']));
  await conversation.changes();
  expect((await cli('diff', conversation.name)).stdout).toContain('+two');
  const later = await rig
    .story(say('Done'))
    .send('Work', { workspace: app, worktree: true, after: [conversation.name] });
  await later.result();
  expect((await conversation.merge()).outcome).toBe('merged');
  await conversation.discard();
  await rig.turnkeep.clean();
  await more('true');
  expect(readdirSync(outside)).toEqual([]);

  // They were armed: plain git trips them.
  writeFiles(app, { 'a.txt': 'three\n' });
  git(app, 'commit', '-qam', 'By hand');
  git(join(view.workspace, 'nested'), 'status');
  expect(readdirSync(outside).sort()).toEqual(['filter', 'fsmonitor', 'hook', 'nested']);
});
