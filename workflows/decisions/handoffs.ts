import type { HandoffFacts } from '../../contract/facts';
import { MAX_HANDOFFS } from '../../contract/states';
import type { Step } from '../../contract/steps';
import { repair } from './repair';
import type { FactsAndProbes } from './situation';
import { unlessStillWanted } from './source';

const MAX_DEPTH = 3;

/** Handoffs go out once each and in order. Null when none is pending. */
export function nextHandoff(facts: FactsAndProbes): Step | null {
  const handoff = facts.handoffs.find(({ state }) => state === 'pending');
  if (handoff === undefined) return null;
  const why = whyBlocked(handoff, facts.lineage);
  if (why !== null) return { do: 'block_handoff', index: handoff.index, why };
  if (!handoff.wellFormed) return repair(facts, handoff);
  return unlessStillWanted(facts) ?? { do: 'hand_off', index: handoff.index, repaired: false };
}

function whyBlocked({ to, allowed }: HandoffFacts, { depth, handedOn }: FactsAndProbes['lineage']): string | null {
  if (!allowed) return `This agent may not hand work to "${to}".`;
  if (depth >= MAX_DEPTH) return `Work may be handed on only ${MAX_DEPTH} levels deep.`;
  return handedOn < MAX_HANDOFFS ? null : `One request may lead to only ${MAX_HANDOFFS} handoffs.`;
}
