import { isOnThread } from '../../contract/policy';
import type { RunKind } from '../../contract/states';
import type { RunPlan, Says, Step } from '../../contract/steps';
import { unlessWithinLimits } from './limits';
import { unlessReady } from './ready';
import { mustScout, sharedWait } from './shared-waits';
import { freshResumes, inLine, pastRuns, type FactsAndProbes } from './situation';
import { unlessStillWanted } from './source';

/** A run that never began is not among the past ones, so its successor gets the same key. */
export function planRun(facts: FactsAndProbes, kind: RunKind, says: Says): RunPlan {
  const past = pastRuns(facts);
  const resumes = freshResumes(facts).filter((resume) => resume.hasText);
  // A run that says nothing leaves no trace, so the note may stand from several runs back.
  const unanswered = past.slice(past.findLastIndex((run) => run.kind !== kind || run.ending.output) + 1);
  const noteStands =
    !facts.threadInDoubt &&
    (says === 'cut_short' || says === 'inspect') &&
    unanswered.some((run) => run.ending.trace === true);
  return {
    kind,
    n: past.filter((run) => run.kind === kind).length + 1,
    says: noteStands ? 'nothing' : says,
    newThread: false,
    resumes: resumes.map((resume) => resume.seq),
    sendsBefore: facts.runs.reduce((sum, run) => sum + run.sends, 0),
    hostEpoch: facts.hostEpoch,
  };
}

/** All that stands between a plan and Codex. A turn that waits for quota does not also compete for a permit. */
export function dispatch(facts: FactsAndProbes, plan: RunPlan, lastCheck: () => Step | null = () => null): Step {
  return (
    (isOnThread(plan) ? (unlessWithinLimits(facts, 'model') ?? unlessReady(facts)) : null) ??
    (facts.blocker?.reason === 'capacity' ? null : inLine(facts)) ??
    sharedWait(facts, plan.kind) ??
    inLine(facts) ??
    unlessStillWanted(facts) ??
    lastCheck() ??
    (!facts.cleared || facts.state !== 'running' || mustScout(facts) ? { do: 'take' } : null) ??
    fillingGaps(facts, plan)
  );
}

/** A note that says to go on means nothing on a thread that has lost what to go on with. */
function fillingGaps({ threadInDoubt, seen: { gaps } }: FactsAndProbes, plan: RunPlan): Step {
  if (!threadInDoubt || !isOnThread(plan) || plan.newThread) return { do: 'run', plan };
  if (gaps === undefined) return { do: 'look', at: 'gaps' };
  return { do: 'run', plan: { ...plan, gaps } };
}
