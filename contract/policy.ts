/**
 * The rules that the decisions and the journal's transactions must agree on, written once for both. The workflow bundle
 * takes this file, so it has no zod.
 */
import type { Budget, CommandEnding, CommandFacts, Ending, Facts, RunFacts, SharedWaits } from './facts';
import type { HoldReason, Limit, QueueReason, RunKind, RunOutcome, State, WaitReason } from './states';
import type { Closing } from './steps';

export type WaitKind = keyof SharedWaits;

export interface PauseRule {
  /** What the turn keeps of the permit and the workspace that it has. */
  keeps: 'nothing' | 'workspace' | 'permit_and_workspace';
  /** The shared wait in whose line the turn stands. */
  sharedWait: WaitKind | null;
  /** A turn meets this after it has passed the shared waits, and so does not line up at them again. */
  afterSharedWaits?: true;
}

/** One row for each reason to be queued, waiting or held. */
export const PAUSES: Record<QueueReason | WaitReason | HoldReason, PauseRule> = {
  conversation: { keeps: 'workspace', sharedWait: null },
  workspace: { keeps: 'workspace', sharedWait: null },
  capacity: { keeps: 'workspace', sharedWait: null, afterSharedWaits: true },
  // It is also a hold.
  dependency: { keeps: 'nothing', sharedWait: null },

  quota: { keeps: 'workspace', sharedWait: 'quota' },
  provider: { keeps: 'workspace', sharedWait: 'provider' },
  thread_busy: { keeps: 'workspace', sharedWait: null },
  disk: { keeps: 'workspace', sharedWait: null },
  host: { keeps: 'workspace', sharedWait: null },
  check: { keeps: 'workspace', sharedWait: null },
  source: { keeps: 'workspace', sharedWait: null, afterSharedWaits: true },

  login: { keeps: 'nothing', sharedWait: 'login' },
  usage_limit: { keeps: 'nothing', sharedWait: 'quota' },
  // Its run is live.
  approval: { keeps: 'permit_and_workspace', sharedWait: null },
  images_unsupported: { keeps: 'nothing', sharedWait: null },
  unknown_effect: { keeps: 'nothing', sharedWait: null },
  unsettled_effect: { keeps: 'nothing', sharedWait: null },
  retries_exhausted: { keeps: 'nothing', sharedWait: null },
  thread_lost: { keeps: 'nothing', sharedWait: null },
  sandbox: { keeps: 'nothing', sharedWait: null },
  question: { keeps: 'nothing', sharedWait: null },
  check_failing: { keeps: 'nothing', sharedWait: null },
  check_broken: { keeps: 'nothing', sharedWait: null },
  setup_failed: { keeps: 'nothing', sharedWait: null },
  limit: { keeps: 'nothing', sharedWait: null },
  host_error: { keeps: 'nothing', sharedWait: null },
};

/** Undefined for a turn that is running, and for most that have ended. */
export function pauseRule(reason: string | null): PauseRule | undefined {
  return (PAUSES as Partial<Record<string, PauseRule>>)[reason ?? ''];
}

/** What a run may do. `agent` is all that the agent may, and `inspect` is read-only with no network. */
export type Access = 'inspect' | 'read-only' | 'agent';

interface RunRule {
  /** It works on the request: its messages reach the audience, and it takes steers and may ask for approval. */
  works: boolean;
  /** `throwaway` is a new thread with no tools and no workspace. */
  thread: 'conversation' | 'throwaway';
  /** The most that it may do. A read-only turn narrows it. */
  access: Access;
  /** What its last message is read as. Only an answer has to follow the request's schema. */
  yields: 'answer' | 'findings' | 'briefs';
}

const WORK: RunRule = { works: true, thread: 'conversation', access: 'agent', yields: 'answer' };

/** One row for each kind of run. */
export const KINDS: Record<RunKind, RunRule> = {
  first: WORK,
  continue: WORK,
  remainder: WORK,
  fix: WORK,
  inspect: { works: false, thread: 'conversation', access: 'inspect', yields: 'findings' },
  repair: { works: false, thread: 'throwaway', access: 'read-only', yields: 'briefs' },
};

export function isOnThread({ kind }: { kind: RunKind }): boolean {
  return KINDS[kind].thread === 'conversation';
}

interface SharedWaitRule {
  /** The outcome of a run that begins it. */
  begunBy: RunOutcome;
  /** Which turn in its line makes the next try for all of them. */
  triesFirst: 'oldest' | 'longest_waiting';
  /** If set, only the turns whose own last run ended in one of these stand in its line. */
  onlyAfter?: RunOutcome[];
}

