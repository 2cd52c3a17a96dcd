import type { Step } from '../../contract/steps';
import { DAY_MS, doubled } from './back-off';
import { finish, hold, resumedFrom, type FactsAndProbes } from './situation';

/** What kept the last run from being sent. It is probed again, since it clears by itself once it is mended. */
export function whileObstructed(facts: FactsAndProbes): Step | null {
  if (facts.obstacle === null) return null;
  const { reason, detail, since } = facts.obstacle;
  if (reason === 'refused' || reason === 'workspace_missing') return finish('failed', reason, detail);
  if (facts.seen.obstacle === undefined) return { do: 'look', at: 'obstacle' };
  if (facts.seen.obstacle === null) return null;

  if (reason === 'thread_lost' || reason === 'sandbox') return hold(reason, detail);
  if (reason === 'thread_busy') return { do: 'wait', reason: 'thread_busy' };
  if (facts.now - since >= DAY_MS && !resumedFrom(facts, 'retries_exhausted')) return hold('retries_exhausted', detail);
  // Each try shows as `running`, so the length of this wait alone would never grow.
  const until = facts.now + doubled(facts.now - since + facts.timings.retryMs, 0, facts.timings);
  return { do: 'wait', reason: 'provider', why: detail, until };
}
