import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';

/** One request that Codex made to the model. It carries the whole thread so far. */
export interface ModelRequest {
  threadId: string;
  /** Codex's id for the native turn. */
  turnId: string;
  model: string;
  body: Record<string, unknown>;
  /** The body as it was sent, with the earlier items that a WebSocket leaves out. For checks that parsing would blur, such as how a number is written. */
  rawBody: string;
  /** Each user text in the thread, exact and in order, without the context that Codex adds. */
  texts: string[];
  /** The last of `texts`, or the empty string. */
  lastText: string;
  developerTexts: string[];
  /** The user's images in the thread, in order. */
  images: Buffer[];
  /** The output of each tool call in the thread. */
  toolOutputs: string[];
  /** How many tool outputs follow the last user message: 0 in the first request for it. */
  step: number;
  /** The names of the tools offered. In code mode, also those that a script can call. */
  tools: string[];
  codeMode: boolean;
  /** Codex asks for a summary of the thread, which it keeps in place of the rest. */
  compaction: boolean;
  authorization: string | null;
  accountId: string | null;
}

const Part = z.object({ text: z.string().optional(), image_url: z.string().optional() });
const Tool = z.object({
  type: z.string(),
  name: z.string().optional(),
  description: z.string().optional(),
  get tools() {
    return z.array(Tool).optional();
  },
});
const Item = z.object({
  type: z.string().default('message'),
  role: z.string().optional(),
  content: z.array(Part).nullish(),
  output: z.union([z.string(), z.array(Part)]).optional(),
  tools: z.array(Tool).optional(),
});
const Body = z.object({
  model: z.string(),
  input: z.array(Item),
  tools: z.array(Tool).optional(),
  client_metadata: z.object({ 'x-codex-turn-metadata': z.string().optional() }).nullish(),
});
const TurnMetadata = z.object({ turn_id: z.string().default('') });

/** Codex sends its own context in the user's role, and on the wire only its wording tells it apart. */
const CONTEXT = [
  /^<(environment_context|turn_aborted|skill|subagent_notification)>\n[^]*\n<\/\1>$/,
  /^# AGENTS\.md instructions[^]*<\/INSTRUCTIONS>$/,
  /^Another language model started to solve this problem/,
];

export function parseModelRequest(headers: IncomingHttpHeaders, rawBody: string): ModelRequest {
  const body = z.record(z.string(), z.unknown()).parse(JSON.parse(rawBody));
  const { model, input, tools = [], client_metadata: metadata } = Body.parse(body);
  // A WebSocket's headers are those of its first turn.
  const turn = metadata?.['x-codex-turn-metadata'] ?? header(headers, 'x-codex-turn-metadata') ?? '{}';
  const parts = input.flatMap(userParts);
  const texts = textsOf(parts);
  const lastMessage = input.findLastIndex((item) => userParts(item).length > 0);
  const names = [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap(toolNames);
  return {
    threadId: header(headers, 'thread-id') ?? '',
    turnId: TurnMetadata.parse(JSON.parse(turn)).turn_id,
    model,
    body,
    rawBody,
    texts,
    lastText: texts.at(-1) ?? '',
    developerTexts: input.flatMap((item) => (item.role === 'developer' ? textsOf(item.content ?? []) : [])),
    images: parts.flatMap(({ image_url: url }) => (url ? Buffer.from(url.slice(url.indexOf(',') + 1), 'base64') : [])),
    toolOutputs: input.flatMap(outputsOf),
    step: input.slice(lastMessage + 1).flatMap(outputsOf).length,
    tools: names,
    codeMode: names.includes('exec'),
    compaction: input.at(-1)?.type === 'compaction_trigger',
    authorization: header(headers, 'authorization'),
    accountId: header(headers, 'chatgpt-account-id'),
  };
}

export function header(headers: IncomingHttpHeaders, name: string): string | null {
  return headers[name]?.toString() ?? null;
}

function userParts(item: z.infer<typeof Item>): z.infer<typeof Part>[] {
  if (item.role !== 'user') return [];
  return (item.content ?? []).filter(({ text = '' }) => !CONTEXT.some((pattern) => pattern.test(text)));
}

function textsOf(parts: z.infer<typeof Part>[]): string[] {
  return parts.flatMap((part) => part.text ?? []);
}

function outputsOf({ output }: z.infer<typeof Item>): string[] {
  if (output === undefined) return [];
  return [typeof output === 'string' ? output : textsOf(output).join('\n')];
}

function toolNames(tool: z.infer<typeof Tool>): string[] {
  if (tool.tools) return tool.tools.flatMap(toolNames);
  // The tools of a script are listed only as headings in the description of `exec`.
  const nested = tool.name === 'exec' ? (tool.description?.match(/(?<=^### `)\w+/gm) ?? []) : [];
  return [tool.name ?? tool.type, ...nested];
}
