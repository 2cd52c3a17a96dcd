/** Codex keeps a thread loaded as it is once a turn has failed there, where it would load any other again. */
import { statSync, truncateSync } from 'node:fs';
import { httpError, run, say, usageLimit } from '../../../testkit';
import { QUICK, reaches, Rig } from '../../support/rig';
import { until } from '../../support/until';
import { archive, asUser } from './as-user';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

const REFUSAL = httpError(400, { error: { code: 'invalid_prompt', message: 'No' } });

test.each([
  ['is still loaded', () => undefined],
  ['has been archived', (story) => rig.host.kill('codex').then(() => asUser(rig.host, story, archive))],
])('the model has a request once, which the log lost of a thread that %s', async (_, meanwhile) => {
  // As on a disk that filled up, a torn line is all that is left of the run's start.
  const tearAndRefuse = async () => {
    await until(() => story.rollout().split('"UserMessage"').length === 3);
    truncateSync(story.rolloutFile, size + 10);
    return usageLimit({ resetsAt: Math.floor(Date.now() / 1000) + 86_400 });
  };
  const story = rig.story(say('Hello'), tearAndRefuse, say('Done'));
  await (await story.send('First')).result();
  await until(() => story.rollout().includes('task_complete'));
  const { size } = statSync(story.rolloutFile);
  rig.model.quota = { allowed: false };
  const turn = await story.send('Second');
  await reaches(turn, 'waiting', 'quota');
  await meanwhile(story);
  rig.model.quota = { allowed: true };
  await turn.resume();
  await turn.result();
  expect(story.requests.at(-1).texts.filter((text) => !text.startsWith('[Turnkeep]'))).toEqual(['First', 'Second']);
});

test('a change of the config applies to the turn after a failed one', async () => {
  const paint = (colour) => rig.host.configure({ timings: QUICK, agents: { default: { env: { COLOUR: colour } } } });
  const story = rig.story(REFUSAL, run('echo $COLOUR > colour'), say('Done'));
  paint('red');
  await reaches(await story.send('First'), 'failed');
  paint('blue');
  await (await story.send('Second')).result();
  expect([story.lines('colour'), story.requests[1].texts]).toEqual([['blue'], ['First', 'Second']]);
});

test('open hands over a thread whose turn failed', async () => {
  const story = rig.story(REFUSAL);
  await reaches(await story.send(), 'failed');
  const { thread } = await rig.turnkeep.conversation(story.name).open();
  const resumed = await asUser(rig.host, story, (codex, threadId) => codex.call('thread/resume', { threadId }));
  expect(resumed.thread).toMatchObject({ id: thread, name: story.name });
});

test.each([
  ['whose Codex has died', () => undefined],
  ['that was left archived', (story) => asUser(rig.host, story, archive)],
])('open hands over a thread %s', async (_, meanwhile) => {
  const story = rig.story(say('Done'));
  await (await story.send()).result();
  await rig.host.kill('codex');
  await meanwhile(story);
  const { thread } = await rig.turnkeep.conversation(story.name).open();
  const resumed = await asUser(rig.host, story, (codex, threadId) => codex.call('thread/resume', { threadId }));
  expect(resumed.thread).toMatchObject({ id: thread, name: story.name });
});

test('open names a thread that another Codex has', async () => {
  const story = rig.story(say('Done'));
  await (await story.send()).result();
  const open = () => rig.turnkeep.conversation(story.name).open();
  const opened = await open();
  const again = await asUser(rig.host, story, (codex, threadId) =>
    codex.call('thread/resume', { threadId }).then(open),
  );
  expect(again).toEqual(opened);
});

test('a turn that is sent while open is at work on the thread runs with no obstacle', async () => {
  const story = rig.story(say('Done'));
  await (await story.send()).result();
  for (let round = 0; round < 3; round++) {
    await rig.host.kill('codex');
    const opening = rig.turnkeep.conversation(story.name).open();
    // If the turn gets there first, the refusal is right.
    const [turn] = await Promise.all([story.send(), opening.catch((error) => expect(error.code).toBe('conflict'))]);
    expect((await turn.result()).state).toBe('completed');
    const states = (await turn.journal()).filter(({ type }) => type === 'state').map(({ data }) => data.state);
    expect(states.filter((state) => state === 'waiting' || state === 'held')).toEqual([]);
    expect(states).toContain('running');
  }
});
