import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../../contract/home';
import { say } from '../../../testkit';
import { configureCodex } from '../../support/host';
import { reaches, Rig } from '../../support/rig';
import { git } from '../../support/user';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

test('a worktree whose repository has moved holds the turn with the cause, until it is back', async () => {
  const story = rig.story(say('Done'));
  git(story.workspace, 'init', '-q');
  git(
    story.workspace,
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '-q',
    '--allow-empty',
    '-m',
    'Start',
  );
  await (await story.send('One', { worktree: true })).result();
  renameSync(story.workspace, `${story.workspace}-moved`);
  const turn = await rig.turnkeep.conversation(story.name).send('Two');
  expect(await turn.wait()).toMatchObject({
    reason: 'host_error',
    detail: expect.stringContaining('git worktree repair'),
  });
  expect(existsSync(story.workspace)).toBe(false);
  renameSync(`${story.workspace}-moved`, story.workspace);
  expect((await turn.result()).answer).toBe('Done');
  const notices = (await turn.journal()).filter(({ type, data }) => type === 'notice' && data.state === 'held');
  expect(notices).toHaveLength(1);
});

test.each(['model = [', 'default_permissions = "nope"'])(
  "a mistake in Codex's config is not blamed on the provider: %s",
  async (text) => {
    writeFileSync(join(rig.host.codexHome, 'config.toml'), text);
    const turn = await rig.story(say('Done')).send();
    expect(await turn.wait()).toMatchObject({ reason: 'host_error', detail: expect.stringContaining('config.toml') });
    configureCodex(rig.host);
    expect((await turn.result()).answer).toBe('Done');
  },
);

test('a Codex that is out of file descriptors makes a turn wait, and never fail', async () => {
  const pid = String((await rig.turnkeep.status()).codex.pid);
  const limit = (most) => execFileSync('prlimit', ['--pid', pid, `--nofile=${most}:`]);
  const usual = execFileSync('prlimit', ['--pid', pid, '--nofile', '--noheadings', '--output=SOFT'], {
    encoding: 'utf8',
  });
  const open = new Set(readdirSync(`/proc/${pid}/fd`).map(Number));
  let most = 0;
  while (open.has(most)) most++;
  limit(most);
  const turn = await rig.story(say('Done')).send();
  const states = [];
  for await (const event of turn.events()) {
    if (
      event.type === 'state' &&
      event.state !== 'running' &&
      states.push(`${event.state} ${event.reason} ${event.detail}`) === 2
    )
      break;
  }
  limit(usual.trim());
  expect(states).toEqual(Array(2).fill(expect.stringMatching(/^waiting host .*file descriptors/)));
  await reaches(turn, 'completed');
});

test("Temporal's SDK takes our limit on workflow code, so that no freeze of the host runs it out", async () => {
  const { address, namespace } = (await rig.turnkeep.status()).temporal;
  // On its own, since the SDK's runtime does not end with a test.
  const program = `
    const { NativeConnection } = require('@temporalio/worker');
    NativeConnection.connect({ address: '${address}' })
      .then((connection) => require('./dist/worker/temporal/worker').createWorker(connection, '${namespace}', 'idle', {}))
      .then(({ options }) => process.stdout.write(String(options.isolateExecutionTimeoutMs), () => process.exit()));`;
  const limitMs = execFileSync(process.execPath, ['-e', program], { cwd: packageFile('.'), encoding: 'utf8' });
  expect(Number(limitMs) / 86_400_000).toBeGreaterThan(20);
});
