import type { Obstacle } from '../../contract/facts';
import type { Step } from '../../contract/steps';
import { DAY_MS, doubled } from './back-off';
import { type FactsAndProbes, finish, hold, resumedFrom } from './situation';

/** A Codex that restarts, or that is short of file descriptors until idle threads are unloaded, is back well within this. */
const CODEX_DOWN_MS = 10 * 60 * 1000;

/** What kept the last run from being sent. It is probed again, since it clears by itself once it is mended. */
export function whileObstructed(facts: FactsAndProbes): Step | null {
  if (facts.obstacle === null) return null;
  const { reason, detail } = facts.obstacle;
  if (reason === 'refused' || reason === 'workspace_missing') return finish('failed', reason, detail);
  if (facts.seen.obstacle === undefined) return { do: 'look', at: 'obstacle' };
  if (facts.seen.obstacle === null) return null;

  if (reason === 'thread_lost' || reason === 'sandbox') return hold(reason, detail);
  if (reason === 'thread_busy') return { do: 'wait', reason: 'thread_busy' };
  if (reason === 'disk') return { do: 'wait', reason: 'disk', why: detail };
  return facts.blamesProvider ? asProviderWait(facts, facts.obstacle) : whileCodexFails(facts, facts.obstacle);
}

function whileCodexFails({ now, timings }: FactsAndProbes, { reason, detail, since }: Obstacle): Step {
  // Each try shows as `running`, so the length of the pause alone would never grow.
  const until = now + doubled(now - since + timings.retryMs, 0, timings);
  const needsPerson = reason === 'host_error' || now - since >= CODEX_DOWN_MS;
  return needsPerson ? { ...hold('host_error', detail), until } : { do: 'wait', reason: 'host', why: detail, until };
}

/** The first release's rule, by which its histories replay. */
function asProviderWait(facts: FactsAndProbes, { detail, since }: Obstacle): Step {
  if (facts.now - since >= DAY_MS && !resumedFrom(facts, 'retries_exhausted')) return hold('retries_exhausted', detail);
  return { do: 'wait', reason: 'provider', why: detail };
}
