/** `turnkeep.yaml` once it is read: every default filled in, durations in milliseconds, paths absolute. */

export const SANDBOXES = ['read-only', 'workspace-write', 'danger-full-access'] as const;
export type Sandbox = (typeof SANDBOXES)[number];

export interface Agent {
  /** Null means Codex's own choice. */
  model: string | null;
  effort: string | null;
  workspace: string | null;
  sandbox: Sandbox;
  /** The whole network, with this machine's own ports. */
  network: boolean;
  /** In its place: a loopback of each command's own, and these hosts through Codex's proxy. `*` is any public one. */
  hosts?: string[] | null;
  /** Folders that may be written besides the workspace. Only a request adds any. */
  addDirs?: string[];
  approvals: 'never' | 'on-request';
  /** Set in the environment of the agent's commands. */
  env: Record<string, string>;
  instructions: string | null;
  onUnknownEffect: 'hold' | 'continue';
  /** The agents that this one may hand work to. */
  handoffs: string[];
  /** For each turn whose request names none. */
  maxTimeMs?: number;
  maxTokens?: number;
}

/** The defaults for work in one repository, or in a folder of one. */
export interface Repo {
  /** Run once in each new worktree. */
  setup: string | null;
  until: string | null;
}

export interface Timings {
  /** The first back-off. */
  retryMs: number;
  /** The first check of a wait or hold. It and the back-off double, up to five times this. */
  recheckMs: number;
  /** How long a run may be silent. */
  stallMs: number;
  /** How long a check or a set-up may run. */
  checkMs: number;
}

interface ChatSettings {
  /** Null means the service's own address. */
  url: string | null;
  /** The ids of the senders who may ask. Nobody by default. */
  allow: string[];
  agent: string;
  /** Whether the message that a request quotes, and the thread before it, go to the model. */
  context: boolean;
  /** With `once`, allowed people need no further mention in a thread that has had one. */
  mention: 'always' | 'once';
  /** How long a turn runs before it gets a status message, and the least time between its edits. Null for none. */
  progressMs: number | null;
  /** Whether each conversation gets a worktree of its agent's workspace. */
  worktree: boolean;
  /** Whether the chat may merge and discard those. */
  merge: boolean;
}

export type SourceSettings =
  | (ChatSettings & { type: 'lark'; appId: string; appSecretEnv: string })
  | (ChatSettings & { type: 'slack'; botTokenEnv: string; appTokenEnv: string })
  | (ChatSettings & { type: 'telegram'; tokenEnv: string });

export interface Settings {
  /** Names a new home's host. Null derives a name. */
  host: string | null;
  /** Where the HTTP API listens. Port 0 takes a free one. */
  listen: { address: string; port: number; allowedHosts: string[] };
  /** Programs to use in place of the ones that Turnkeep finds. */
  programs: { codex: string | null; temporal: string | null };
  maxRunningTurns: number;
  timings: Timings;
  notify: string[] | null;
  /** The agents that a start or a signal may reach without coming through the host. Null means all. */
  acceptFromTemporal: string[] | null;
  /** Always has `default`. */
  agents: Map<string, Agent>;
  /** By folder. */
  repos: Map<string, Repo>;
  sources: Map<string, SourceSettings>;
}
