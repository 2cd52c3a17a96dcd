/** When a turn needs no step of its own to read its facts again. Each such step is a row in Temporal's timeline. */
import type { Facts } from '../../contract/facts';
import type { Step } from '../../contract/steps';

type Decide = (facts: Facts) => Step;

/** The journal gives the place only if it is free, and the turn and the shared waits are as they were. */
export function takeOnWake(facts: Facts, decide: Decide): Extract<Step, { do: 'take' }> | null {
  if (!facts.plainTimeline || facts.state !== 'queued' || facts.blocker === null) return null;
  const step = decide({ ...facts, blocker: null });
  return step.do === 'take' ? step : null;
}

/** The host reads the quota only if the wait is still in force, and nobody has read it since. */
export function readingAt(now: number, facts: Facts, decide: Decide): Extract<Step, { do: 'read_quota' }> | null {
  if (!facts.plainTimeline || facts.reason !== 'quota') return null;
  const step = decide({ ...facts, now });
  return step.do === 'read_quota' ? step : null;
}

/** Whether a step's result was read after the facts that news brought while the step ran. */
export function isNewer(result: Facts, news: Facts): boolean {
  return result.plainTimeline === true && result.now > news.now && result.version >= news.version;
}
