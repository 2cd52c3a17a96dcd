import type { Ending, HandoffFacts, Obstacle, Probes } from '../../contract/facts';
import type { Step } from '../../contract/steps';
import { whyNoRun } from './budget';
import { dispatch, planRun } from './dispatch';
import { whileObstructed } from './obstacle';
import { endedInWait } from './recovery';
import { finish, pastRuns, type FactsAndProbes } from './situation';
import { unlessStillWanted } from './source';

/** A repair has a thread of its own and no workspace, so only these obstacles concern it. */
const OF_THE_HOST: (Obstacle['reason'] | undefined)[] = ['codex_down', 'disk', 'host_error'];

/** The next step for a handoff whose brief is malformed. */
export function repair(facts: FactsAndProbes, { index }: HandoffFacts): Step {
  const block = (why: string): Step => ({ do: 'block_handoff', index, why });
  if (facts.inputAfterAnswer) return block('Its brief is malformed, and newer input came before it could be repaired.');

  const last = pastRuns(facts).findLast((run) => run.kind === 'repair')?.ending;
  if (last && !endedInWait(last)) {
    const refused = whyRepairRefused(last, facts.handoffs);
    if (refused !== null) return block(`Its brief is malformed, and the repair ${refused}.`);
    return unlessStillWanted(facts) ?? { do: 'hand_off', index, repaired: true };
  }

  const obstructed = OF_THE_HOST.includes(facts.obstacle?.reason) ? whileObstructed(facts) : null;
  if (obstructed) return obstructed;
  if (facts.original === null) {
    const wanted = unlessStillWanted(facts);
    if (wanted) return wanted;
    if (facts.seen.original === undefined) return { do: 'look', at: 'original' };
    const doubt = whyNotOriginal(facts.seen.original);
    return doubt === null ? { do: 'keep_original' } : block(`Its brief is malformed, and ${doubt}.`);
  }
  if (!facts.original.kept) return finish('completed', 'original_not_kept', facts.original.errorType);
  if (facts.gates.quota?.latest?.result === 'impossible') {
    return block('Its brief is malformed, and after a usage limit this login cannot show that quota is back.');
  }
  const spent = whyNoRun(facts) ?? (facts.obstacle?.reason === 'refused' ? facts.obstacle.detail : null);
  if (spent !== null) return block(`Its brief is malformed, and no repair can run. ${spent}`);
  return dispatch(facts, planRun(facts, 'repair', 'repair'));
}

function whyNotOriginal({ onRecord, endedNormally, sameProse, sameBriefs }: Probes['original']): string | null {
  if (!onRecord) return 'the run that wrote it cannot be found in the thread';
  if (!endedNormally) return 'the run that wrote it did not end normally';
  if (!sameProse) return 'the answer in the thread is not the one that was delivered';
  return sameBriefs ? null : 'the thread and the journal disagree about it';
}

/** A repair may only put the brief in order: what is handed on, and to whom, stays the sender's word. */
function whyRepairRefused({ outcome, repair: result }: Ending, original: HandoffFacts[]): string | null {
  if (outcome !== 'completed' || result === null) return `did not complete (${outcome})`;
  if (result.toolSteps === null) return 'may have used a tool: its log cannot be read in full';
  if (result.toolSteps > 0) return 'tried to use a tool';
  if (result.problem !== null) return `returned a bad block: ${result.problem.replace(/\.$/, '')}`;
  const { handoffs } = result;
  if (handoffs.length !== original.length || handoffs.some(({ to }, index) => to !== original[index]?.to)) {
    return 'changed the recipients or their order';
  }
  if (!handoffs.every((handoff) => handoff.wellFormed)) return 'returned a malformed brief too';
  return handoffs.every((handoff) => handoff.contextIsOriginal) ? null : 'did not keep the original brief as context';
}
