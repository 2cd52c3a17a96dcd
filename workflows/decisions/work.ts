import { isOnThread } from '../../contract/policy';
import type { Step } from '../../contract/steps';
import { whyNoRun } from './budget';
import { untilCheckPasses } from './check';
import { whileDependent } from './dependencies';
import { dispatch, planRun } from './dispatch';
import { afterImageRefusal, unlessImagesFit } from './images';
import { whileObstructed } from './obstacle';
import { recover, withinBudget } from './recovery';
import { remainder } from './remainder';
import { type EndedRun, hold, inLine, pastRuns, resumedFrom, type FactsAndProbes } from './situation';

export function lastWorkRun(facts: FactsAndProbes): EndedRun | undefined {
  return pastRuns(facts).findLast(isOnThread);
}

/** The next step of the work on the conversation's thread. Null once the turn no longer needs the thread. */
export function nextWork(facts: FactsAndProbes): Step | null {
  if (facts.images?.refusedAt != null && !facts.images.rejoined) {
    return whileObstructed(facts) ?? afterImageRefusal(facts, facts.images, facts.images.refusedAt);
  }
  if (!facts.placed) return null;
  const dependent = whileDependent(facts);
  if (dependent) return dependent;
  const last = lastWorkRun(facts);
  if (facts.obstacle?.reason === 'thread_lost' && resumedFrom(facts, 'thread_lost')) {
    // A thread that was restored meanwhile still has the request.
    if (facts.seen.obstacle === undefined) return { do: 'look', at: 'obstacle' };
    if (facts.seen.obstacle !== null) return onNewThread(facts, last);
  }
  if (last === undefined) return whileObstructed(facts) ?? firstRun(facts);
  if (last.ending.outcome !== 'refused' && !threadMayHaveRequest(facts))
    return whileObstructed(facts) ?? requestOnceMore(facts);
  const { ending } = last;
  const step = ending.answer
    ? (remainder(facts, ending, ending.answer) ?? untilCheckPasses(facts, last.seq, ending.answer))
    : recover(facts, last);
  return step && (whileObstructed(facts) ?? step);
}

function firstRun(facts: FactsAndProbes): Step {
  const spent = whyNoRun(facts);
  if (spent !== null) return hold('retries_exhausted', spent);
  return (
    (facts.blocker?.reason === 'conversation' ? inLine(facts) : null) ??
    unlessImagesFit(facts) ??
    dispatch(facts, planRun(facts, 'first', 'request'))
  );
}

function threadMayHaveRequest({ runs }: FactsAndProbes): boolean {
  const thread = runs.at(-1)?.thread;
  return runs.some((run) => run.thread === thread && run.ending?.trace !== false);
}

/** Codex can fail before it takes the message, for instance while it compacts the thread. A note would mean nothing. */
function requestOnceMore(facts: FactsAndProbes): Step {
  const ranBefore = facts.runs.some(({ ending }) => ending?.trace !== false);
  return (
    unlessImagesFit(facts) ??
    (ranBefore ? withinBudget(facts, 'continue', 'request_again') : withinBudget(facts, 'first', 'request'))
  );
}

/** The one case in which a request is given again: its thread is gone, and a person said to go on. */
function onNewThread(facts: FactsAndProbes, last: EndedRun | undefined): Step {
  const plan = last ? planRun(facts, 'continue', 'request_again') : planRun(facts, 'first', 'request');
  return unlessImagesFit(facts) ?? dispatch(facts, { ...plan, newThread: true });
}
