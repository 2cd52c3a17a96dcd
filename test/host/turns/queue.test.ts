import { RawValue } from '@temporalio/common';
import type { TurnView } from '../../../contract/turn';
import { run, say } from '../../../testkit';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { maxRunningTurns: 2 } })));
afterAll(() => rig.close());

/** A story whose first request is answered only once the test says so. */
function busyStory() {
  const { open, opened } = latch();
  const story = rig.story(
    () => opened.then(() => say('First')),
    ({ lastText }) => say(`Re: ${lastText}`),
  );
  return { story, open };
}

test('ten messages sent while busy run once each, in order, on one thread', async () => {
  const { story, open } = busyStory();
  const first = await story.send('0');
  await story.request(1);
  const turns = [];
  for (let n = 1; n <= 10; n++) turns.push(await story.send(String(n)));
  expect(turns[0].receipt.view).toMatchObject({ state: 'queued', reason: 'conversation', blockedBy: first.name });
  open();

  expect((await turns[9].result()).answer).toBe('Re: 10');
  const sent = Array.from({ length: 11 }, (_, n) => String(n));
  expect(story.requests.map(({ lastText }) => lastText)).toEqual(sent);
  expect(story.requests[10].texts).toEqual(sent);
  expect(new Set(story.requests.map(({ threadId }) => threadId)).size).toBe(1);
});

test('a signal that arrives just as the queue empties runs once, or its sender is told that it came too late', async () => {
  const { handle } = await rig.temporal();
  const accepted = [];
  const story = rig.story(say('Done'));
  // Each round signals a little further on in the ending of the turn.
  for (const [round, moment] of ['request', 'run_ended', 'notice', 'run_ended', 'request'].entries()) {
    const turn = await story.send(`turn ${round}`);
    if (moment === 'request') await rig.model.waitForRequest(({ lastText }) => lastText === `turn ${round}`);
    else await until(async () => (await turn.journal()).some(({ type }) => type === moment));
    const text = `late ${round}`;
    await handle(turn.name)
      .signal('input', { text, id: `late-${round}` })
      .catch((error) => {
        expect(error.name).toBe('WorkflowNotFoundError');
        return story.send(text, { id: `late-${round}` });
      });
    await handle(turn.name).result();
    await rig.turnkeep.turn(`${story.name}/late-${round}`).result();
    accepted.push(`turn ${round}`, text);
  }
  expect(story.requests.map(({ lastText }) => lastText)).toEqual(accepted);
});

test('one turn writes in a workspace, and a read-only one runs beside it', async () => {
  const { story, open } = busyStory();
  const writer = await story.send();
  await story.request(1);
  const beside = (name, options = {}) =>
    rig.turnkeep.conversation(name).send(name, { workspace: story.workspace, ...options });
  const second = await beside('second-writer');
  const reader = await beside('reader', { readOnly: true });

  expect((await reader.result()).answer).toBe('Re: reader');
  expect(await second.show()).toMatchObject({ state: 'queued', reason: 'workspace', blockedBy: writer.name, runs: [] });
  open();
  expect((await second.result()).answer).toBe('Re: second-writer');
});

test('no more than maxRunningTurns run, and raising it lets the next one go', async () => {
  const [a, b, c] = [busyStory(), busyStory(), busyStory()];
  const turns = [await a.story.send(), await b.story.send(), await c.story.send()];
  await Promise.all([a.story.request(1), b.story.request(1)]);
  expect(await turns[2].show()).toMatchObject({ state: 'queued', reason: 'capacity', runs: [] });

  rig.host.configure({ timings: QUICK, maxRunningTurns: 3 });
  await c.story.request(1);
  for (const { open } of [a, b, c]) open();
  for (const turn of turns) expect((await turn.result()).state).toBe('completed');
});

test('a steer reaches the running turn once, however often it is sent', async () => {
  const story = rig.story(
    run('touch began; while [ ! -e go ]; do sleep 0.05; done', { yieldMs: 30_000 }),
    say('Steered'),
  );
  const turn = await story.send('Begin');
  await story.made('began');
  await turn.steer('  And this\r\n', { id: 'a' });
  await turn.steer('  And this\r\n', { id: 'a' });
  await until(async () => (await turn.journal()).some(({ type }) => type === 'steer_offered'));
  story.touch('go');

  await turn.result();
  const last = await (await story.send('Next')).result();
  expect(story.requests.at(-1)!.texts).toEqual(['Begin', '  And this\r\n', 'Next']);
  expect(last.state).toBe('completed');
});

