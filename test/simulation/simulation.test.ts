/**
 * The real workflow, activities, journal and waker, against models of Temporal, Codex, the provider and a chat.
 * For a longer run: SIM_SEED=1000 SIM_COUNT=2000 npx jest test/simulation
 */
import { RUN_KINDS, STATES } from '../../contract/states';
import { PLOTS } from './plots';
import { World } from './world';

jest.mock('@temporalio/workflow', () => jest.requireActual('./temporal'));
jest.mock('@temporalio/activity', () => jest.requireActual('./activity'));

const USUAL_COUNT = 3 * PLOTS.length;
const firstSeed = Number(process.env.SIM_SEED ?? 0);
const count = Number(process.env.SIM_COUNT ?? USUAL_COUNT);

const each = (prefix: string, names: string) => names.split(' ').map((name) => `${prefix}${name}`);
const PATHS = [
  ...STATES,
  ...RUN_KINDS.map((kind) => `run ${kind}`),
  ...each('queued: ', 'conversation workspace capacity dependency'),
  ...each('waiting: ', 'quota provider thread_busy source disk host check'),
  ...each('held: ', 'login approval images_unsupported unknown_effect unsettled_effect'),
  ...each('held: ', 'retries_exhausted usage_limit thread_lost question host_error'),
  ...each('held: ', 'check_failing check_broken setup_failed limit dependency'),
  ...each('check ', 'exited killed timed_out stopped'),
  ...each('', 'snapshot published'),
  ...each('withdrawn: ', 'edited deleted forbidden'),
  ...each('failed: ', 'refused images_unsupported images_expired images_changed'),
  ...each('outcome ', 'usage_limit login provider too_large crashed stalled not_found stopped'),
  ...each('outcome ', 'question context_overflow'),
  ...each('not ', 'onRecord endedNormally sameProse sameBriefs'),
  ...each('says ', 'request_again nothing effect_unknown answered'),
  ...each('', 'images_rejoined handoff_sent handoff_blocked handoff_repaired original_kept quota_recorded delivered'),
  'new account before any reading',
  'failure while the provider is up',
  'lost request given again',
  'crash with a call open',
  'crash with calls ended',
];

describe(`${count} stories from seed ${firstSeed}`, () => {
  const reached = new Set<string>();

  test.each(Array.from({ length: count }, (_, n) => firstSeed + n))('the promises hold in story %i', async (seed) => {
    const world = new World(seed);
    await world.play();
    for (const path of world.reached) reached.add(path);
  });

  // A few stories, played again to look into a failure, cannot reach everything.
  if (count >= USUAL_COUNT)
    test('together they reach every path', () => expect(PATHS.filter((path) => !reached.has(path))).toEqual([]));
});

test('a seed always tells the same story', async () => {
  const [one, other] = [new World(firstSeed), new World(firstSeed)];
  await one.play();
  await other.play();
  expect(other.log).toEqual(one.log);
});
