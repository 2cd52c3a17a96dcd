import { renameSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { cutStream, hang, httpError, logIn, run, say, streamEvent } from '../../../testkit';
import { startBareCodex } from '../../support/bare-codex';
import { configureCodex, NO_RETRIES } from '../../support/host';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { until } from '../../support/until';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

describe('once Codex has given up', () => {
  let rig: Rig;
  beforeAll(async () => (rig = await Rig.start({ codex: NO_RETRIES })));
  afterAll(() => rig.close());

  test('a long outage spends no budget and leaves one note in the thread', async () => {
    const overloaded = httpError(503, { error: { code: 'server_is_overloaded', message: 'Busy' } });
    const story = rig.story(
      httpError(500),
      overloaded,
      httpError(429),
      httpError(502),
      httpError(500),
      [cutStream()],
      say('Done'),
    );
    const turn = await story.send();
    const view = await turn.wait();
    expect(runsOf(view)).toEqual(['first:provider', ...Array(5).fill('continue:provider'), 'continue:completed']);
    expect(story.requests.at(-1)!.texts).toEqual(['Do the work', expect.stringContaining('[Turnkeep]')]);
    expect((await turn.journal()).filter(({ key }) => key === 'notice/provider')).toHaveLength(1);
  });

  test.each([413, 500])(
    'a thread whose requests alone fail with %i ends in a hold, and nobody waits for it',
    async (status) => {
      const other = rig.story(say('Fine'));
      const others = [];
      const story = rig.story(async () => {
        const turn = await other.send();
        await turn.result();
        others.push(turn);
        return httpError(status);
      });
      const turn = await story.send();
      expect(await turn.wait()).toMatchObject({ state: 'held', reason: 'retries_exhausted' });
      expect(story.requests).toHaveLength(4);
      for (const each of others)
        expect((await each.journal()).filter(({ data }) => data.state === 'waiting')).toEqual([]);
      await turn.stop();
    },
  );

  test('an answer that always breaks off comes to rest, with no other turn to compare it with', async () => {
    const item = { type: 'message', role: 'assistant', id: 'half', content: [] };
    const turn = await rig.story([streamEvent('response.output_item.added', { item }), cutStream()]).send();
    const { reason, runs } = await turn.wait();
    expect([reason, runs.length]).toEqual(['retries_exhausted', 4]);
    await turn.stop();
  });
});

test('a dead login with three turns queued: one notice, no stream of failed calls, and all run after a new login', async () => {
  let token = '';
  const stories = [1, 2, 3].map(() =>
    rig.story(({ authorization }) => (authorization === `Bearer ${token}` ? say('Done') : httpError(401))),
  );
  const first = await stories[0].send();
  expect(await first.wait()).toMatchObject({
    state: 'held',
    reason: 'login',
    next: expect.stringContaining('codex login'),
  });
  const failedCalls = rig.model.requests.length;
  const turns = [first, await stories[1].send(), await stories[2].send()];
  for (const turn of turns) await reaches(turn, 'held', 'login');
  const probes = new Set();
  await until(async () => probes.add((await first.show()).nextCheckAt).size > 3);
  expect(rig.model.requests).toHaveLength(failedCalls);
  const notices = (await Promise.all(turns.map((turn) => turn.journal())))
    .flat()
    .filter(({ type, data }) => type === 'notice' && !data.repeat);
  expect(notices).toHaveLength(1);

  token = logIn(rig.host.codexHome);
  const views = await Promise.all(turns.map((turn) => turn.result()));
  expect(views.map(runsOf)).toEqual([['first:login', 'continue:completed'], ['first:completed'], ['first:completed']]);
});

test('a deleted rollout file holds the turn, and a resume gives the request to a new thread with a note', async () => {
  const steered = async () => (await turn.steer('Steer'), run('echo once >> effects; sleep 1'));
  const story = rig.story(steered, hang(), say('Done'));
  const turn = await story.send();
  const { threadId } = await story.request(2);
  rmSync(story.rolloutFile);
  await rig.host.kill('codex');
  await reaches(turn, 'held', 'thread_lost');
  expect(story.requests).toHaveLength(2);

  await rig.arm('reserved', 'host');
  await turn.resume();
  await rig.host.exited().then(() => rig.host.up());
  expect((await turn.result()).answer).toBe('Done');
  expect(story.requests[2].threadId).not.toBe(threadId);
  expect(story.requests[2].texts).toEqual([
    'Do the work',
    'Steer',
    expect.stringContaining('thread that has been lost'),
  ]);
});

test('a rollout file that comes back lifts the hold by itself', async () => {
  const story = rig.story(say('Done'));
  await (await story.send('One')).result();
  renameSync(story.rolloutFile, `${rig.host.dir}/aside`);
  const turn = await story.send('Two');
  await reaches(turn, 'held', 'thread_lost');
  renameSync(`${rig.host.dir}/aside`, story.rolloutFile);
  await turn.result();
  expect(story.requests.map(({ texts }) => texts)).toEqual([['One'], ['One', 'Two']]);
});

test('a thread that Codex keeps failing to open is a visible hold, which a stop ends and a resume lifts', async () => {
  rig.host.configure({ timings: { retry: '1h', recheck: '1h' } });
  const stories = [rig.story(hang(), say('Done')), rig.story(hang(), say('Done'))];
  const [stopped, cured] = [await stories[0].send(), await stories[1].send()];
  await Promise.all(stories.map((story) => story.request(1)));
  configureCodex(rig.host, 'mcp_servers.broken = { command = "false", required = true }');
  await rig.host.kill('codex');
  for (const turn of [stopped, cured]) expect((await reaches(turn, 'held', 'host_error')).detail).toContain('broken');
  expect((await stopped.stop()).state).toBe('stopped');
  expect((await cured.journal()).flatMap(({ type, data }) => (type === 'state' ? data.state : []))).toEqual([
    'running',
    'held',
  ]);
  configureCodex(rig.host);
  rig.host.configure({ timings: QUICK });
  await cured.resume();
  expect(runsOf(await cured.result())).toEqual(['first:crashed', 'continue:completed']);
});

test('a thread that is open in another Codex is waited for', async () => {
  const story = rig.story(say('Done'));
  await (await story.send('One')).result();
  await until(() => /task_complete[^]*thread_settings_applied/.test(story.rollout()));
  await rig.host.kill('codex');
  const other = await startBareCodex(rig.host.env);
  let turn;
  try {
    await other.call('thread/resume', { threadId: story.requests[0].threadId });
    turn = await story.send('Two');
    await reaches(turn, 'waiting', 'thread_busy');
  } finally {
    await other.kill();
  }
  await turn.result();
  expect(story.requests.map(({ texts }) => texts)).toEqual([['One'], ['One', 'Two']]);
});

describe('with a short limit on silence', () => {
  const STALL_MS = 2400;
  beforeAll(async () => {
    rig.host.configure({ timings: { ...QUICK, stall: `${STALL_MS}ms` } });
    await rig.restart();
  });

  test('silence is interrupted and continued, and steady work or a long command is left alone', async () => {
    const silent = rig.story(run('echo once >> effects'), hang(), say('Done'));
    async function* steadily() {
      for (let n = 0; n < 45; n++) yield await sleep(STALL_MS / 15, '.');
    }
    const steady = rig.story(say('.'.repeat(45), { deltas: steadily() }));
    const patient = rig.story(run(`sleep ${(3 * STALL_MS) / 1000}`, { yieldMs: 30_000 }), say('Done'));
    const views = await Promise.all([silent, steady, patient].map(async (story) => (await story.send()).result()));
    expect(views.map(runsOf)).toEqual([
      ['first:stalled', 'continue:completed'],
      ['first:completed'],
      ['first:completed'],
    ]);
    expect(silent.lines('effects')).toEqual(['once']);
  });

  test('a Codex that does not even take the interrupt is replaced, and the turn is recovered', async () => {
    const story = rig.story(run('echo once >> effects'), hang(), say('Done'));
    const { pid } = (await rig.turnkeep.status()).codex;
    story.responses[1] = () => (process.kill(pid!, 'SIGSTOP'), hang());
    expect((await (await story.send()).result()).answer).toBe('Done');
    expect((await rig.turnkeep.status()).codex.pid).not.toBe(pid);
    expect([story.lines('effects'), story.requests.length]).toEqual([['once'], 3]);
  });
});
