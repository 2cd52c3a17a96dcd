import type { JournalRecord, TurnEvent } from './events';
import type { JsonValue, RawJson } from './json';
import type { Agent, SourceSettings } from './settings';
import type { State } from './states';
import type { TurnView } from './turn';
import type { Quotation, RequestFile } from './jobs/attachments';
import type { JobOptions } from './jobs/job';
import type { LogPage } from './jobs/log';
import type { Overrides } from './jobs/overrides';

/** What the caller supplied. All of it, and nothing else, makes the request's identity. */
export interface Request extends Overrides, JobOptions {
  text: string;
  images?: Uint8Array[];
  files?: RequestFile[];
  quotations?: Quotation[];
  metadata?: JsonValue | RawJson;
  schema?: JsonValue;
  agent?: string;
  readOnly?: boolean;
  /** Turns that must have completed before this one starts. */
  after?: string[];
}

/** Where a new conversation works. An existing one keeps its workspace, and refuses a `workspace` that differs. */
export interface Binding {
  /** An absolute path that the caller asked for. It goes before the agent's own. */
  workspace?: string;
  /** The caller's working directory, used when neither the caller nor the agent names a workspace. */
  cwd?: string;
  /** Work in a git worktree of that folder, on a branch of the conversation's own. */
  worktree?: boolean;
  /** The branch, tag or commit that the worktree starts from, in place of HEAD. */
  base?: string;
}

export interface NewTurn extends Request, Binding {
  conversation: string;
  id?: string;
}

export interface Sent {
  view: TurnView;
  /** False when the same request was already there. */
  created: boolean;
  /** Set when this request opened its conversation: what the agent may do there. */
  opened: Pick<Agent, 'model' | 'sandbox' | 'network' | 'hosts' | 'approvals'> | null;
}

export interface TurnFilter {
  states?: State[];
  conversation?: string;
  agent?: string;
  /** Admitted at or after this ISO time. */
  since?: string;
  limit: number;
  answers?: boolean;
}

export interface SourceStatus {
  name: string;
  type: SourceSettings['type'];
  connected: boolean;
  error: string | null;
  /** The ids of the last few senders who were turned away. */
  strangers: string[];
}

/** Something about the machine that keeps turns from moving, or that a person should know of. */
export interface Problem {
  reason: 'temporal' | 'disk' | 'temporal_reset';
  detail: string;
  next: string;
}

export interface HostStatus {
  host: { pid: number | null; name: string | null; url: string | null };
  codex: { pid: number | null; version: string | null };
  temporal: { pid: number | null; address: string | null; namespace: string | null; ui: string | null };
  sources: SourceStatus[];
  /** Why the config file on disk is not the one in use. */
  configError: string | null;
  /** A host of an earlier release gives none. */
  problems?: Problem[];
}

/** What a typed name stands for. */
export interface Named {
  /** Whether one turn was named, or a whole conversation. */
  kind: 'turn' | 'conversation';
  conversation: string;
  /** The turn that was named, or the conversation's latest. */
  turn: string;
  /** The turn to act on: the one that was named, or the conversation's first open one, or else its latest. */
  current: string;
}

/** What can be read from a home, with or without a running host. Each call throws a `Refusal` for bad input. */
export interface Reader {
  /** Takes a turn's name, a conversation's, a unique prefix of either, a turn's number, or `last`. */
  resolve(name: string): Named;
  /** The conversations that a name may be a slip for. None if there is one of that very name. */
  conversationsLike(name: string): string[];
  show(turn: string): TurnView;
  /** Held turns and unanswered questions first, then the other open turns, then the finished ones, newest first. */
  list(filter: TurnFilter): TurnView[];
  journal(turn: string): JournalRecord[];
  /** The next page of what the turn did, after a cursor that an earlier page gave. */
  log(turn: string, after?: string): LogPage;
  /** The turn's journalled events after `seq`, in order. */
  eventsAfter(turn: string, seq: number): TurnEvent[];
}

/** What a running host does for any caller. Whatever resolves is on disk. */
export interface HostApi extends Reader {
  send(request: NewTurn): Promise<Sent>;
  /** Resolves once the stop is on record. The turn reads `stopped` when its commands are dead. Of a turn that has ended, it ends what that left running. */
  stop(turn: string): Promise<TurnView>;
  /** Stops every open turn, and returns them. */
  stopAll(): Promise<TurnView[]>;
  /** `id` makes a repeat harmless, and names the next turn if the text becomes one. `next` is that turn, if known. */
  steer(turn: string, text: string, id?: string): { view: TurnView; next: string | null };
  resume(turn: string, text?: string): TurnView;
  /** Without `id`, answers the approval that is pending now. The model gets the `note`. */
  answerApproval(turn: string, approved: boolean, id?: string, note?: string): TurnView;
  /** Sends again one part of a chat reply that is `unknown` or `failed`, or all such parts. */
  resend(turn: string, key?: string): TurnView;
  /** Calls back for each new event of the turn, or of all turns for null. Returns the way to unsubscribe. */
  subscribe(turn: string | null, listener: (event: TurnEvent) => void): () => void;
  status(): HostStatus;
  /** Begins to shut down. Unless `now`, running turns finish first. */
  down(now: boolean): void;
}
