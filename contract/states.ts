/** The states of a turn and the kinds of run. The workflow bundle takes this file, so it has no zod. */

export const OPEN_STATES = ['queued', 'running', 'waiting', 'held'] as const;
export const FINAL_STATES = ['completed', 'failed', 'stopped', 'withdrawn'] as const;
export const STATES = [...OPEN_STATES, ...FINAL_STATES] as const;
export type State = (typeof STATES)[number];
export type FinalState = (typeof FINAL_STATES)[number];

export function isFinal(state: State): state is FinalState {
  return (FINAL_STATES as readonly State[]).includes(state);
}

export type QueueReason = 'conversation' | 'workspace' | 'capacity' | 'dependency';
export type WaitReason = 'quota' | 'provider' | 'thread_busy' | 'source' | 'disk' | 'host' | 'check';
export type HoldReason =
  | 'login'
  | 'approval'
  | 'images_unsupported'
  | 'unknown_effect'
  | 'unsettled_effect'
  | 'retries_exhausted'
  | 'usage_limit'
  | 'thread_lost'
  | 'sandbox'
  | 'dependency'
  | 'question'
  | 'check_failing'
  | 'check_broken'
  | 'setup_failed'
  | 'limit'
  | 'host_error';

export type PauseReason = QueueReason | WaitReason | HoldReason;
/** Why a turn failed or was withdrawn, or what there is to say of one that completed. */
export type EndingReason =
  | 'refused'
  | 'workspace_missing'
  | 'schema_mismatch'
  | 'images_unsupported'
  | 'images_expired'
  | 'images_changed'
  | 'images_dispatched'
  | 'edited'
  | 'deleted'
  | 'forbidden'
  | 'superseded'
  | 'report_refused'
  | 'handoff_blocked'
  | 'question'
  | 'wordless'
  | 'unfinished'
  | 'original_not_kept';
/** A new one does not compile until it has its words, in `workflows/decisions/wording/`. */
export type Reason = PauseReason | EndingReason;

/** The `detail` of a queued turn during `turnkeep down`. */
export const GOING_DOWN = 'The host is going down.';

export const RUN_KINDS = ['first', 'continue', 'inspect', 'remainder', 'repair', 'fix'] as const;
export type RunKind = (typeof RUN_KINDS)[number];

export const RUN_OUTCOMES = [
  /** Codex ended the run normally. */
  'completed',
  'usage_limit',
  /** The provider refused the login. */
  'login',
  /** Overload, a 5xx, no network, or any failure that is not known to be final. */
  'provider',
  /** The provider refused the request for its size. */
  'too_large',
  /** Codex died, or something other than Turnkeep interrupted the run. */
  'crashed',
  /** Turnkeep interrupted the run after a long silence. */
  'stalled',
  /** The run was marked `sending`, but the thread shows no sign of it. */
  'not_found',
  'thread_lost',
  /** Codex refused the run for a reason that waiting does not cure. */
  'refused',
  'stopped',
  /** The thread outgrew the model's context. Codex compacts it in the next run. */
  'context_overflow',
  /** Turnkeep interrupted the run, since the model slept on a question to the user. */
  'question',
  /** Turnkeep interrupted the run, since the turn had reached a limit. */
  'limit',
] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

/** The commands that the host itself runs for a turn, in its sandbox. */
export const COMMAND_KINDS = ['check', 'setup'] as const;
export type CommandKind = (typeof COMMAND_KINDS)[number];

export const COMMAND_OUTCOMES = [
  'exited',
  'timed_out',
  /** By a signal or a restart of the machine, and not by Turnkeep. */
  'killed',
  /** By a stop, or at a limit of its turn. */
  'stopped',
  /** The sandbox did not get as far as running it. */
  'unstartable',
] as const;
export type CommandOutcome = (typeof COMMAND_OUTCOMES)[number];

export const LIMITS = ['time', 'tokens', 'loop'] as const;
export type Limit = (typeof LIMITS)[number];

/** The failures that have a way out of their own. */
export type FailureCause =
  | 'content_filter'
  | 'output_limit'
  | 'policy'
  | 'hook'
  | 'other_account'
  | 'schema'
  | 'plan'
  | 'model'
  | 'thread_size'
  | 'descriptors';

/** In one report, and for all the turns of one request together. */
export const MAX_HANDOFFS = 32;
