import type { AnswerFacts, Ending, Probes } from '../../contract/facts';
import type { Step } from '../../contract/steps';
import { whyNoRun } from './budget';
import { dispatch, planRun } from './dispatch';
import { usedToHold, whyUnsettled } from './settled';
import { hold, pastRuns, resumedFrom, type FactsAndProbes } from './situation';

/** Null when no remainder is due. */
export function remainder(facts: FactsAndProbes, ending: Ending, answer: AnswerFacts): Step | null {
  if (answer.unfinished === null || pastRuns(facts).some((run) => run.kind === 'remainder')) return null;
  // That request will do the work, and holding this turn would only block it.
  if (facts.laterIdenticalRequest) return null;
  // The rest depends on what the user says.
  if (answer.asks) return null;
  const spent = whyNoRun(facts);
  if (spent !== null) return hold('retries_exhausted', spent);
  const plan = planRun(facts, 'remainder', 'remainder');
  if (resumedFrom(facts, 'unsettled_effect')) return dispatch(facts, plan);

  const doubt = whyDoubtful(answer, ending.codex === facts.codex);
  if (doubt !== null) return hold('unsettled_effect', doubt);
  const { inventory } = answer.unfinished;
  const checkEffects = (): Step | null => {
    if (facts.seen.inventory === undefined) return { do: 'look', at: 'inventory' };
    const unsettled = whyNotSettled(facts.seen.inventory, inventory);
    if (unsettled !== null) return hold('unsettled_effect', unsettled);
    return facts.ordinaryWorkHolds && sawWhatUsedToHold(facts) ? hold('unsettled_effect') : null;
  };
  // A held turn does not get in line again just to be told the same.
  return (facts.reason === 'unsettled_effect' ? checkEffects() : null) ?? dispatch(facts, plan, checkEffects);
}

/** Whether `ordinaryWorkHolds` can make a difference. */
export function sawWhatUsedToHold({ seen }: FactsAndProbes): boolean {
  return seen.inventory?.effects.some(usedToHold) ?? false;
}

function whyDoubtful({ finalAnswers, unfinished }: AnswerFacts, sameCodex: boolean): string | null {
  if (!unfinished?.effectsSettled) return 'The agent did not say that its effects are settled.';
  if (finalAnswers !== 1) return `The run gave ${finalAnswers} final answers.`;
  return sameCodex ? null : 'The Codex process that ran it is gone.';
}

function whyNotSettled(inventory: Probes['inventory'], digestAtAnswer: string | null): string | null {
  if (inventory === null || digestAtAnswer === null) return 'The list of what the turn did could not be read in full.';
  if (inventory.background > 0) return 'A command is still running in the background.';
  for (const effect of inventory.effects) {
    const why = whyUnsettled(effect);
    if (why !== null) return why;
  }
  return inventory.digest === digestAtAnswer ? null : 'The list of what the turn did has changed since it answered.';
}
