import { realpathSync } from 'node:fs';
import { hang, say } from '../../../testkit';
import { QUICK, Rig } from '../../support/rig';
import { latch, until } from '../../support/until';
import { turnkeep } from '../../support/command';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

const schedule = async (name: string) => (await rig.turnkeep.schedules.list()).find((each) => each.name === name)!;

test('a schedule keeps its time zone and its folder, and can be listed and removed', async () => {
  const text = '  Triage "the" issues\n';
  const story = rig.story(say('Triaged'));
  const added = await turnkeep(rig.host, [
    ...['schedule', 'add', 'triage', text, '--cron', '30 7 * * *', '--time-zone', 'Asia/Kathmandu'],
    ...['-c', story.name, '--cd', story.workspace, '--json'],
  ]);
  expect(JSON.parse(added.stdout)).toMatchObject({ text, nextAt: expect.stringContaining('T01:45:00') });
  expect((await turnkeep(rig.host, ['schedule', 'ls'])).stdout).toMatch(/triage +30 7 \* \* \* +Asia\/Kathmandu/);

  const { client, taskQueue } = await rig.temporal();
  await client.schedule.getHandle(`${taskQueue}/triage`).trigger();
  expect((await story.request(1)).lastText).toBe(text);
  const [{ turn, workspace }] = await rig.turnkeep.list({ conversation: story.name });
  expect(workspace).toBe(realpathSync(story.workspace));
  expect(turn).toMatch(new RegExp(`^${story.name}/triage-\\d{8}T\\d{6}Z$`));
  const [admitted] = await rig.turnkeep.turn(turn).journal();
  const { workflowId } = admitted.data as { workflowId: string };
  expect(workflowId).toMatch(/\/triage-\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
  expect(await client.workflow.getHandle(workflowId).result()).toMatchObject({ turn, answer: 'Triaged' });

  expect(await turnkeep(rig.host, ['schedule', 'rm', 'triage'])).toMatchObject({ code: 0 });
  expect(await rig.turnkeep.schedules.list()).toEqual([]);
  await expect(rig.turnkeep.schedules.remove('triage')).rejects.toThrow('There is no schedule triage');
});

test('a schedule says where it works, and why it can start no turn once its agent has left the config', async () => {
  const workspace = rig.host.workspace('orphan');
  rig.host.configure({ timings: QUICK, agents: { passing: {} } });
  const added = await turnkeep(rig.host, [
    ...['schedule', 'add', 'orphan', 'Work', '--cron', '0 0 29 2 *'],
    ...['--agent', 'passing', '--cd', workspace],
  ]);
  expect(added.stdout).toContain(`It works in ${workspace},`);
  expect(await schedule('orphan')).toMatchObject({ workspace, problem: null });

  rig.host.configure({ timings: QUICK });
  expect((await turnkeep(rig.host, ['schedule', 'ls'])).stderr).toMatch(/^orphan cannot start a turn.*"passing"/);
  await rig.turnkeep.schedules.remove('orphan');
});

test('adding a schedule again changes nothing, and another under its name is refused', async () => {
  const options = { cron: '0 0 29 2 *', text: 'Leap' };
  const first = await rig.turnkeep.schedules.add('leap', options);
  expect(await rig.turnkeep.schedules.add('leap', options)).toEqual(first);
  await expect(rig.turnkeep.schedules.add('leap', { ...options, text: 'Jump' })).rejects.toThrow('another text');
  await expect(
    rig.turnkeep.schedules.add('leap', { ...options, workspace: rig.host.workspace('other') }),
  ).rejects.toThrow('already works in');
  expect(await rig.turnkeep.schedules.remove('leap')).toEqual(first);
});

test.each([
  [{ cron: 'every morning' }, /not a cron line/],
  [{ cron: '0 0 7 * * *' }, /not a cron line/],
  [{ cron: '0 7 1 * MON' }, /both a day and a weekday/],
  [{ cron: '@reboot' }, /not a cron line/],
  [{ timeZone: 'europe/berlin' }, /time zone europe\/berlin/],
  [{ cron: '61 7 * * *' }, /Minute/i],
  [{ cron: '0 7 30 2 *' }, /never comes/],
  [{ timeZone: 'Mars/Olympus' }, /not a time zone/],
  [{ agent: 'nobody' }, /no agent "nobody"/],
  [{ workspace: '/no/such/folder' }, /\/no\/such\/folder/],
  [{ text: ' ' }, /blank|empty/],
])('%j is refused, and leaves no schedule and no conversation', async (wrong, words) => {
  const adding = rig.turnkeep.schedules.add('wrong', { cron: '0 7 * * *', text: 'Work', ...wrong });
  await expect(adding).rejects.toMatchObject({ code: 'invalid', message: expect.stringMatching(words) });
  expect(await schedule('wrong')).toBeUndefined();
  expect(rig.journal((db) => db.prepare("SELECT * FROM conversations WHERE name = 'wrong'").all())).toEqual([]);
});

test('times are skipped while a turn is open', async () => {
  const story = rig.story(hang());
  await rig.turnkeep.schedules.add('often', {
    cron: '@every 1s',
    text: 'Look',
    conversation: story.name,
    workspace: story.workspace,
  });
  await story.request(1);
  await until(async () => (await schedule('often')).skipped >= 2);
  await rig.turnkeep.schedules.remove('often');
  expect(await rig.turnkeep.stopAll()).toMatchObject([{ conversation: story.name }]);
  expect(await rig.turnkeep.list({ conversation: story.name })).toHaveLength(1);
});

test('one turn catches up for all the times that a downtime missed', async () => {
  const { open, opened } = latch();
  const story = rig.story(() => opened.then(() => say('Done')));
  await rig.turnkeep.schedules.add('missed', {
    cron: '0 0 29 2 *',
    text: 'Look',
    conversation: story.name,
    workspace: story.workspace,
  });
  const { client, taskQueue } = await rig.temporal();
  const handle = client.schedule.getHandle(`${taskQueue}/missed`);
  // No cron line can say "three times, a moment from now".
  const began = Date.now();
  expect((await handle.describe()).policies.catchupWindow).toBe(365 * 86_400_000);
  // The slower the machine, the further off the first time.
  const first = Math.ceil((Date.now() + 1500 + 20 * (Date.now() - began)) / 1000) * 1000;
  const spec = { intervals: [{ every: 1000 }], startAt: new Date(first), endAt: new Date(first + 2000) };
  await handle.update((schedule) => ({ ...schedule, spec }));
  const due = await until(async () => {
    const { spec, info } = await handle.describe();
    return spec.endAt && info.numActionsTaken + info.numActionsSkippedOverlap + info.nextActionTimes.length;
  });
  await rig.host.kill('host', 'temporal');
  await until(() => Date.now() > first + 2000);
  await rig.host.up();

  await story.request(1);
  await until(async () => (await schedule('missed')).skipped === due - 1);
  expect(await schedule('missed')).toMatchObject({ started: 1, nextAt: null });
  open();
  const [{ turn }, ...others] = await rig.turnkeep.list({ conversation: story.name });
  expect(await rig.turnkeep.turn(turn).result()).toMatchObject({ state: 'completed' });
  expect(others).toEqual([]);
});