export const SHARED_WAITS: Record<WaitKind, SharedWaitRule> = {
  login: { begunBy: 'login', triesFirst: 'oldest' },
  quota: { begunBy: 'usage_limit', triesFirst: 'oldest' },
  // The tries rotate and other turns are let by, so that one thread that always fails keeps no other waiting.
  provider: { begunBy: 'provider', triesFirst: 'longest_waiting', onlyAfter: ['provider', 'too_large'] },
};

export const WAIT_KINDS = Object.keys(SHARED_WAITS) as WaitKind[];

export function sharedWaitBegunBy(outcome: RunOutcome): WaitKind | undefined {
  return WAIT_KINDS.find((kind) => SHARED_WAITS[kind].begunBy === outcome);
}

/** Only a readable thread with no trace proves it. Error text, a missing id or a missing answer never does. */
export function neverBegan({ ending }: { ending: Ending | null }): boolean {
  return ending?.outcome === 'not_found' && ending.trace === false;
}

/** Whether a turn that was sent to come after one in this state may start. A turn completes only once its check has passed. */
export function satisfiesDependents(state: State): boolean {
  return state === 'completed';
}

/** A turn that came after another in the same conversation. */
export interface LaterTurn {
  identity: string;
  stop: string | null;
  parent: string | null;
  /** The journal position at which its text first came. */
  askedSeq: number;
}

/** The same request, asked again and not stopped, takes over what an answer left unfinished. */
export function supersedes(later: LaterTurn, identity: string): boolean {
  return later.identity === identity && later.stop === null;
}

/** A handoff is not input: only what a person or a program asked after the answer counts. */
export function isInputAfter(later: LaterTurn, answerSeq: number): boolean {
  return later.parent === null && later.askedSeq > answerSeq;
}

/** A stopped turn that has sent nothing has nothing to end. */
export function needsHalt(runs: unknown[], halted: boolean): boolean {
  return runs.length > 0 && !halted;
}

/** Only a whole log with no call in it shows that a run wrote nothing. */
function mayHaveWritten(ending: Ending | null): boolean {
  return !ending || ending.progress || ending.openCalls !== 0 || ending.background > 0 || ending.mayLackLines === true;
}

/** Whether the workspace may have work of this turn that no snapshot has. */
export function needsSnapshot(
  baseline: Facts['baseline'],
  runs: Pick<RunFacts, 'seq' | 'ending'>[],
  checks: Pick<CommandFacts, 'seq'>[],
): boolean {
  if (!baseline) return false;
  return (
    runs.some(({ seq, ending }) => seq > baseline.seq && mayHaveWritten(ending)) ||
    checks.some(({ seq }) => seq > baseline.seq)
  );
}

/** `EX_TEMPFAIL` of sysexits.h. */
const NOT_KNOWN_YET = 75;
/** What a shell exits with for a command that it cannot run, or cannot find. */
const CANNOT_RUN = [126, 127];

export type Verdict = 'passed' | 'not_known' | 'broken' | 'failed' | 'cut_short';

/** Only the exit code counts, and never what a command printed. */
export function verdictOf({ outcome, exitCode }: CommandEnding): Verdict {
  if (outcome === 'killed' || outcome === 'stopped') return 'cut_short';
  if (outcome === 'timed_out') return 'failed';
  if (outcome === 'unstartable' || CANNOT_RUN.includes(exitCode ?? 0)) return 'broken';
  return exitCode === 0 ? 'passed' : exitCode === NOT_KNOWN_YET ? 'not_known' : 'failed';
}

/** A run of kind `fix` that the model may have seen. */
export function isRound({ kind, ending }: Pick<RunFacts, 'kind' | 'ending'>): boolean {
  return kind === 'fix' && ending?.trace !== false;
}

export const LOOP_REPEATS = 25;

export function limitReached({
  timeMs,
  maxTimeMs,
  tokens,
  maxTokens,
  repeats,
}: Omit<Budget, 'isCutOff'>): Limit | null {
  if (timeMs >= (maxTimeMs ?? Infinity)) return 'time';
  if (tokens >= (maxTokens ?? Infinity)) return 'tokens';
  return (repeats?.count ?? 0) >= LOOP_REPEATS ? 'loop' : null;
}

/** How a stop ends a turn. */
export const STOPPED: Closing = {
  standing: {
    state: 'stopped',
    reason: null,
    detail: 'It was stopped. What it had done stays done.',
    next: 'To go on from there, send a new request in the same conversation.',
    nextCheckAt: null,
    expectedResetAt: null,
    blockedBy: null,
  },
  pendingHandoffs: 'block',
  tellsAudience: true,
};

/** What a look at the login gives while Codex may be renewing it. The wait's own record may change before the next look. */
export const LOGIN_IN_RENEWAL = 'in renewal';
