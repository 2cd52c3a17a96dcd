import type { Ending } from '../../contract/facts';
import type { RunKind } from '../../contract/states';
import type { Says, Step } from '../../contract/steps';
import { whyNoContinue, whyNoRun } from './budget';
import { dispatch, planRun } from './dispatch';
import { type EndedRun, finish, hold, pastRuns, resumedFrom, type Situation } from './situation';

const WAITED_OUT: Ending['outcome'][] = ['usage_limit', 'login', 'provider'];

export function endedInWait({ outcome }: Ending): boolean {
  return WAITED_OUT.includes(outcome);
}

/** A command that Codex had in sight when the run ended lost its end when that Codex died. */
function mayHaveOpenCall(now: Situation): boolean {
  const runs = pastRuns(now);
  return runs
    .slice(runs.findLastIndex((run) => run.kind === 'inspect') + 1)
    .some(({ ending }) => ending.openCalls !== 0 || (ending.background > 0 && ending.codex !== now.codex));
}

export function withinBudget(now: Situation, kind: RunKind, says: Says): Step {
  const spent = whyNoRun(now) ?? (kind === 'continue' ? whyNoContinue(now) : null);
  if (spent === null) return dispatch(now, planRun(now, kind, says));
  const { error, cause } = now.runs.at(-1)?.ending ?? {};
  return { ...hold('retries_exhausted', error ? `${spent} The last error: ${error}` : spent), cause };
}

/** The last run ended without an answer. The request is never sent again: the thread already has it. */
export function recover(now: Situation, { kind, ending }: EndedRun): Step {
  if (kind === 'inspect') return afterInspect(now, ending);
  if (ending.outcome === 'refused') return { ...finish('failed', 'refused', ending.error), cause: ending.cause };
  const asked = ending.outcome === 'question';
  if (asked && !resumedFrom(now, 'question')) return hold('question');
  if (mayHaveOpenCall(now)) return withinBudget(now, 'inspect', 'inspect');
  return withinBudget(now, 'continue', asked ? 'answered' : 'cut_short');
}

/** Whatever the inspection found, only a person can say that it is safe to go on. */
function afterInspect(now: Situation, ending: Ending): Step {
  if (endedInWait(ending)) return withinBudget(now, 'inspect', 'inspect');
  if (now.onUnknownEffect === 'continue' || resumedFrom(now, 'unknown_effect')) {
    return withinBudget(now, 'continue', 'effect_unknown');
  }
  return hold('unknown_effect');
}
