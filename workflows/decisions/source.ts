import type { Finish, Step } from '../../contract/steps';
import { finish, type FactsAndProbes } from './situation';

/** The check before a delivery. An answer that was earned before an edit still goes out. */
export function unlessStillThere(facts: FactsAndProbes): Step | null {
  const verdict = facts.source ?? facts.seen.source;
  if (verdict === undefined) return { do: 'look', at: 'source' };
  if (verdict === 'deleted' || verdict === 'forbidden') return { do: 'withdraw', cause: verdict };
  return verdict === 'unreachable' ? { do: 'wait', reason: 'source' } : null;
}

/** The check before a run or a handoff. */
export function unlessStillWanted(facts: FactsAndProbes): Step | null {
  return unlessStillThere(facts) ?? (wasEdited(facts) ? afterEdit(facts) : null);
}

export function wasEdited(facts: FactsAndProbes): boolean {
  return facts.edited || (facts.source ?? facts.seen.source) === 'edited';
}

export function afterEdit({ replies }: FactsAndProbes): Finish {
  return finish(replies > 0 ? 'completed' : 'withdrawn', 'edited');
}
