import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { packageFile } from '../../contract/home';
import { STATES } from '../../contract/states';
import { WORKFLOW_BUNDLE } from '../../worker/temporal/worker';
import { pathsOf, readHistory, RELEASED } from './histories';

/** Those of the first release. A later one saves a history for each that it adds. */
const RUN_KINDS = ['first', 'continue', 'inspect', 'remainder', 'repair'];
const PAUSES = [
  ...['conversation', 'workspace', 'capacity', 'quota', 'provider', 'thread_busy', 'source', 'login', 'approval'],
  ...['images_unsupported', 'unknown_effect', 'unsettled_effect', 'retries_exhausted', 'usage_limit', 'thread_lost'],
];

beforeAll(() =>
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { forward: {} } } }),
);

async function failuresOf(saved) {
  const failures = [];
  const options = { workflowBundle: { codePath: packageFile(WORKFLOW_BUNDLE) } };
  for await (const { workflowId, error } of Worker.runReplayHistories(options, saved))
    if (error) failures.push([workflowId, error.name]);
  return failures;
}

describe.each(readdirSync(RELEASED))('the histories saved by %s', (release) => {
  const folder = join(RELEASED, release, 'histories');
  const saved = readdirSync(folder).map((file) => readHistory(join(folder, file)));

  test('cover each state, wait, hold and kind of run', () => {
    const paths = saved.flatMap(({ history }) => [...pathsOf(history)]);
    const wanted = [...STATES, ...PAUSES, ...RUN_KINDS.map((kind) => `run-${kind}`), 'continue-as-new', 'cancel'];
    expect(wanted.filter((path) => !paths.includes(path))).toEqual([]);
  });

  test("replay on today's workflow", async () => {
    const distinct = new Map(saved.map((each) => [JSON.stringify(each.history.events[0]), each]));
    expect(await failuresOf(distinct.values())).toEqual([]);
  });

  test('do not replay once altered', async () => {
    const altered = readHistory(join(folder, 'run-first.json.gz'));
    const scheduled = altered.history.events.find((event) => event.activityTaskScheduledEventAttributes);
    scheduled.activityTaskScheduledEventAttributes.activityType.name = 'halt';
    expect(await failuresOf([altered])).toEqual([[altered.workflowId, 'DeterminismViolationError']]);
  });
});

const EARLIER_RULES = packageFile('test/upgrade/earlier-rules');

test.each(readdirSync(EARLIER_RULES))(
  '%s, which a release decided by a rule that has changed, replays',
  async (file) => {
    expect(await failuresOf([readHistory(join(EARLIER_RULES, file))])).toEqual([]);
  },
);
