/** A value as Codex gave it, not yet judged. Null stands for one that is missing. */
export type RawValue = string | number | boolean | null;

/** One item of a thread, cut down to what decides whether it has settled. */
export interface Effect {
  /** Codex's name for the kind of item, such as `commandExecution`. */
  type: string;
  status: RawValue;
  exitCode: RawValue;
  startedAtMs: RawValue;
  completedAtMs: RawValue;
  /** Whether output was recorded. Empty output counts. */
  hasOutput: boolean;
  /** What a person knows it by, such as the command line. One line of at most 80 characters. */
  label: string;
  /** Set for a command or patch that Codex kept no item of, and that is known only from the rollout file. */
  itemless?: true;
}

/** How an item is judged before a remainder. */
export type ItemRule =
  /** It changes nothing outside the thread. */
  | 'harmless'
  /** It changes nothing that matters, but may not be over. */
  | 'timed'
  | 'command'
  | 'patch'
  | 'mcp_call'
  /** The work was done in another thread, which is not read. */
  | 'other_thread'
  /** The work was done by another client of Codex: Turnkeep offers no tool of its own. */
  | 'other_client';

/** Every type of thread item that Codex 0.177.3 has. One that is not here holds a remainder. */
export const ITEM_RULES = {
  userMessage: 'harmless',
  hookPrompt: 'harmless',
  agentMessage: 'harmless',
  functionCallOutput: 'harmless',
  plan: 'harmless',
  reasoning: 'harmless',
  webSearch: 'harmless',
  imageView: 'harmless',
  contextCompaction: 'harmless',
  sleep: 'timed',
  imageGeneration: 'timed',
  commandExecution: 'command',
  fileChange: 'patch',
  mcpToolCall: 'mcp_call',
  collabAgentToolCall: 'other_thread',
  subAgentActivity: 'other_thread',
  enteredReviewMode: 'other_thread',
  exitedReviewMode: 'other_thread',
  dynamicToolCall: 'other_client',
} as const satisfies Record<string, ItemRule>;

export type ItemType = keyof typeof ITEM_RULES;

export type ItemState = 'completed' | 'running' | 'declined' | 'failed';

/** Codex's words for the status of an item. */
export const ITEM_STATES: Record<string, ItemState> = {
  completed: 'completed',
  inProgress: 'running',
  in_progress: 'running',
  declined: 'declined',
  failed: 'failed',
};

/** The types that held a remainder under the first release's rule, by which its histories replay. */
export const TYPES_THAT_USED_TO_HOLD: readonly string[] = [
  'sleep',
  'imageGeneration',
  'hookPrompt',
  'functionCallOutput',
];
