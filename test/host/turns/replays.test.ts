import { usageLimit } from '../../../testkit';
import { reaches, Rig } from '../../support/rig';
import { until } from '../../support/until';

let rig: Rig;
// With the default timings, no turn wakes by itself.
beforeAll(async () => (rig = await Rig.start({ config: { timings: {} } })));
afterAll(() => rig.close());

const timeOf = ({ eventTime }) => Number(eventTime.seconds) * 1000 + eventTime.nanos / 1e6;

test('a restart replays the waiting turns a few at a time, so that they do not time out together', async () => {
  const resetsAt = Math.floor(Date.now() / 1000) + 86_400;
  rig.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
  const { handle } = await rig.temporal();
  const workflows = [];
  for (let n = 0; n < 12; n++) {
    const turn = await rig.story(usageLimit({ resetsAt })).send();
    await reaches(turn, 'waiting', 'quota');
    workflows.push(handle(turn.name));
  }
  for (const workflow of workflows) {
    await until(async () => {
      await workflow.signal('wake');
      return (await workflow.describe()).historyLength > 60;
    });
  }

  await rig.host.kill('host');
  const killedAt = Date.now();
  await rig.host.up();
  const replayOf = async (workflow) => {
    const { events } = await workflow.fetchHistory();
    return events
      .filter((event) => event.workflowTaskCompletedEventAttributes)
      .map((end) => [events[Number(end.workflowTaskCompletedEventAttributes.startedEventId) - 1], end].map(timeOf))
      .find(([start]) => start > killedAt);
  };
  const replays = [];
  for (const workflow of workflows) replays.push(await until(() => replayOf(workflow)));

  const atOnce = replays.map(([moment]) => replays.filter(([start, end]) => start <= moment && moment < end).length);
  expect(Math.max(...atOnce)).toBeLessThanOrEqual(6);
});
