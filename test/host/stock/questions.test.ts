import { callTool, httpError, run, say } from '../../../testkit';
import { sleepFor } from '../../support/moves';
import { reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

const ask = (title) =>
  callTool('request_user_input_async', { questions: [{ title, options: ['Postgres', 'SQLite'] }] });
const tell = (message) => callTool('send_message_to_user_async', { message });
const sleep = (ms) => () => sleepFor(ms);
const report = (prose, block) => say(`${prose}\n<turnkeep>${JSON.stringify(block)}</turnkeep>`);

async function eventsOf(turn, type) {
  const events = [];
  for await (const event of turn.events()) if (event.type === type) events.push(event);
  return events;
}

test('a message in mid-run is an event at once, and no second answer', async () => {
  const { open, opened } = latch();
  const unfinished = { remaining: 'The rest', effectsSettled: true };
  const story = rig.story(tell('Half done.'), () => opened.then(() => report('Most', { unfinished })), say('All'));
  const turn = await story.send();
  for await (const event of turn.events()) if (event.type === 'message') break;
  open();
  expect(await turn.wait()).toMatchObject({ state: 'completed', replies: ['Most', 'All'], question: null });
  expect(await eventsOf(turn, 'message')).toMatchObject([{ text: 'Half done.', isQuestion: false }]);
});

test.each([
  ['resume', ask('Which database?')],
  ['steer', tell('Which database?')],
])('a run that sleeps on a question is held, with no model call, until a %s answers it', async (verb, question) => {
  const story = rig.story(run('echo once >> effects'), question, sleep(60_000), say('Done'));
  const turn = await story.send();
  expect(await turn.wait()).toMatchObject({
    state: 'held',
    reason: 'question',
    answer: null,
    question: expect.stringContaining('Which database?'),
  });
  await expect(turn.resume()).rejects.toThrow('answer');
  await rig.restart('codex');
  const probes = new Set();
  await until(async () => probes.add((await turn.show()).nextCheckAt).size > 2);
  expect(story.requests).toHaveLength(3);

  await turn[verb]('SQLite');
  const view = await turn.result();
  expect([view.answer, view.question, ...runsOf(view)]).toEqual(['Done', null, 'first:question', 'continue:completed']);
  expect(story.requests[3].texts).toEqual(['Do the work', expect.stringContaining('[Turnkeep]'), 'SQLite']);
  expect(await rig.turnkeep.list({ conversation: story.name })).toHaveLength(1);
  expect(story.lines('effects')).toEqual(['once']);
});

test('the options are part of the question, and short sleeps are caught too', async () => {
  const turn = await rig.story(ask('Which database?'), sleep(20)).send();
  expect((await turn.wait()).question).toMatch(/Which database\?[^]*Postgres[^]*SQLite/);
  await turn.stop();
});

test('a question stays open from one run to the next', async () => {
  const view = await (await rig.story(ask('Which database?'), httpError(429), sleep(20)).send()).wait();
  expect([view.question, ...runsOf(view)]).toEqual([
    expect.stringContaining('Which'),
    'first:provider',
    'continue:question',
  ]);
  await rig.turnkeep.turn(view.turn).stop();
});

test('a message with no question mark counts once the model does nothing but sleep', async () => {
  const turn = await rig.story(tell('Please name the database.'), sleep(20)).send();
  expect((await turn.wait()).question).toBe('Please name the database.');
  await turn.stop();
});

test('a question that was asked and slept on while the host was down is found', async () => {
  const story = rig.story(() => rig.host.kill('host').then(() => ask('Which database?')), sleep(600_000));
  const turn = await story.send();
  await until(() => story.requests.length === 2 && story.rollout().includes('"name":"sleep"'));
  await rig.host.up();
  expect((await reaches(turn, 'held', 'question')).question).toContain('Which database?');
  await turn.stop();
  expect(await eventsOf(turn, 'message')).toMatchObject([{ isQuestion: true }]);
});

test('a sleep after news, after more work, or after a question that a steer has answered, is left alone', async () => {
  const news = rig.story(tell('See https://example.com/?run=1 meanwhile.'), sleep(1500), say('Done'));
  const worked = rig.story(tell('Why did it fail? A stale lock.'), run('true'), sleep(1500), say('Done'));
  const steered = rig.story(
    ask('Which database?'),
    async () => (await (await sent).steer('SQLite'), run('true')),
    ({ lastText }) => (lastText === 'SQLite' ? ((steered.responses = [say('Done')]), sleep(1500)()) : run('sleep 0.1')),
  );
  const sent = steered.send();
  for (const turn of [await news.send(), await worked.send(), await sent])
    expect(runsOf(await turn.wait())).toEqual(['first:completed']);
});

test('an answer that only asks completes, and is listed first until the conversation goes on', async () => {
  const unfinished = { remaining: 'All of it', effectsSettled: true };
  const story = rig.story(report('I need to know more.', { question: 'Which one?', unfinished }), say('Done'));
  const view = await (await story.send()).result();
  expect(view).toMatchObject({ state: 'completed', replies: ['I need to know more.'], question: 'Which one?' });
  const later = await (await rig.story(say('Later')).send()).result();
  const firstTwo = async () => (await rig.turnkeep.list({ limit: 2 })).map(({ turn }) => turn);
  expect(await firstTwo()).toEqual([view.turn, later.turn]);
  const answer = await (await story.send('That one')).result();
  expect(await firstTwo()).toEqual([answer.turn, later.turn]);
  expect(await rig.turnkeep.turn(view.turn).show()).toMatchObject({ question: 'Which one?', next: null });
});

test('a part of the answer is kept: in the answer, or as a message when its run fails', async () => {
  const part = [say('First part.', { phase: 'partial_answer' }), run('true')];
  const last = say('Second part.', { phase: 'final_answer' });
  expect((await (await rig.story(part, last).send()).result()).replies).toEqual(['First part.\n\nSecond part.']);
  const turn = await rig.story(part, httpError(429), last).send();
  expect((await turn.result()).replies).toEqual(['Second part.']);
  expect(await eventsOf(turn, 'message')).toMatchObject([{ text: 'First part.' }]);
});

test.each([[[]], [[say(' \n')]]])('a turn that ends with no words says so (%#)', async (moves) => {
  const view = await (await rig.story(run('true'), moves).send()).result();
  expect(view).toMatchObject({ state: 'completed', answer: null, detail: expect.stringContaining('without a word') });
});
