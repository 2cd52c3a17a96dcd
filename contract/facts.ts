/** What activities observe and decisions read. Times are milliseconds since the epoch, by the host's clock. */
import type { Effect } from './effects';
import type { Timings } from './settings';
import type {
  CommandKind,
  CommandOutcome,
  FailureCause,
  QueueReason,
  Reason,
  RunKind,
  RunOutcome,
  State,
} from './states';
import type { Approval, CarriedView } from './turn';

/** How a run ended, with the evidence that the next step rests on. */
export interface Ending {
  outcome: RunOutcome;
  at: number;
  /** One plain sentence. */
  error: string | null;
  cause?: FailureCause;
  /** The provider was evidently working when it failed this run. */
  providerWasUp?: boolean;
  /** The provider asked for no request before this time. */
  retryAt?: number;
  /** Whether the thread shows anything of the run. Null when that cannot be read, or the machine restarted since. */
  trace: boolean | null;
  /** The model produced something that the thread keeps. */
  output: boolean;
  /** A tool call completed. */
  progress: boolean;
  /** How many did, by the thread's own log. */
  endedCalls?: number;
  /** The thread's log may have lost lines of this run, to a full disk or a power cut. */
  mayLackLines?: boolean;
  /** Tool calls with no recorded end. Null when the evidence is missing or unreadable. */
  openCalls: number | null;
  /** Commands that were still running, in Codex's sight. */
  background: number;
  /** The Codex process that the run was sent to. */
  codex: string;
  /** The provider accepted a request of this run. */
  gotThrough: boolean;
  /** The provider served another turn since this turn's previous run. */
  othersGotThrough: boolean;
  /** Set for a work run that completed. */
  answer: AnswerFacts | null;
  /** Set for a repair that completed. */
  repair: RepairFacts | null;
}

export interface AnswerFacts {
  finalAnswers: number;
  schemaMismatch: string | null;
  /** Why the report block was refused. */
  reportProblem: string | null;
  /** `inventory` is the digest of the turn's effects when the answer came, or null if they could not all be read. */
  unfinished: { effectsSettled: boolean; inventory: string | null } | null;
  /** It ends on a question to the user. */
  asks?: boolean;
  /** The run said nothing at all to the user. */
  wordless?: boolean;
}

export interface RepairFacts {
  toolSteps: number | null;
  problem: string | null;
  handoffs: { to: string; wellFormed: boolean; contextIsOriginal: boolean }[];
}

/** A run that has been marked `sending`. */
export interface RunFacts {
  kind: RunKind;
  n: number;
  /** The journal position of its latest `sending`. */
  seq: number;
  sends: number;
  /** The thread that it was last sent to. */
  thread: string;
  /** Null while it is live. */
  ending: Ending | null;
}

export interface ResumeFacts {
  seq: number;
  /** The wait or hold that it answered. */
  reason: Reason;
  hasText: boolean;
}

export interface QuotaWindow {
  id: string;
  usedPercent: number;
  resetsAt: number | null;
}

export interface GoodReading {
  at: number;
  result: 'read';
  /** Hashed. */
  account: string | null;
  /** The backend's own verdict. */
  allowed: boolean | null;
  windows: QuotaWindow[];
  /** There are bought credits, which the verdict does not cover. */
  credits?: boolean;
  /** The workspace is at its spend cap, or out of credits. Null when the reading does not say. */
  capped?: boolean | null;
}

/** `impossible` means that this kind of login has no quota to read. `status` is the backend's, if it answered. */
export type QuotaReading = GoodReading | { at: number; result: 'failed' | 'impossible'; status?: number };

/** A failure that every turn of the host would meet. It stands until a later run gets through. */
export interface SharedWait {
  failedAt: number;
  /** The journal position at which it failed. */
  seq: number;
  failedTurn: string;
  /** In a row, with no run getting through. */
  failures: number;
  /** A fingerprint of the login that failed. */
  login: string;
  /** The turn that is trying now, for all the others. */
  scout: string | null;
  /** The waiting turn that tries next. */
  first: string | null;
  /** Some open turn met the failure or waits because of it. */
  attended: boolean;
  /** The provider asked for no request before this time. */
  retryAt?: number;
}

export interface QuotaWait extends SharedWait {
  /** The account that failed, hashed. */
  account: string | null;
  /** The reset time that came with the failure. */
  resetAt: number | null;
  /** The first good reading after the failure. */
  recorded: GoodReading | null;
  latest: QuotaReading | null;
  readings: number;
  sawBlocked: boolean;
  /** What the readings since the failure have shown. */
  sawNoCredits?: boolean;
  sawCap?: boolean;
  neverBlocked?: boolean;
  /** In a row. */
  failedReadings?: number;
  /** Set when the limit is on one model's own bucket. */
  bucket?: Bucket;
}

export interface Bucket {
  id: string;
  model: string;
  /** Agents that name no model get this one. */
  isDefault: boolean;
}

export interface SharedWaits {
  login: SharedWait | null;
  quota: QuotaWait | null;
  provider: SharedWait | null;
}

/** What kept a run from being sent. */
export interface Obstacle {
  reason:
    'thread_busy' | 'thread_lost' | 'codex_down' | 'workspace_missing' | 'sandbox' | 'disk' | 'host_error' | 'refused';
  detail: string;
  since: number;
}

export interface HandoffFacts {
  index: number;
  to: string;
  state: 'pending' | 'sent' | 'blocked';
  wellFormed: boolean;
  /** Whether the config lets this turn's agent hand to `to`, now. */
  allowed: boolean;
}

