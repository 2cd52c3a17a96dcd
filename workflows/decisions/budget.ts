import type { Ending, Facts } from '../../contract/facts';
import { DAY_MS } from './back-off';
import { type EndedRun, lastResumeFrom, pastRuns } from './situation';
import { sharedWaitBegunBy, neverBegan } from '../../contract/policy';

const MAX_FRUITLESS_CONTINUES = 3;
const MAX_OWN_FAILURES = 4;
const MAX_RUNS = 50;
const MAX_SENDS = 5;

type BudgetFacts = Pick<Facts, 'runs' | 'resumes'>;

/** A failure that any turn would have met. One that strikes while the provider is up is this turn's own. */
export function endedInSharedWait({ outcome, othersGotThrough, providerWasUp }: Ending): boolean {
  if (outcome === 'provider') return !othersGotThrough && !providerWasUp;
  return sharedWaitBegunBy(outcome) !== undefined;
}

/** Only a person opens a new budget, by resuming a turn that has spent the old one. */
function renewedAt(facts: BudgetFacts): number {
  return lastResumeFrom(facts, 'retries_exhausted');
}

function sinceProgress(runs: EndedRun[]): EndedRun[] {
  const work = runs.filter((run) => run.kind !== 'inspect');
  return work.slice(work.findLastIndex((run) => run.ending.progress) + 1);
}

function chargedRuns(facts: BudgetFacts): EndedRun[] {
  return pastRuns(facts).filter((run) => run.seq > renewedAt(facts));
}

export function whyNoContinue(facts: BudgetFacts): string | null {
  const fruitless = sinceProgress(chargedRuns(facts)).filter(
    (run) => run.kind === 'continue' && !endedInSharedWait(run.ending),
  );
  return fruitless.length < MAX_FRUITLESS_CONTINUES ? null : `${fruitless.length} runs in a row made no progress.`;
}

/** The limits on every kind of run. */
export function whyNoRun(facts: BudgetFacts): string | null {
  const runs = chargedRuns(facts);
  // Rounds of fixes have a limit of their own.
  if (runs.filter((run) => run.kind !== 'fix' && !endedInSharedWait(run.ending)).length >= MAX_RUNS) {
    return `The turn has used ${MAX_RUNS} runs.`;
  }
  const own = runs.filter((run) => !endedInSharedWait(run.ending)).slice(-MAX_OWN_FAILURES);
  // A filter or a length limit strikes again whatever tool calls come in between.
  if (
    own.filter(({ ending }) => ending.providerWasUp && (ending.cause ?? !ending.progress)).length === MAX_OWN_FAILURES
  ) {
    return `${MAX_OWN_FAILURES} runs in a row failed while the provider was up.`;
  }
  const outage = runs.slice(runs.findLastIndex(({ ending }) => ending.outcome !== 'provider' || ending.progress) + 1);
  // From failure to failure: a day for which the host was off, or out of quota, says nothing about the provider.
  const failedAt = outage.map(({ ending }) => ending.at);
  if (Math.max(...failedAt) - Math.min(...failedAt) >= DAY_MS) return 'The provider has been failing for a day.';
  const last = facts.runs.at(-1);
  if (last && neverBegan(last) && last.sends >= MAX_SENDS && last.seq > renewedAt(facts)) {
    return `Codex lost the run ${last.sends} times before it began.`;
  }
  return null;
}
