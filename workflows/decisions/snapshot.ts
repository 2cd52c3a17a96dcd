import type { Facts } from '../../contract/facts';
import { needsSnapshot } from '../../contract/policy';
import type { Step } from '../../contract/steps';

/** After any of these, another turn or the user may write in the workspace. */
const LEAVES_THE_WORKSPACE: Step['do'][] = ['finish', 'release', 'refuse_images', 'hold', 'wait', 'queue'];

/**
 * Puts a snapshot ahead of a step that ends or pauses the turn's work. Facts from before there were snapshots have no
 * baseline, so their steps stay as they were.
 */
export function snapshotBefore(
  step: Step,
  { baseline, runs, live, job }: Pick<Facts, 'baseline' | 'runs' | 'live' | 'job'>,
): Step {
  if (!LEAVES_THE_WORKSPACE.includes(step.do) || live || job?.live) return step;
  return needsSnapshot(baseline, runs, job?.check?.tries ?? []) ? { do: 'snapshot' } : step;
}
