import type { Ending, Facts, ResumeFacts, RunFacts, Probes } from '../../contract/facts';
import type { EndingReason, FinalState, HoldReason, Reason } from '../../contract/states';
import type { Finish, Pause } from '../../contract/steps';
import { neverBegan } from '../../contract/policy';

/** All that a decision may read: the journal's facts, and the results of the probes since the turn last acted or slept. */
export interface FactsAndProbes extends Facts {
  seen: Partial<Probes>;
  /** Set only to replay a history in which ordinary work, such as git's exit code 128, held a remainder. */
  ordinaryWorkHolds?: boolean;
  /** Set only to replay a history in which a Codex that would not start was `waiting: provider`. */
  blamesProvider?: boolean;
}

export type EndedRun = RunFacts & { ending: Ending };

/** The runs that are over and may have reached the model, oldest first. */
export function pastRuns({ runs }: Pick<Facts, 'runs'>): EndedRun[] {
  return runs.filter((run): run is EndedRun => run.ending !== null && !neverBegan(run));
}

/** The resumes that no run has acted on yet. */
export function freshResumes(facts: Pick<Facts, 'runs' | 'resumes'>): ResumeFacts[] {
  const lastSeq = pastRuns(facts).at(-1)?.seq ?? 0;
  return facts.resumes.filter((resume) => resume.seq > lastSeq);
}

/** A resume answers the wait or hold that the person saw, and no other. */
export function resumedFrom(facts: Pick<Facts, 'runs' | 'resumes'>, ...reasons: Reason[]): boolean {
  return freshResumes(facts).some((resume) => reasons.includes(resume.reason));
}

/** The journal position of the latest resume from one of these, or 0. */
export function lastResumeFrom({ resumes }: Pick<Facts, 'resumes'>, ...reasons: Reason[]): number {
  return resumes.findLast((resume) => reasons.includes(resume.reason))?.seq ?? 0;
}

export function inLine({ blocker }: Pick<Facts, 'blocker'>): Pause | null {
  return blocker && { do: 'queue', reason: blocker.reason, blockedBy: blocker.by, hold: blocker.hold };
}

export function hold(reason: HoldReason, why: string | null = null): Pause {
  return { do: 'hold', reason, why };
}

export function finish(state: FinalState, reason: EndingReason | null = null, why: string | null = null): Finish {
  return { do: 'finish', state, reason, why };
}
