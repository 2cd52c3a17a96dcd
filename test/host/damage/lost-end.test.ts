/** Codex says that a run completed, and its rollout file is cut at one place or another. */
import { writeFileSync } from 'node:fs';
import { hasLostItsEnd } from '../../../activities/codex/result/lost-end';
import { readLoggedTurn } from '../../../activities/codex/rollout/logged-turn';
import { readRollout } from '../../../activities/codex/rollout/rollout';
import { run, say } from '../../../testkit';
import { Rig } from '../../support/rig';
import { until } from '../../support/until';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

/** For each start of the file that ends with a whole line: the answer that is believed, or `lost`. */
async function verdictsOn(last) {
  const story = rig.story([say('I will look'), run('true')], last);
  await (await story.send()).result();
  await until(() => story.rollout().includes('task_complete'));
  const lines = story.rollout().split(/(?<=\n)/);
  const [id] = (await readRollout(story.rolloutFile, 0)).nativeTurns;
  const copy = { rollout: `${story.rolloutFile}.cut`, offset: 0 };
  const verdicts = new Set();
  for (let count = 0; count <= lines.length; count++) {
    writeFileSync(copy.rollout, lines.slice(0, count).join(''));
    const { items, isCompleted } = await readLoggedTurn(copy, id);
    const isLost = await hasLostItsEnd(copy, { id, items }, await readRollout(copy.rollout, 0));
    verdicts.add(`${isCompleted ? 'whole' : 'cut'}: ${isLost ? 'lost' : items.at(-1).text}`);
  }
  return [...verdicts];
}

test.each([
  [undefined, ['cut: lost', 'whole: Done']],
  ['final_answer', ['cut: lost', 'cut: Done', 'whole: Done']],
  ['partial_answer', ['cut: lost', 'whole: Done']],
] as const)('no cut makes a remark the answer, where the last message is marked %s', async (phase, verdicts) =>
  expect(await verdictsOn(say('Done', { phase }))).toEqual(verdicts),
);