/** What the journal says that a thread was given, and the thread no longer has. */
export interface Gaps {
  request: boolean;
  /** The note that asked for the remainder or the fix which is under way. */
  task?: boolean;
  /** The ids of steers, and the journal positions of resumes with text. */
  steers: string[];
  resumes: number[];
  /** The journal position of the turn's latest run that has lost tool calls. */
  workOfRun: number | null;
  /** Earlier turns of the conversation, oldest first. */
  turns: string[];
}

/** A turn that this one was sent to come after. */
export interface Dependency {
  turn: string;
  state: State;
  /** The journal position of its ending. */
  endedSeq: number | null;
}

export interface WorktreeFacts {
  /** False while it is still to be made, or to be brought back. */
  isThere: boolean;
  /** Why it could not be made from the work of this turn's dependencies. `files` is a list for people. */
  conflict: { seq: number; files: string } | null;
}

export interface CommandEnding {
  outcome: CommandOutcome;
  exitCode: number | null;
  at: number;
}

/** One start of a check or a set-up. */
export interface CommandFacts {
  /** The journal position of its start. */
  seq: number;
  /** False if the workspace's files were just as the check before it had left them. */
  changed: boolean;
  /** Null while it is live. */
  ending: CommandEnding | null;
}

/** Set for a turn that has a check, or a worktree that is still to be set up. */
export interface JobFacts {
  /** How many commands the turn has started, of either kind. */
  started: number;
  live: CommandKind | null;
  /** Of a long series that said "not known yet", `tries` has only the first and the last. */
  check: { maxRounds: number; tries: CommandFacts[]; hasDraft: boolean } | null;
  /** Null once it has succeeded. `tries` are those of the command that the config has now. */
  setup: { tries: CommandFacts[]; lastWords: string } | null;
}

/** What a turn has spent since it began, or was last resumed from a limit, and what it may. */
export interface Budget {
  timeMs: number;
  maxTimeMs: number | null;
  tokens: number;
  maxTokens: number | null;
  /** The last command, if it failed, and how many times in a row it has with no file changed. */
  repeats: { command: string; count: number } | null;
  /** All that the turn had running was ended for a limit, and nothing has started since. */
  isCutOff: boolean;
}

export type SourceVerdict = 'current' | 'edited' | 'deleted' | 'forbidden' | 'unreachable';

/** What the journal cannot know, and is asked of the outside world just before a step that rests on it. */
export interface Probes {
  source: SourceVerdict;
  /** The login's fingerprint. */
  login: string;
  obstacle: Obstacle | null;
  gaps: Gaps;
  images: { supported: boolean; model: string; storedAsFrozen: boolean };
  /** Null when the turn's effects could not all be read. */
  inventory: { digest: string; effects: Effect[]; background: number } | null;
  /** The answer as the thread has it, set against the journal. */
  original: { onRecord: boolean; endedNormally: boolean; sameProse: boolean; sameBriefs: boolean };
}

export interface Facts {
  turn: string;
  now: number;
  /** The turn's last journal record. A step that was decided on an older one is dropped. */
  version: number;
  /** Changes with each start of the host. */
  hostEpoch: number;
  /** The Codex process that runs now. */
  codex: string | null;
  timings: Timings;
  onUnknownEffect: 'hold' | 'continue';

  state: State;
  reason: Reason | null;
  /** When the state or its reason last changed. */
  since: number;
  /** Set by a stop, a recalled message or a loss of access. `halted` once nothing of the turn is left running. */
  stop: { cause: 'stop' | 'deleted' | 'forbidden'; halted: boolean } | null;
  resumes: ResumeFacts[];

  /** Whether it has a place in its conversation. */
  placed: boolean;
  /** Whether it has a run permit and, if it writes, its workspace. */
  cleared: boolean;
  blocker: { reason: QueueReason; by: string | null; hold: string | null } | null;
  /** Absent from histories that read the facts at every wake, and have no `PLAIN_NAMES`. A `patched()` would add a row to each timeline. */
  plainTimeline?: true;
  /** Set while the host starts no further turn. */
  goingDown?: true;
  /** Set until the turn has stopped waiting for its dependencies. */
  after?: Dependency[];
  /** Set for a turn that works in a worktree. */
  worktree?: WorktreeFacts;
  job?: JobFacts;
  budget?: Budget;
  gates: SharedWaits;
  obstacle: Obstacle | null;

  runs: RunFacts[];
  /** The thread may have lost lines since its last runs. Known only once the turn has a permit. */
  threadInDoubt?: boolean;
  /** Set while a run is live. `watched` is false until this host listens to it. It is `asleep` on an open question. */
  live: { watched: boolean; silent: boolean; asleep?: boolean; approval: Approval | null } | null;

  /** The journal position of the snapshot from before its runs, until one has been taken after them. */
  baseline?: { seq: number } | null;

  audience: 'private' | 'group';
  /** The source's verdict, where it can be had without asking anyone. */
  source: SourceVerdict | null;
  edited: boolean;
  replies: number;
  /** What the audience has not been sent yet, oldest first. */
  outbox: { key: string; kind: 'reply' | 'notice' | 'message' }[];

  /** Null for a request without images. */
  images: { refusedAt: number | null; rejoined: boolean; reservations: number } | null;
  laterIdenticalRequest: boolean;
  inputAfterAnswer: boolean;
  handoffs: HandoffFacts[];
  /** How many handoffs lie above this turn, and how many its original request has led to. */
  lineage: { depth: number; handedOn: number };
  /** The private record that a repair works from. */
  original: { kept: true } | { kept: false; errorType: string } | null;
}

/** What every activity returns: the turn as it stands afterwards. */
export interface ActivityResult {
  facts: Facts;
  view: CarriedView;
  /** Whether the namespace has our search attributes. */
  searchable: boolean;
  searchableByCheck?: boolean;
}
