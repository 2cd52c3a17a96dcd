/**
 * What runs a turn. A runner talks to its program and reports. It never touches the journal: the rest of this folder
 * does the writes, in their order. `codex/runner.ts` implements it, and so does the simulation.
 */
import type { TurnEvent } from '../../contract/events';
import type { Probes, QuotaReading } from '../../contract/facts';
import type { Agent } from '../../contract/settings';
import type { RunPlan } from '../../contract/steps';
import type { Approval, Note } from '../../contract/turn';
import type { LogItem } from '../journal/log/log';
import type { Aside } from '../journal/replies/outbox';
import type { Dispatch, SentRun } from '../journal/runs/runs';
import type { Usage } from '../journal/runs/tokens';
import type { StoredConversation, StoredTurn } from '../journal/store/turns';
import type { Access } from './kinds';
import type { Kept, PastAnswer, RunReport } from './run-report';

/** A method throws `Obstructed` for a cause that the turn should show and wait on. */
export interface Runner {
  /** Tells the running process from every other. Null when there is none. */
  readonly process: string | null;
  /** The fingerprint of the login that is stored now, which a busy process may not have picked up. */
  readonly storedLogin: string;
  /** How long the program gets to report the end of a run that was interrupted. */
  readonly patienceMs: number;

  /** Starts the program if need be, and resolves with its `process`. */
  connect(): Promise<string>;
  /** The fingerprint of the login that a new run would use. */
  loginForNewRun(): Promise<string>;
  lacksLogin(): Promise<boolean>;

  /** Does all that can be done ahead of a run. Nothing reaches the model. */
  prepare(request: RunRequest): Promise<PreparedRun>;
  /** A handle on a run that was sent earlier, perhaps by another host. */
  follow(context: RunContext): Promise<RunHandle>;
  /** What is left to read of a run whose process is gone. Needs no process. */
  reportAbandoned(context: RunContext): Promise<RunReport>;
  /** Ends the commands and scripts that a turn's runs left behind. Needs no process. */
  halt(left: LeftRunning, context: TurnContext): Promise<void>;

  /** Throws `Obstructed` if a disk that a run writes to is nearly full, or read-only. */
  probeDisks(): void;
  /** Throws `Obstructed` if the sandbox does not work for a run with that access. */
  probeSandbox(agent: Agent, access: Access): Promise<void>;
  /** Throws `Obstructed` if the conversation's thread cannot be opened. If it `reloads`, it then has only what its log has. */
  probeThread(
    thread: string,
    conversation: StoredConversation,
    agent: Agent,
    access: Access,
    options?: { reloads: boolean },
  ): Promise<void>;
  /** Whether the thread's log may have lost lines of a run since that ended. It is quick. */
  mayHaveLostSince(run: SentRun): boolean;
  /** `later` are the runs on the same thread since. Null when the log cannot be read. */
  readKept(run: SentRun, later: SentRun[]): Promise<Kept | null>;
  probeModel(agent: Agent, workspace: string): Promise<{ name: string; takesImages: boolean }>;
  readInventory(runs: SentRun[]): Promise<Probes['inventory']>;
  /** Null when the thread no longer has the run. */
  readAnswer(run: SentRun): Promise<PastAnswer | null>;
  /** Reads one limit, or the account's main one. Never throws, and never reaches the model. */
  readQuota(limitId?: string): Promise<QuotaReading>;
  /** The model that an agent which names none would get. Null when that cannot be read. */
  readDefaultModel(agent: Agent, workspace: string): Promise<{ name: string | undefined } | null>;
}

export interface TurnContext {
  turn: StoredTurn;
  conversation: StoredConversation;
  /** With what the request put on top. Undefined once the config no longer has it. */
  agent: Agent | undefined;
}

export interface RunContext extends TurnContext {
  run: SentRun;
  /** What the run before this one asked the user, if that is still open. */
  earlierQuestion: string | null;
}

export interface RunMessage {
  parts: ({ text: string } | { image: Buffer })[];
  /** The JSON Schema that the answer must follow, as text. */
  schema: string | null;
}

