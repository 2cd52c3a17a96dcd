import type { Facts } from '../../contract/facts';
import { needsHalt } from '../../contract/policy';
import { type CommandKind, isFinal } from '../../contract/states';
import type { Step } from '../../contract/steps';
import { unlessRunning } from './commands';
import { unlessWithinLimits } from './limits';
import { nextHandoff } from './handoffs';
import { whileObstructed } from './obstacle';
import { finish, hold, inLine, type FactsAndProbes } from './situation';
import { snapshotBefore } from './snapshot';
import { afterEdit, unlessStillThere, wasEdited } from './source';
import { lastWorkRun, nextWork } from './work';

export function decide(facts: FactsAndProbes): Step {
  return snapshotBefore(nextStep(facts), facts);
}

/** The rules of a turn, most urgent first. */
function nextStep(facts: FactsAndProbes): Step {
  if (isFinal(facts.state)) return afterEnding(facts);
  if (facts.stop) return stop(facts, facts.stop);
  if (facts.source === 'deleted' || facts.source === 'forbidden') return { do: 'withdraw', cause: facts.source };
  if (facts.job?.live) return whileCommandRuns(facts, facts.job.live);
  return nextNotice(facts) ?? (facts.live ? whileLive(facts, facts.live) : proceed(facts));
}

function proceed(facts: FactsAndProbes): Step {
  const work = nextWork(facts);
  if (work === null && facts.job?.check?.hasDraft) return { do: 'publish' };
  const reply = facts.outbox.find(({ kind }) => kind === 'reply');
  // A slow delivery or a repair must not keep the conversation waiting.
  if (work === null && facts.placed && (reply || facts.handoffs.length > 0)) return { do: 'release' };
  const owed = reply || work === null ? facts.outbox.find(({ kind }) => kind !== 'notice') : undefined;
  if (owed) return unlessStillThere(facts) ?? { do: 'deliver', key: owed.key };
  return work ?? nextHandoff(facts) ?? conclude(facts);
}

function stop(facts: FactsAndProbes, { cause, halted }: NonNullable<Facts['stop']>): Step {
  if (needsHalt(facts.runs, halted) || facts.job?.live) return { do: 'halt' };
  return cause === 'stop' ? finish('stopped') : finish('withdrawn', cause);
}

function whileLive(facts: FactsAndProbes, { watched, silent, asleep, approval }: NonNullable<Facts['live']>): Step {
  const permit = facts.state === 'running' ? null : (inLine(facts) ?? ({ do: 'take' } as const));
  if (!watched)
    return (
      whileObstructed(facts) ??
      (facts.state === 'waiting' || facts.reason === 'host_error' ? permit : null) ?? { do: 'follow' }
    );
  const overLimit = facts.runs.at(-1)?.kind === 'repair' ? null : unlessWithinLimits(facts, 'model');
  if (overLimit) return overLimit;
  if (approval) return hold('approval', approval.id);
  return permit ?? { do: silent || asleep ? 'interrupt' : 'follow' };
}

function whileCommandRuns(facts: FactsAndProbes, kind: CommandKind): Step {
  const overLimit = kind === 'check' ? unlessWithinLimits(facts, 'check') : null;
  return overLimit ?? unlessRunning(facts) ?? { do: 'follow_command', kind };
}

/** A notice or a message never holds up the work: while its source is away it stays in the outbox. */
function nextNotice(facts: FactsAndProbes): Step | null {
  const [notice] = facts.outbox;
  if (notice === undefined || notice.kind === 'reply') return null;
  const check = unlessStillThere(facts);
  return check?.do === 'wait' ? null : (check ?? { do: 'deliver', key: notice.key });
}

function conclude(facts: FactsAndProbes): Step {
  const answer = lastWorkRun(facts)?.ending.answer;
  if (answer?.schemaMismatch) return finish('failed', 'schema_mismatch', answer.schemaMismatch);
  if (wasEdited(facts)) return afterEdit(facts);
  if (answer?.unfinished && facts.laterIdenticalRequest) return finish('completed', 'superseded');
  if (answer?.reportProblem) return finish('completed', 'report_refused', answer.reportProblem);
  const blocked = facts.handoffs.filter(({ state }) => state === 'blocked').map(({ to }) => to);
  if (blocked.length > 0) return finish('completed', 'handoff_blocked', [...new Set(blocked)].join(', '));
  if (answer?.asks) return finish('completed', 'question');
  if (answer?.unfinished) return finish('completed', 'unfinished');
  return finish(
    'completed',
    answer?.wordless && facts.replies === 0 && facts.handoffs.length === 0 ? 'wordless' : null,
  );
}

/** The audience is still owed the notice of a bad ending. */
function afterEnding(facts: FactsAndProbes): Step {
  const [notice] = facts.outbox;
  if (notice === undefined) return { do: 'close' };
  const check = unlessStillThere(facts);
  return check?.do === 'withdraw' ? { do: 'close' } : (check ?? { do: 'deliver', key: notice.key });
}
