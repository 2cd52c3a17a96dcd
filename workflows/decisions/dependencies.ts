import type { Dependency } from '../../contract/facts';
import { satisfiesDependents } from '../../contract/policy';
import type { Step } from '../../contract/steps';
import { type FactsAndProbes, hold } from './situation';

/** A turn that was sent to come after others. Facts from before there were dependencies have none. */
export function whileDependent(facts: FactsAndProbes): Step | null {
  const { after, blocker } = facts;
  if (after === undefined) return whileInConflict(facts);
  const unmet = after.filter(({ state }) => !satisfiesDependents(state));
  const bad = unmet.filter(({ endedSeq }) => endedSeq !== null && !resumedSince(facts, endedSeq));
  if (bad.length > 0) return hold('dependency', `It was to come after ${bad.map(howItEnded).join(', and after ')}.`);
  const open = unmet.find(({ endedSeq }) => endedSeq === null);
  if (open === undefined) return { do: 'join_line' };
  return { do: 'queue', reason: 'dependency', blockedBy: open.turn, hold: blocker?.hold ?? null };
}

function howItEnded({ turn, state }: Dependency): string {
  return `${turn}, which ${state === 'failed' ? 'failed' : `was ${state}`}`;
}

function whileInConflict(facts: FactsAndProbes): Step | null {
  const conflict = facts.worktree?.conflict;
  if (!conflict || resumedSince(facts, conflict.seq)) return null;
  return hold(
    'dependency',
    `The work that its worktree is to start from conflicts in ${conflict.files}. If it goes on, the agent resolves that first.`,
  );
}

/** A resume accepts what had gone wrong by then, and nothing later. */
function resumedSince({ resumes }: FactsAndProbes, seq: number): boolean {
  return resumes.some((resume) => resume.reason === 'dependency' && resume.seq > seq);
}
