/** A worktree is made, and set up, before any run or check. */
import type { Step } from '../../contract/steps';
import { endedSince, howItEnded, inWorkspace, keepsBeingKilled, runCommand } from './commands';
import { type FactsAndProbes, hold, lastResumeFrom } from './situation';

export function unlessReady(facts: FactsAndProbes): Step | null {
  const { worktree, job } = facts;
  // A conflict that is still on record here has been resumed.
  if (worktree?.isThere === false)
    return inWorkspace(facts, { do: 'make_worktree', withConflicts: worktree.conflict !== null });
  if (!job?.setup) return null;

  const tries = endedSince(job.setup.tries, lastResumeFrom(facts, 'setup_failed'));
  const last = tries.at(-1)?.ending;
  const isDue = !last || last.outcome === 'stopped' || (last.outcome === 'killed' && !keepsBeingKilled(tries));
  if (isDue) return inWorkspace(facts, runCommand(job, 'setup'));
  return hold('setup_failed', `${howItEnded(last)}.${job.setup.lastWords && ` It said: ${job.setup.lastWords}`}`);
}
