import type { Facts } from '../../contract/facts';
import { isFinal } from '../../contract/states';
import type { Step } from '../../contract/steps';
import { inLine } from './dispatch';
import { nextHandoff } from './handoffs';
import { whileObstructed } from './obstacle';
import { finish, hold, type Situation } from './situation';
import { afterEdit, unlessStillThere, wasEdited } from './source';
import { lastWorkRun, nextWork } from './work';

/** The rules of a turn, most urgent first. */
export function decide(now: Situation): Step {
  if (isFinal(now.state)) return afterEnding(now);
  if (now.stop) return stop(now, now.stop);
  if (now.source === 'deleted' || now.source === 'forbidden') return { do: 'withdraw', cause: now.source };
  return nextNotice(now) ?? (now.live ? whileLive(now, now.live) : proceed(now));
}

function proceed(now: Situation): Step {
  const work = nextWork(now);
  const reply = now.outbox.find(({ kind }) => kind === 'reply');
  // A slow delivery or a repair must not keep the conversation waiting.
  if (work === null && now.placed && (reply || now.handoffs.length > 0)) return { do: 'release' };
  const owed = reply || work === null ? now.outbox.find(({ kind }) => kind !== 'notice') : undefined;
  if (owed) return unlessStillThere(now) ?? { do: 'deliver', key: owed.key };
  return work ?? nextHandoff(now) ?? conclude(now);
}

function stop(now: Situation, { cause, halted }: NonNullable<Facts['stop']>): Step {
  if (now.runs.length > 0 && !halted) return { do: 'halt' };
  return cause === 'stop' ? finish('stopped') : finish('withdrawn', cause);
}

function whileLive(now: Situation, { watched, silent, asleep, approval }: NonNullable<Facts['live']>): Step {
  const permit = now.state === 'running' ? null : (inLine(now) ?? ({ do: 'take' } as const));
  if (!watched) return whileObstructed(now) ?? (now.state === 'waiting' ? permit : null) ?? { do: 'follow' };
  if (approval) return hold('approval', approval.id);
  return permit ?? { do: silent || asleep ? 'interrupt' : 'follow' };
}

/** A notice or a message never holds up the work: while its source is away it stays in the outbox. */
function nextNotice(now: Situation): Step | null {
  const [notice] = now.outbox;
  if (notice === undefined || notice.kind === 'reply') return null;
  const check = unlessStillThere(now);
  return check?.do === 'wait' ? null : (check ?? { do: 'deliver', key: notice.key });
}

function conclude(now: Situation): Step {
  const answer = lastWorkRun(now)?.ending.answer;
  if (answer?.schemaMismatch) return finish('failed', 'schema_mismatch', answer.schemaMismatch);
  if (wasEdited(now)) return afterEdit(now);
  if (answer?.unfinished && now.laterIdenticalRequest) return finish('completed', 'superseded');
  if (answer?.reportProblem) return finish('completed', 'report_refused', answer.reportProblem);
  const blocked = now.handoffs.filter(({ state }) => state === 'blocked').map(({ to }) => to);
  if (blocked.length > 0) return finish('completed', 'handoff_blocked', [...new Set(blocked)].join(', '));
  if (answer?.asks) return finish('completed', 'question');
  if (answer?.unfinished) return finish('completed', 'unfinished');
  return finish('completed', answer?.wordless && now.replies === 0 && now.handoffs.length === 0 ? 'wordless' : null);
}

/** The audience is still owed the notice of a bad ending. */
function afterEnding(now: Situation): Step {
  const [notice] = now.outbox;
  if (notice === undefined) return { do: 'close' };
  const check = unlessStillThere(now);
  return check?.do === 'withdraw' ? { do: 'close' } : (check ?? { do: 'deliver', key: notice.key });
}
