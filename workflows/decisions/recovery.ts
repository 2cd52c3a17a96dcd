import type { Ending } from '../../contract/facts';
import type { RunKind } from '../../contract/states';
import type { Says, Step } from '../../contract/steps';
import { whyNoContinue, whyNoRun } from './budget';
import { dispatch, planRun } from './dispatch';
import { type EndedRun, finish, hold, pastRuns, resumedFrom, type FactsAndProbes } from './situation';
import { sharedWaitBegunBy } from '../../contract/policy';

export function endedInWait({ outcome }: Ending): boolean {
  return sharedWaitBegunBy(outcome) !== undefined;
}

/** A background command loses its end when its Codex dies. A call that the thread has lost is one that the model would repeat. What a limit cut short has been shown to a person. */
function mayHaveOpenCall(facts: FactsAndProbes): boolean {
  const runs = pastRuns(facts);
  return runs
    .slice(runs.findLastIndex((run) => run.kind === 'inspect') + 1)
    .some(
      ({ seq, ending }) =>
        (ending.openCalls !== 0 && ending.outcome !== 'limit') ||
        seq === facts.seen.gaps?.workOfRun ||
        (ending.background > 0 && ending.codex !== facts.codex && ending.outcome !== 'limit'),
    );
}

export function withinBudget(facts: FactsAndProbes, kind: RunKind, says: Says): Step {
  const spent = whyNoRun(facts) ?? (kind === 'continue' ? whyNoContinue(facts) : null);
  if (spent === null) return dispatch(facts, planRun(facts, kind, says));
  const { error, cause } = facts.runs.at(-1)?.ending ?? {};
  return { ...hold('retries_exhausted', error ? `${spent} The last error: ${error}` : spent), cause };
}

/** The last run ended without an answer. The request is never sent again: the thread already has it. */
export function recover(facts: FactsAndProbes, { kind, ending }: EndedRun): Step {
  if (kind === 'inspect') return afterInspect(facts, ending);
  if (ending.outcome === 'refused') return { ...finish('failed', 'refused', ending.error), cause: ending.cause };
  const asked = ending.outcome === 'question';
  if (asked && !resumedFrom(facts, 'question')) return hold('question');
  if (mayHaveOpenCall(facts)) return withinBudget(facts, 'inspect', 'inspect');
  if (kind === 'fix' && ending.trace === false) return withinBudget(facts, 'fix', 'fix');
  return withinBudget(facts, 'continue', asked ? 'answered' : ending.outcome === 'limit' ? 'after_limit' : 'cut_short');
}

/** Whatever the inspection found, only a person can say that it is safe to go on. */
function afterInspect(facts: FactsAndProbes, ending: Ending): Step {
  if (endedInWait(ending)) return withinBudget(facts, 'inspect', 'inspect');
  if (facts.onUnknownEffect === 'continue' || resumedFrom(facts, 'unknown_effect')) {
    return withinBudget(facts, 'continue', 'effect_unknown');
  }
  return hold('unknown_effect');
}
