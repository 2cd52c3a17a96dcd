/** One thing that the scripted model does in a response. Make one with the functions of this file. */
export type Move =
  | ({ kind: 'say'; text: string } & SayOptions)
  | ({ kind: 'run'; cmd: string } & RunOptions)
  | { kind: 'patch'; text: string }
  | { kind: 'script'; source: string }
  | { kind: 'call'; name: string; args: unknown }
  | { kind: 'item'; item: Record<string, unknown> }
  | { kind: 'http-error'; status: number; body: unknown; headers: Record<string, string> }
  | { kind: 'event'; event: { type: string } & Record<string, unknown> }
  | { kind: 'usage'; inputTokens: number }
  | { kind: 'hang' }
  | { kind: 'cut' };

export interface SayOptions {
  /** The pieces in which the text streams; by default one. With an async iterable, the script sets the pace. */
  deltas?: Iterable<string> | AsyncIterable<string>;
  phase?: 'commentary' | 'partial_answer' | 'final_answer';
}

export interface RunOptions {
  /** How long Codex waits before it leaves the command running in the background. Its default is 10 s. */
  yieldMs?: number;
  /** Asks to run outside the sandbox, with this justification. */
  escalate?: string;
  workdir?: string;
}

/** Writes a message. The turn ends with it, unless the same response also calls a tool. */
export function say(text: string, options: SayOptions = {}): Move {
  return { kind: 'say', text, ...options };
}

/** Runs a shell command, through a script if the model is a code-mode one. */
export function run(cmd: string, options: RunOptions = {}): Move {
  return { kind: 'run', cmd, ...options };
}

/** Applies a patch in Codex's format, from `*** Begin Patch` to `*** End Patch`. */
export function patch(text: string): Move {
  return { kind: 'patch', text };
}

/** Runs JavaScript in code mode, where `tools` has Codex's tools and `text()` prints. */
export function runScript(source: string): Move {
  return { kind: 'script', source };
}

/** Calls a function tool directly, whether or not it was offered. */
export function callTool(name: string, args: unknown = {}): Move {
  return { kind: 'call', name, args };
}

/** Sends any output item of the Responses API as it is, such as reasoning or a web search. */
export function outputItem(item: Record<string, unknown>): Move {
  return { kind: 'item', item };
}

/** Refuses the request as a used-up plan does. `resetsAt` is in Unix seconds. */
export function usageLimit({ resetsAt }: { resetsAt?: number } = {}): Move {
  const headers: Record<string, string> = {
    'x-codex-primary-used-percent': '100',
    'x-codex-primary-window-minutes': '300',
  };
  if (resetsAt !== undefined) headers['x-codex-primary-reset-at'] = String(resetsAt);
  const body = { error: { type: 'usage_limit_reached', plan_type: 'pro', resets_at: resetsAt } };
  return { kind: 'http-error', status: 429, body, headers };
}

/** Refuses the request. A body that is not a string is sent as JSON. It must be the response's first move. */
export function httpError(
  status: number,
  body: unknown = { error: { message: `Scripted HTTP ${status}` } },
  headers: Record<string, string> = {},
): Move {
  return { kind: 'http-error', status, body, headers };
}

/** Sends any event of the Responses API as it is. `response.failed` and `response.incomplete` end the response. */
export function streamEvent(type: string, fields: Record<string, unknown> = {}): Move {
  return { kind: 'event', event: { type, ...fields } };
}

/** Reports that the request took this many tokens. Near the model's limit, Codex compacts the thread. */
export function useTokens(inputTokens: number): Move {
  return { kind: 'usage', inputTokens };
}

/** Leaves the stream open and silent until Codex gives it up. */
export function hang(): Move {
  return { kind: 'hang' };
}

/** Drops the connection after the earlier moves, before the response is complete. */
export function cutStream(): Move {
  return { kind: 'cut' };
}
