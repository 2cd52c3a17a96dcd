import { readdirSync, readFileSync } from 'node:fs';
import { hang, outputItem, run, say } from '../../../testkit';
import { MODELS, reaches, Rig, runsOf } from '../../support/rig';
import { until } from '../../support/until';

let rig: Rig;
const agents = { ...MODELS, open: { sandbox: 'danger-full-access' } };
beforeAll(async () => (rig = await Rig.start({ config: { agents } })));
afterAll(() => rig.close());

let lastSeconds = 500_000 + (process.pid % 1000) * 100;

/** A `sleep` that can be told from every other by its duration. */
function sleeper() {
  const seconds = String(++lastSeconds);
  const commandLine = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return {
    command: `sleep ${seconds}`,
    isAlive: () => readdirSync('/proc').some((pid) => commandLine(pid) === `sleep\0${seconds}\0`),
  };
}

test.each(Object.keys(agents))(
  'once a stop is confirmed the commands of the %s agent are dead, and the queue goes on',
  async (agent) => {
    const [shell, daemon] = [sleeper(), sleeper()];
    const story = rig.story(run(`setsid ${daemon.command} & ${shell.command}; true`, { yieldMs: 30_000 }), say('Next'));
    const turn = await story.send('Begin', { agent });
    const next = await story.send('Then this');
    await until(() => shell.isAlive() && daemon.isAlive());

    expect(await turn.stop()).toMatchObject({ state: 'stopped', answer: null });
    expect([shell.isAlive(), daemon.isAlive()]).toEqual([false, false]);
    const { commands } = (await turn.journal()).find(({ type }) => type === 'run_ended')!.data;
    expect(commands).toMatchObject([{ command: expect.stringContaining(shell.command) }]);
    expect((await next.result()).answer).toBe('Next');
    expect(story.requests).toHaveLength(2);
  },
);

test.each([
  ['direct-tools', 'multi_agent_v1', {}],
  ['default', 'collaboration', { task_name: 'helper' }],
])('the %s agent cannot start a sub-agent, which no stop would reach', async (agent, namespace, more) => {
  const call = { type: 'function_call', call_id: 'spawn', name: 'spawn_agent', namespace };
  const story = rig.story(
    outputItem({ ...call, arguments: JSON.stringify({ message: 'Work', ...more }) }),
    say('Done'),
  );
  await (await story.send('Begin', { agent })).result();
  expect(story.requests.map(({ toolOutputs }) => toolOutputs)).toEqual([[], [expect.stringContaining('unsupported')]]);
});

test('a stop spares what an earlier turn left running', async () => {
  const [server, own] = [sleeper(), sleeper()];
  const story = rig.story(
    run(`${server.command}; true`, { yieldMs: 250 }),
    say('Serving'),
    run(`${own.command}; true`, { yieldMs: 30_000 }),
  );
  await (await story.send('Start a server')).result();
  const turn = await story.send('Work');
  await until(() => own.isAlive());
  await turn.stop();
  expect([server.isAlive(), own.isAlive()]).toEqual([true, false]);
});

test.each(['cancel', 'terminate', 'signal'])('%s in Temporal stops the turn and frees its place', async (way) => {
  const { command, isAlive } = sleeper();
  const story = rig.story(run(`${command}; true`, { yieldMs: 30_000 }), say('Next'));
  const turn = await story.send();
  const next = await story.send('Then this');
  await until(isAlive);
  const handle = (await rig.temporal()).handle(turn.name);
  await (way === 'signal' ? handle.signal('stop') : handle[way]());

  expect(runsOf(await turn.result())).toEqual(['first:stopped']);
  expect((await turn.show()).state).toBe('stopped');
  expect(isAlive()).toBe(false);
  expect((await next.result()).answer).toBe('Next');
});

test('a queued turn that is stopped never runs, and nor does a steer of a stopped turn', async () => {
  const story = rig.story(hang(), say('Done'));
  const first = await story.send('first');
  await story.request(1);
  const [second, third] = [await story.send('second'), await story.send('third')];
  await second.steer('steer');
  expect(await second.stop()).toMatchObject({ state: 'stopped', runs: [] });
  await first.stop();
  await third.result();
  expect(story.requests.at(-1)!.texts).toEqual(['first', 'third']);
});

test('a stop that the host died in is finished by the next one', async () => {
  const { command, isAlive } = sleeper();
  const story = rig.story(run(`${command}; true`, { yieldMs: 30_000 }));
  const turn = await story.send();
  await until(isAlive);
  await rig.arm('before-ending', 'host');
  const stopping = turn.stop();
  await rig.host.exited();
  await rig.host.up();

  expect((await stopping).state).toBe('stopped');
  expect(isAlive()).toBe(false);
  expect(story.requests).toHaveLength(1);
});

test('a stop ends what a dead Codex left behind', async () => {
  const daemon = sleeper();
  const story = rig.story(run(`setsid ${daemon.command} & sleep 60`, { yieldMs: 30_000 }), say('Found nothing'));
  const turn = await story.send('Begin', { agent: 'open' });
  await until(daemon.isAlive);
  await rig.host.kill('codex');
  await reaches(turn, 'held', 'unknown_effect');
  expect(daemon.isAlive()).toBe(true);
  await turn.stop();
  expect(daemon.isAlive()).toBe(false);
});
