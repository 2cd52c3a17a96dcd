/** What a person sees and does in the Temporal UI. */
import { randomUUID } from 'node:crypto';
import { run, say, usageLimit } from '../../../testkit';
import { reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

async function eventsOf(turn: string) {
  const { handle } = await rig.temporal();
  return (await handle(turn).fetchHistory()).events!;
}

async function rowsOf(turn: string) {
  return (await eventsOf(turn))
    .filter(
      (event) =>
        event.activityTaskScheduledEventAttributes ??
        event.timerStartedEventAttributes ??
        event.markerRecordedEventAttributes?.markerName === 'core_local_activity',
    )
    .map(({ userMetadata }) => JSON.parse(Buffer.from(userMetadata?.summary?.data ?? 'null').toString()));
}

async function found(query: string) {
  const { client } = await rig.temporal();
  const ids = [];
  for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
  return ids;
}

/** As the UI's Reset does, to the end of the first workflow task. */
async function reset(turn: string) {
  const { client, taskQueue } = await rig.temporal();
  const firstTask = (await eventsOf(turn)).find((event) => event.workflowTaskCompletedEventAttributes)!;
  const { runId } = await client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId: `${taskQueue}/${turn}` },
    workflowTaskFinishEventId: firstTask.eventId,
    requestId: randomUUID(),
  });
  return client.workflow.getHandle(`${taskQueue}/${turn}`, runId);
}

test('a search finds a failed check until it passes, and each row of the timeline says what it is', async () => {
  const { taskQueue, handle } = await rig.temporal();
  const story = rig.story(say('All tests pass'));
  const turn = await story.send('Work', { until: 'test -e fixed', maxRounds: 1 });
  await reaches(turn, 'held', 'check_failing');
  await until(async () => (await found(`TurnkeepCheck = 'failed'`)).includes(`${taskQueue}/${turn.name}`));
  story.touch('fixed');
  await turn.resume();
  await handle(turn.name).result();
  await until(async () => (await found(`TurnkeepCheck = 'passed'`)).includes(`${taskQueue}/${turn.name}`));
  expect(await found(`TurnkeepCheck = 'failed'`)).toEqual([]);

  const summaries = await rowsOf(turn.name);
  expect(summaries).not.toContain(null);
  expect([...new Set(summaries)].filter((each) => /request|check|End/.test(each))).toEqual([
    'Take the request',
    'Codex works on the request (first-1)',
    'Run the check',
    'Codex fixes what the check found (fix-1)',
    'Mark as held: check_failing',
    'held: check_failing',
    'The check passed: let the answer out',
    'End as completed',
  ]);
});

test('a queued turn takes its place as it wakes, with no row in between', async () => {
  const { open, opened } = latch();
  const story = rig.story(() => opened.then(() => say('Done')));
  await story.send('First');
  const second = await story.send('Second');
  const { name } = second;
  const workflow = await rig.workflowOf(second);
  await until(async () => (await rowsOf(name)).includes('queued: conversation'));
  open();
  await workflow.result();
  const rows = await rowsOf(name);
  expect(rows[rows.lastIndexOf('queued: conversation') + 1]).toBe('Take the workspace and a place to run, if free');
  // The timeline shows a local activity's name in the place of its summary.
  const names = (await eventsOf(name)).flatMap(({ markerRecordedEventAttributes: marker }) =>
    marker?.markerName === 'core_local_activity'
      ? JSON.parse(Buffer.from(marker.details.data.payloads[0].data).toString()).activity_type
      : [],
  );
  expect(names).toEqual(expect.arrayContaining(['record the status', 'take a place to run']));
});

test('a reset runs nothing again, in the middle of a run or after the end', async () => {
  const story = rig.story(
    run('echo once >> effects; until [ -e go ]; do sleep 0.05; done', { yieldMs: 30_000 }),
    say('Done'),
  );
  const turn = await story.send('Work', { until: 'echo once >> checks' });
  await story.made('effects');
  const running = await reset(turn.name);
  story.touch('go');
  expect(await running.result()).toMatchObject({ state: 'completed', answer: 'Done' });
  expect(await (await reset(turn.name)).result()).toMatchObject({ state: 'completed', answer: 'Done' });
  expect(runsOf(await turn.show())).toEqual(['first:completed']);
  expect([story.requests.length, story.lines('effects'), story.lines('checks')]).toEqual([2, ['once'], ['once']]);
});

test('each round of a wait for quota has a reading, a status and a timer, and no other row', async () => {
  const story = rig.story(() => {
    rig.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt: Math.floor(Date.now() / 1000) + 9999 } };
    return usageLimit();
  });
  const turn = await story.send();
  await rig.workflowOf(turn);
  const round = ['Read the quota, with no model call', 'Mark as waiting: quota', 'waiting: quota'];
  const rows = await until(async () => {
    const all = await rowsOf(turn.name);
    return all.filter((row) => row === round[2]).length >= 4 && all.slice(0, all.lastIndexOf(round[2]) + 1);
  });
  await turn.stop();
  rig.model.quota = { allowed: true };
  expect(rows.slice(-6)).toEqual([...round, ...round]);
});
