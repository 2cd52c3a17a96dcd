import type { Facts } from '../../contract/facts';
import type { Step } from '../../contract/steps';

/**
 * A turn that waits for nothing but its place asks for that when it is woken, and needs no look first. The journal gives
 * the place only if it is free and the turn and the shared waits are as they were, and answers with the facts either way.
 */
export function stepOnWake(facts: Facts, decide: (facts: Facts) => Step): Extract<Step, { do: 'take' }> | null {
  if (!facts.takesWhenWoken || facts.state !== 'queued' || facts.blocker === null) return null;
  const step = decide({ ...facts, blocker: null });
  return step.do === 'take' ? step : null;
}
