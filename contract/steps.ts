/** What decisions return, and the activities that carry it out. */
import type { ActivityResult, Gaps, Probes } from './facts';
import type {
  CommandKind,
  EndingReason,
  FailureCause,
  FinalState,
  HoldReason,
  Limit,
  QueueReason,
  RunKind,
  WaitReason,
} from './states';
import type { Status } from './turn';

/** What a run tells the model. */
export type Says =
  | 'request'
  /** The request on a new thread, with a note on what ran before. */
  | 'request_again'
  /** The thread already ends with this very note, unanswered. */
  | 'nothing'
  | 'cut_short'
  | 'effect_unknown'
  | 'answered'
  | 'after_limit'
  /** A person has added to a request whose answer has not passed its check yet. */
  | 'added'
  | 'fix'
  | 'inspect'
  | 'remainder'
  | 'repair';

export interface RunPlan {
  kind: RunKind;
  n: number;
  says: Says;
  newThread: boolean;
  /** The resumes whose text goes along. */
  resumes: number[];
  /** What the thread has lost, and is given again. */
  gaps?: Gaps;
  /** How many times the turn had been marked `sending` when this was decided. */
  sendsBefore: number;
  /** The host on whose facts this was decided. A plan that an earlier release made has none. */
  hostEpoch?: number;
}

export type Pause = (
  | { do: 'queue'; reason: QueueReason; blockedBy: string | null; hold: string | null }
  | { do: 'wait'; reason: WaitReason; expectedResetAt?: number | null }
  | { do: 'hold'; reason: HoldReason }
) & {
  /** What is particular to this case. */
  why?: string | null;
  cause?: FailureCause;
  /** When to check again, where the decision knows better than the usual back-off. */
  until?: number;
  /** Another turn checks for all that share the wait, and this one will be woken. */
  follows?: boolean;
};

export interface Finish {
  do: 'finish';
  state: FinalState;
  reason: EndingReason | null;
  why: string | null;
  cause?: FailureCause;
}

/** What the journal records for a `Finish`. */
export interface Closing {
  standing: Status;
  pendingHandoffs: 'block' | 'keep';
  /** The host's owner gets the notice of the ending either way. */
  tellsAudience: boolean;
}

export type Step =
  | Pause
  | Finish
  /** Run a probe. */
  | { do: 'look'; at: keyof Probes }
  | { do: 'read_quota'; readings: number }
  /** Stop waiting for the dependencies, and line up like any other turn. */
  | { do: 'join_line' }
  /** Make the conversation's worktree, or bring it back. */
  | { do: 'make_worktree'; withConflicts: boolean }
  /** Take a run permit and the workspace. Unless that is `withoutModel`, also the right to try for the turns that wait. */
  | { do: 'take'; withoutModel?: true }
  /** Start the turn's `n`th command, and wait for it. */
  | { do: 'run_command'; kind: CommandKind; n: number }
  | { do: 'follow_command'; kind: CommandKind }
  /** End the run and every command of the turn. */
  | { do: 'cut_off'; limit: Limit }
  /** Let out the answer and the handoffs that waited for the check. */
  | { do: 'publish' }
  | { do: 'run'; plan: RunPlan }
  /** Watch the live run, rejoining it if need be. */
  | { do: 'follow' }
  | { do: 'interrupt' }
  | { do: 'halt' }
  /** Record the workspace's files, and what the turn changed in them. */
  | { do: 'snapshot' }
  | { do: 'withdraw'; cause: 'deleted' | 'forbidden' }
  /** Give up the place in the conversation, the workspace and the permit. */
  | { do: 'release' }
  | { do: 'refuse_images'; model: string }
  | { do: 'rejoin_queue' }
  | { do: 'deliver'; key: string }
  | { do: 'keep_original' }
  | { do: 'hand_off'; index: number; repaired: boolean }
  | { do: 'block_handoff'; index: number; why: string }
  /** Nothing is left for the workflow to do. */
  | { do: 'close' };

/** A signal, as it came: only activities parse. */
export type Mail = { signal: 'stop' } | { signal: 'input' | 'resume'; payload: unknown; id: string };

/** A notice is recorded once for its key. A `repeat` tells this turn's audience what the host has already reported. */
export interface Notice {
  key: string;
  repeat: boolean;
}

/** Names a turn, and the journal record on which a step was decided. */
export interface Basis {
  turn: string;
  version: number;
}

/** `known` marks a start by the host itself, or a workflow that continues as new. */
export interface Start {
  workflowId: string;
  input?: unknown;
  known?: true;
}

/** Local activities: quick, keyed, and safe to run twice. */
export interface JournalActivities {
  admit(start: Start): Promise<ActivityResult>;
  observe(turn: string): Promise<ActivityResult>;
  post(turn: string, mail: Mail): Promise<ActivityResult>;
  stand(basis: Basis, standing: Status, notice: Notice | null): Promise<ActivityResult>;
  joinLine(basis: Basis): Promise<ActivityResult>;
  /** `waitsSeen` is null for work that needs no model. */
  take(basis: Basis, waitsSeen: string | null): Promise<ActivityResult>;
  publish(basis: Basis): Promise<ActivityResult>;
  release(basis: Basis): Promise<ActivityResult>;
  withdraw(turn: string, cause: 'deleted' | 'forbidden'): Promise<ActivityResult>;
  refuseImages(basis: Basis, model: string): Promise<ActivityResult>;
  rejoinQueue(basis: Basis): Promise<ActivityResult>;
  handOff(basis: Basis, index: number, repaired: boolean, handedOnSeen: number): Promise<ActivityResult>;
  blockHandoff(basis: Basis, index: number, why: string): Promise<ActivityResult>;
  finish(basis: Basis, closing: Closing): Promise<ActivityResult>;
}

/** Activities that reach outside the host. Temporal never retries them: the workflow reads the facts again and decides. */
export interface OutsideActivities {
  look(turn: string, at: keyof Probes): Promise<ActivityResult & { seen: Partial<Probes> }>;
  readQuota(turn: string, readings: number): Promise<ActivityResult>;
  makeWorktree(turn: string, withConflicts: boolean): Promise<ActivityResult>;
  run(turn: string, plan: RunPlan): Promise<ActivityResult>;
  follow(turn: string): Promise<ActivityResult>;
  interrupt(turn: string): Promise<ActivityResult>;
  runCommand(turn: string, kind: CommandKind, n: number): Promise<ActivityResult>;
  followCommand(turn: string): Promise<ActivityResult>;
  cutOff(turn: string, limit: Limit): Promise<ActivityResult>;
  halt(turn: string): Promise<ActivityResult>;
  snapshot(turn: string): Promise<ActivityResult>;
  keepOriginal(turn: string): Promise<ActivityResult>;
  deliver(turn: string, key: string): Promise<ActivityResult & { seen: Partial<Probes> }>;
}