test('a steer that Codex lost in a crash becomes the next turn, ahead of what was queued', async () => {
  const story = rig.story(run('touch began; sleep 60', { yieldMs: 30_000 }), say('Done'));
  const turn = await story.send('Begin');
  await story.made('began');
  const queued = await story.send('Queued');
  // A Codex that runs may take the steer in the moment before it is killed.
  process.kill((await rig.turnkeep.status()).codex.pid!, 'SIGSTOP');
  await turn.steer('Steer', { id: 'steer' });
  await until(async () => (await turn.journal()).some(({ type }) => type === 'steer_offered'));
  await rig.host.kill('codex');
  await reaches(turn, 'held', 'unknown_effect');
  await turn.resume();

  await queued.result();
  expect(story.requests.at(-1)!.texts.filter((text) => !text.startsWith('[Turnkeep]'))).toEqual([
    'Begin',
    'Steer',
    'Queued',
  ]);
  expect(runsOf(await rig.turnkeep.turn(`${story.name}/steer`).show())).toEqual(['first:completed']);
});

test('a malformed start fails its workflow with the cause, and a malformed signal is recorded and ignored', async () => {
  const { client, taskQueue, handle } = await rig.temporal();
  const start = (id, input) =>
    client.workflow
      .execute('turn', { taskQueue, workflowId: `${taskQueue}/bad/${id}`, args: [input] })
      .catch((error) => error);
  const causeOf = (error) => (error.cause ? causeOf(error.cause) : error.message);
  expect(causeOf(await start('1', { text: 'Hi', workspace: '/' }))).toContain('workspace');
  expect(causeOf(await start('2', { text: ' ' }))).toContain('blank');
  expect(await rig.turnkeep.list({ conversation: 'bad' })).toEqual([]);

  const { story, open } = busyStory();
  const turn = await story.send();
  await story.request(1);
  await handle(turn.name).signal('input', { txt: 'Hi' });
  open();
  expect(await handle(turn.name).result()).toMatchObject({ state: 'completed', answer: 'First' });
  expect((await turn.journal()).filter(({ type }) => type === 'signal_ignored')).toHaveLength(1);
  expect(story.requests).toHaveLength(1);
});

test('Temporal can say what a turn waits for, and find it by state and reason', async () => {
  const { client, handle } = await rig.temporal();
  const { story, open } = busyStory();
  const first = await story.send();
  const second = await story.send('Then *this*');
  const query = `TurnkeepConversation = '${story.name}' AND TurnkeepState = 'queued' AND TurnkeepReason = 'conversation'`;
  await until(async () => (await client.workflow.count(query)).count === 1);

  expect(await handle(second.name).query('status')).toMatchObject({ state: 'queued', blockedBy: first.name });
  expect(await (await handle(second.name).describe()).staticSummary()).toBe('Then \\*this\\*');
  const metadata: { currentDetails: string } = await handle(second.name).query('__temporal_workflow_metadata');
  expect(metadata.currentDetails).toContain(encodeURIComponent(first.name));
  open();
  await second.result();
});

test('an answer over 64 KiB travels through Temporal as a blob, and reaches the SDK whole', async () => {
  const answer = 'ü'.repeat(40_000);
  const turn = await rig.story(say(answer)).send();
  expect((await turn.result()).answer).toBe(answer);
  const carried = await (await rig.temporal()).handle(turn.name).result();
  expect(carried.answer).toEqual({ blob: expect.stringMatching(/^[0-9a-f]{64}$/), bytes: 80_000 });
});

test('a start or a signal that is not JSON is refused like any other malformed one', async () => {
  const { client, taskQueue, handle } = await rig.temporal();
  const notJson = new RawValue(null, {
    toPayload: () => ({ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"text": NaN}') }),
    fromPayload: () => null as never,
  });
  const starting = client.workflow.execute('turn', { taskQueue, workflowId: `${taskQueue}/bad/3`, args: [notJson] });
  await expect(starting).rejects.toMatchObject({ cause: { message: expect.stringContaining('JSON') } });

  const { story, open } = busyStory();
  const turn = await story.send();
  await story.request(1);
  await handle(turn.name).signal('input', notJson);
  open();
  expect((await handle(turn.name).result()).state).toBe('completed');
  expect((await turn.journal()).filter(({ type }) => type === 'signal_ignored')).toHaveLength(1);
});

test('the status query follows the live run and the turn ahead', async () => {
  const { story, open } = busyStory();
  const [first, second, third] = [await story.send(), await story.send(), await story.send()];
  const status = async (turn) => (await rig.workflowOf(turn)).query<TurnView>('status');
  await until(async () => (await status(first)).runs.length === 1 && (await status(third)).blockedBy === second.name);
  await second.stop();
  await until(async () => (await status(third)).blockedBy === first.name);
  open();
  expect((await third.result()).state).toBe('completed');
});

test('a long answer with many steps after it stays within what Temporal takes at once', async () => {
  const handoffs = Array(32).fill({
    to: 'nobody',
    brief: { purpose: 'P', context: 'c'.repeat(3000), acceptance: ['A'] },
  });
  const turn = await rig
    .story(say(`${'a'.repeat(60_000)}\n<turnkeep>${JSON.stringify({ handoffs })}</turnkeep>`))
    .send();
  await turn.result();
  const result = await (await rig.temporal()).handle(turn.name).result();
  expect(result.handoffs.map(({ state }) => state)).toEqual(Array(32).fill('blocked'));
});
