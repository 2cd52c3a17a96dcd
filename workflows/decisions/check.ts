/** A turn with a check is done only when that has passed on the work of its last run. */
import type { AnswerFacts, JobFacts } from '../../contract/facts';
import { isRound, verdictOf } from '../../contract/policy';
import type { Step } from '../../contract/steps';
import { DAY_MS, doubled } from './back-off';
import { endedSince, howItEnded, inWorkspace, keepsBeingKilled, runCommand, type Try } from './commands';
import { unlessWithinLimits } from './limits';
import { unlessReady } from './ready';
import { withinBudget } from './recovery';
import { type FactsAndProbes, freshResumes, hold, lastResumeFrom, pastRuns } from './situation';

const MAX_IDLE_ROUNDS = 2;

type Check = NonNullable<JobFacts['check']>;

/** `runSeq` is the journal position of the run that gave the answer. Null when the answer may go out. */
export function untilCheckPasses(facts: FactsAndProbes, runSeq: number, answer: AnswerFacts): Step | null {
  const { job } = facts;
  if (!job?.check || answer.schemaMismatch) return null;
  const last = endedSince(job.check.tries, runSeq).at(-1);
  const verdict = last && verdictOf(last.ending);
  if (verdict === 'passed') return null;

  if (freshResumes(facts).some(({ hasText }) => hasText)) {
    if (verdict === 'failed') return withinBudget(facts, 'fix', 'fix');
    return withinBudget(facts, 'continue', answer.asks ? 'answered' : 'added');
  }
  if (answer.asks) return hold('question');

  // A person may have mended the files, so a resume begins with the check.
  const tries = endedSince(job.check.tries, Math.max(runSeq, lastResumeFrom(facts, 'check_failing', 'check_broken')));
  const again = (): Step =>
    unlessWithinLimits(facts, 'check') ?? unlessReady(facts) ?? inWorkspace(facts, runCommand(job, 'check'));
  if (!last || tries.length === 0) return again();
  if (verdict === 'not_known') return whileNotKnown(facts, tries, last) ?? again();
  if (verdict === 'cut_short' && !keepsBeingKilled(tries)) return again();
  if (verdict !== 'failed') return hold('check_broken', howItEnded(last.ending));

  const spent = whyNoFix(facts, job.check);
  return spent === null
    ? withinBudget(facts, 'fix', 'fix')
    : hold('check_failing', `${howItEnded(last.ending)}${spent}.`);
}

function whileNotKnown(facts: FactsAndProbes, tries: Try[], last: Try): Step | null {
  const first = tries.find(({ ending }) => verdictOf(ending) === 'not_known') ?? last;
  const lastedMs = last.ending.at - first.ending.at;
  if (lastedMs >= DAY_MS) return hold('check_failing', 'has said for a day that its result is not known yet.');
  const until = last.ending.at + doubled(lastedMs + facts.timings.retryMs, 0, facts.timings);
  const isDue = facts.now >= until || lastResumeFrom(facts, 'check') > last.seq;
  return isDue ? null : { do: 'wait', reason: 'check', until };
}

/** A round that a wait or a crash cuts short goes on as the same round. */
function whyNoFix(facts: FactsAndProbes, { maxRounds, tries }: Check): string | null {
  const renewedAt = lastResumeFrom(facts, 'check_failing');
  const rounds = pastRuns(facts).filter((run) => isRound(run) && run.seq > renewedAt);
  if (rounds.length >= maxRounds)
    return maxRounds === 0 ? '' : `, after ${rounds.length} round${rounds.length === 1 ? '' : 's'} of fixes`;
  const idle = rounds
    .slice(-MAX_IDLE_ROUNDS)
    .filter((run) => tries.find(({ seq }) => seq > run.seq)?.changed === false);
  return idle.length === MAX_IDLE_ROUNDS ? `, and ${MAX_IDLE_ROUNDS} rounds in a row changed no file` : null;
}
