import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { homeAt } from '../../../contract/home';
import { hang, run, say } from '../../../testkit';
import { CLI, doctor } from '../../support/command';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

const agents = {
  default: { sandbox: 'read-only' },
  writer: {},
  online: { sandbox: 'read-only', network: true },
};
const CONFIG = { timings: QUICK, agents, acceptFromTemporal: ['default'] };
const WRITER = { agent: 'writer' };

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: CONFIG })));
afterEach(() => rig.host.configure(CONFIG));
afterAll(() => rig.close());

test('a writer in a folder keeps out one in a folder below it, also by another name', async () => {
  const gate = latch();
  const outer = rig.story(() => gate.opened.then(() => run('echo outer >> web/order')), say('Done'));
  const [web, link] = [join(outer.workspace, 'web'), join(rig.host.dir, 'link')];
  mkdirSync(web);
  symlinkSync(web, link);
  const first = await outer.send('Work', WRITER);
  await outer.request(1);
  // The model knows both by the outer folder's name.
  outer.responses.push(run('echo inner >> order'), say('Done'));
  const second = await rig.turnkeep.conversation('inner').send('Work', { ...WRITER, workspace: link });
  expect(await second.show()).toMatchObject({ state: 'queued', reason: 'workspace', blockedBy: first.name });
  gate.open();
  await second.result();
  expect(outer.lines('web/order')).toEqual(['outer', 'inner']);
});

test('a config that is moved away widens no sandbox and withdraws no turn, also through a crash and a down', async () => {
  const { config } = homeAt(rig.host.home);
  const gate = latch();
  const other = rig.story(() => gate.opened.then(() => say('Done')));
  const open = [await other.send('One', WRITER), await other.send('Two', WRITER)];
  await other.request(1);
  renameSync(config, `${config}.away`);
  expect(await until(async () => (await rig.turnkeep.status()).configError)).toContain('missing or empty');
  await rig.restart();
  await rig.turnkeep.down({ now: true });
  await rig.host.exited();
  await rig.host.up();
  expect((await rig.turnkeep.status()).configError).toContain('missing or empty');

  const story = rig.story(run('echo wrote > file; echo tried'), say('Done'));
  await (await story.send()).result();
  expect([story.requests[1].toolOutputs[0], story.lines('file')]).toEqual([expect.stringContaining('tried'), []]);
  expect((await doctor(rig.host)).config).toMatchObject({ state: 'warning' });
  gate.open();
  for (const turn of open) expect((await turn.result()).state).toBe('completed');
  renameSync(`${config}.away`, config);
  expect((await rig.turnkeep.status()).configError).toBeNull();
});

describe('acceptFromTemporal', () => {
  async function start(turn: string, ...args: unknown[]) {
    const { client, taskQueue } = await rig.temporal();
    const options = { taskQueue, workflowId: `${taskQueue}/${turn}`, args };
    return client.workflow.execute('turn', options).catch((error) => error.cause.message);
  }

  test('refuses a start for another agent, by name or by its conversation, and the host still takes one', async () => {
    const story = rig.story(say('Done'));
    const refused = expect.stringContaining('writer takes no work through Temporal');
    expect(await start(`${story.name}/1`, { text: story.name, ...WRITER })).toEqual(refused);
    await (await story.send('By the host', { ...WRITER, id: '2' })).result();
    expect(await start(`${story.name}/3`, { text: 'More' })).toEqual(refused);
    expect(await start(`${story.name}/4`, { text: 'More' }, { signals: 0 })).toContain('There is no turn');
    expect(await rig.turnkeep.list({ conversation: story.name })).toMatchObject([{ turn: `${story.name}/2` }]);
    expect(story.requests).toHaveLength(1);
    expect(await start('listed/1', { text: story.name })).toMatchObject({ agent: 'default', answer: 'Done' });
  });

  test("ignores input, steers and resumes for another agent's turn, and takes its stop", async () => {
    const story = rig.story(hang());
    const turn = await story.send('Work', WRITER);
    await story.request(1);
    const handle = (await rig.temporal()).handle(turn.name);
    await handle.signal('input', { text: 'Next' });
    await handle.signal('input', { text: 'Now', steer: true });
    await handle.signal('resume', { text: 'Go' });
    await handle.signal('stop');
    expect((await turn.result()).state).toBe('stopped');
    const signals = (await turn.journal()).filter(({ type }) => type.startsWith('signal'));
    expect(signals.map(({ data }) => data.why)).toEqual(Array(3).fill(expect.stringContaining('acceptFromTemporal')));
    expect(await rig.turnkeep.list({ conversation: story.name })).toHaveLength(1);
  });

  test('refuses a schedule for another agent, and names the cause in one that is there', async () => {
    const { schedules } = rig.turnkeep;
    const schedule = { text: 'Work', cron: '0 0 29 2 *', workspace: rig.host.workspace('rare') };
    await expect(schedules.add('rare', { ...schedule, ...WRITER })).rejects.toThrow('acceptFromTemporal');
    await schedules.add('rare', schedule);
    rig.host.configure({ ...CONFIG, acceptFromTemporal: [] });
    expect(await schedules.list()).toMatchObject([{ problem: expect.stringContaining('acceptFromTemporal') }]);
  });

  test('without it, the log and doctor warn of an agent with the network beside a wider one', async () => {
    const log = () => readFileSync(join(homeAt(rig.host.home).logs, 'host.log'), 'utf8');
    const warning = 'The agent online has the network';
    expect(log()).not.toContain(warning);
    rig.host.configure({ timings: QUICK, agents });
    await until(() => log().includes(warning));
    expect((await doctor(rig.host)).network).toMatchObject({
      state: 'warning',
      detail: expect.stringMatching(warning),
    });
  });
});

test('stop --all says how far it is, sends the model nothing more, and closes every workflow', async () => {
  const story = rig.story(hang());
  const turns = [];
  for (let n = 0; n < 6; n++) turns.push(await story.send(`Work ${n}`));
  await story.request(1);
  await reaches(turns[0], 'running');
  // The running turn cannot end while Codex is frozen.
  const { pid } = (await rig.turnkeep.status()).codex;
  process.kill(pid!, 'SIGSTOP');
  const command = spawn(process.execPath, [CLI, 'stop', '--all'], { env: rig.host.env });
  const exited = once(command, 'close');
  let said = '';
  command.stderr.on('data', (chunk) => (said += chunk));
  await until(() => said.includes('5 of 6 turns have stopped.') || command.exitCode !== null);
  process.kill(pid!, 'SIGCONT');
  expect(await exited).toEqual([0, null]);
  expect(said).toMatch(/^Stopping every open turn\.\n.*5 of 6 turns have stopped\..*Stopped 6 turns\.\n$/s);

  const results = await Promise.all(turns.map(async (turn) => (await rig.workflowOf(turn)).result()));
  expect(results.map(({ state }) => state)).toEqual(Array(6).fill('stopped'));
  expect(results.flatMap(runsOf)).toHaveLength(1);
  expect(story.requests).toHaveLength(1);
});