export interface RunRequest extends TurnContext {
  agent: Agent;
  plan: RunPlan;
  message: RunMessage;
  /** Whether to find out which commands of earlier turns are still running. */
  listsRunningCalls: boolean;
}

export interface PreparedRun {
  /** To be stored with the `sending`, so that no crash leaves the conversation on a thread that never got its request. */
  changes?: Partial<StoredConversation>;
  /** Null unless they were asked for. */
  runningCalls: string[] | null;
  /** Preparing ended the scripts that earlier runs had left on the thread. */
  endedScripts: boolean;
  /** Where the run would go if it were started now. Throws if it no longer can be. */
  dispatch(login: string): Dispatch;
  handleFor(context: RunContext): RunHandle;
  /**
   * Sends the run before it returns, and resolves with the program's own id for it. Only for a run that is marked
   * `sending`. Rejects with `Obstructed` if the program refused, which does not prove that nothing ran.
   */
  start(clientId: string): Promise<string>;
}

export interface LeftRunning {
  threads: string[];
  /** The calls that earlier turns left running, which stay. */
  spared: string[];
  /** The thread on which a run may have left a script. */
  scriptsOn: string | null;
}

export type Whereabouts = { is: 'running'; nativeId: string } | { is: 'over' | 'thread_lost' };

/** One connection to one run. Once it is closed, the run can only be followed with a new handle. */
export interface RunHandle {
  /** Nothing has come for too long, and nothing explains it. */
  readonly isSilent: boolean;
  /** The model has asked the user something, and only sleeps. */
  readonly isAsleep: boolean;
  /** The model has not answered in this run yet, or a request to it has failed and is about to be made again. */
  readonly isUnanswered: boolean;
  readonly takesSteers: boolean;

  /** Called first. Events are kept back until `track`. */
  listen(listener: RunListener): void;
  /** Finds a run whose start was not seen. It asks the model nothing. */
  locate(): Promise<Whereabouts>;
  /** Begins to pass on the events of that run. `fromStart` is false when some may have been missed. */
  track(nativeId: string, fromStart: boolean): void;
  /** The report's `clientIds` show whether the run took it. */
  steer(text: string, clientId: string): Promise<void>;
  answer(request: RunnerRequest, approved: boolean): void;
  interrupt(): Promise<void>;
  /** For a run that is over. The failure of one that `wasStopped` is not looked into. */
  report(options: { wasStopped: boolean }): Promise<RunReport>;
  readInventory(runs: SentRun[]): Promise<Probes['inventory']>;
  /** `isOver` when the run's end is on record. Otherwise it may still be running. */
  close(options: { isOver: boolean }): void;
}

/** None of these throws. */
export interface RunListener {
  /** The provider has accepted a request of the run. */
  onAccepted(): void;
  /** For whoever follows the turn live. It is not kept. */
  onProgress(event: TurnEvent): void;
  /** What the model says to the user in mid-run. The same message may be reported again. */
  onMessage(message: Aside): void;
  /** For the turn's log. The same item may be reported again. */
  onWork(item: LogItem): void;
  onNote(note: Note): void;
  onTokens(usage: Usage): void;
  /** After a rejoin, an open request is reported again under the same id. */
  onRequest(request: RunnerRequest): void;
  onRequestWithdrawn(id: RunnerRequest['id']): void;
  onTakesSteers(): void;
  onAsleep(): void;
  onSilent(): void;
  onEnded(): void;
  onDisconnected(): void;
  /** The handle cannot go on. */
  onError(error: unknown): void;
}

/** Something that the program asks of us in mid-run, and waits for. */
export interface RunnerRequest {
  id: string | number;
  /** The program's own name for it, for the record. */
  method: string;
  /** For a person who reads that it was declined. */
  what: string;
  /** Its own words, if it has any. */
  message?: string;
  /** Null unless a person can approve it. `source` tells it from others of its run. */
  approval: (Pick<Approval, 'kind' | 'reason'> & { source: string; subject: string | null }) | null;
}
