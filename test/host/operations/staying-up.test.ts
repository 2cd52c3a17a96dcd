import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, markOf } from '../../../activities/os/processes';
import { findHost } from '../../../client/local-host';
import { launchdAgent } from '../../../client/service/launchd';
import { homeAt } from '../../../contract/home';
import { hang, say } from '../../../testkit';
import { Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';
import { turnkeep } from '../../support/command';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

async function pids() {
  const { host, codex, temporal } = await rig.turnkeep.status();
  return [host.pid!, codex.pid!, temporal.pid!];
}

/** A story whose model answers when the test says so. */
function slowStory() {
  const { open, opened } = latch();
  return { story: rig.story(() => opened.then(() => say('Done'))), answer: open };
}

test('a host starts a killed Temporal again, and the running turn and the next complete once', async () => {
  const { story, answer } = slowStory();
  const running = await story.send();
  await story.request(1);
  const [host, codex, temporal] = await pids();
  await rig.host.kill('temporal');
  const next = await story.send('Next');
  answer();

  expect(runsOf(await running.result())).toEqual(['first:completed']);
  expect(runsOf(await next.result())).toEqual(['first:completed']);
  expect(story.requests).toHaveLength(2);
  expect(await pids()).toEqual([host, codex, expect.any(Number)]);
  expect((await pids())[2]).not.toBe(temporal);
});

test('down lets the running turn finish, starts no other, and leaves no process', async () => {
  const { story, answer } = slowStory();
  const [running, queued] = [await story.send('First'), await story.send('Second')];
  await story.request(1);
  const before = await pids();
  const down = turnkeep(rig.host, ['down']);
  await until(() => readFileSync(join(rig.host.home, 'logs', 'host.log'), 'utf8').includes('going down'));
  // Not even a turn in a workspace of its own starts now.
  const late = await rig.story(say('Done')).send();
  expect(await late.show()).toMatchObject({ state: 'queued' });
  answer();

  expect(await down).toMatchObject({ code: 0 });
  expect(before.map(markOf)).toEqual([null, null, null]);
  const states = rig.journal((db) =>
    db
      .prepare('SELECT state FROM turns WHERE name IN (?, ?, ?) ORDER BY seq')
      .pluck()
      .all(running.name, queued.name, late.name),
  );
  expect(states).toEqual(['completed', 'queued', 'queued']);

  await rig.host.up();
  for (const turn of [queued, late]) expect(await turn.result()).toMatchObject({ state: 'completed' });
  expect(story.requests.map(({ lastText }) => lastText)).toEqual(['First', 'Second']);
});

test('down --now does not wait, and the next host continues the turn without sending it again', async () => {
  const story = rig.story(hang(), say('Done'));
  const turn = await story.send('The request');
  await story.request(1);
  const before = await pids();
  expect(await turnkeep(rig.host, ['down', '--now'])).toMatchObject({ code: 0 });
  expect(before.map(markOf)).toEqual([null, null, null]);

  await rig.host.up();
  expect(await turn.result()).toMatchObject({ state: 'completed', runs: [{ kind: 'first' }, { kind: 'continue' }] });
  expect(story.requests[1].texts.filter((text) => text === 'The request')).toHaveLength(1);
});

test('a launchd agent leaves Codex alone when the host ends, and keeps text as text', () => {
  const { text } = launchdAgent({ name: 'turnkeep', command: ['/a&b/node'], env: { TURNKEEP_HOME: '/<odd>' } });
  expect(text).toContain('<key>AbandonProcessGroup</key><true/>');
  expect(text).toContain('<array><string>/a&amp;b/node</string></array>');
  expect(text).toContain('<key>TURNKEEP_HOME</key><string>/&lt;odd&gt;</string>');
});

(process.platform === 'linux' ? test : test.skip)(
  'up --install writes a unit that systemd accepts, whose host stands by for another, takes over its running turn, and stays down after down',
  async () => {
    if (findProgram('systemd-analyze') === null) {
      throw new Error('This test needs systemd-analyze. On Debian or Ubuntu: apt-get install systemd');
    }
    // The user's own systemd is never asked: this systemctl only writes down what it is told.
    const bin = join(rig.host.dir, 'o"dd 100% $HOME \\ bin');
    mkdirSync(bin);
    writeFileSync(join(bin, 'systemctl'), '#!/bin/sh\necho "$@" >> "$0.calls"\n', { mode: 0o755 });
    const PATH = `${bin}:${rig.host.env.PATH}`;
    await rig.host.kill('host');
    const env = { PATH, XDG_CONFIG_HOME: join(rig.host.dir, 'xdg'), TEMPORAL_API_KEY: 'hush-hush' };
    const { service, file } = JSON.parse((await turnkeep(rig.host, ['up', '--install', '--json'], env)).stdout);

    expect(readFileSync(join(bin, 'systemctl.calls'), 'utf8')).toBe(
      `--user daemon-reload\n--user enable ${service}.service\n--user start ${service}.service\n`,
    );
    const verify = (variables = {}) =>
      spawnSync('systemd-analyze', ['--user', '--man=no', 'verify', file], {
        encoding: 'utf8',
        env: { PATH: process.env.PATH, HOME: rig.host.dir, XDG_RUNTIME_DIR: rig.host.dir, ...variables },
      });
    // It only warns of a line that it ignores, and then names the file.
    expect(verify()).toMatchObject({ status: 0, stderr: expect.not.stringContaining(service) });
    // At this level it prints the unit as it understood it.
    const understood = verify({ SYSTEMD_LOG_LEVEL: 'debug' }).stdout;
    expect(understood).toMatch(/KillMode: process\n/);
    expect(understood).toMatch(/Restart: on-failure\n/);
    const variables = Object.fromEntries(
      [...understood.matchAll(/Environment: (\w+)=(.*)/g)].map((found) => found.slice(1)),
    );
    expect(variables).toMatchObject({ PATH, TURNKEEP_HOME: rig.host.home, CODEX_HOME: rig.host.codexHome });
    expect(readFileSync(file, 'utf8')).not.toContain('hush-hush');

    const { CODEX_REFRESH_TOKEN_URL_OVERRIDE } = rig.host.env;
    const startService = () => {
      const command = `exec ${/Command Line: (.*)/.exec(understood)![1]}`;
      const child = spawn('/bin/sh', ['-c', command], {
        env: { ...variables, CODEX_REFRESH_TOKEN_URL_OVERRIDE },
        stdio: 'ignore',
      });
      return { child, exited: once(child, 'exit') };
    };
    const isUp = () => findHost(homeAt(rig.host.home));
    const first = startService();
    await until(isUp);
    const standing = [startService(), startService()];
    // A host that stands by shows no sign of it. This one starts after those, and has found the home taken.
    expect(await turnkeep(rig.host, ['up'])).toMatchObject({ code: 2 });
    const { story, answer } = slowStory();
    const turn = await story.send();
    await story.request(1);
    const [, ...others] = await pids();
    expect(standing.map(({ child }) => child.exitCode)).toEqual([null, null]);
    first.child.kill('SIGTERM');
    await first.exited;
    await until(isUp);
    answer();

    expect(runsOf(await turn.result())).toEqual(['first:completed']);
    const [heir, ...adopted] = await pids();
    expect(standing.map(({ child }) => child.pid)).toContain(heir);
    expect(adopted).toEqual(others);
    await turnkeep(rig.host, ['down']);
    // Any other code would have systemd start it again.
    for (const { exited } of standing) expect(await exited).toEqual([0, null]);
  },
);
