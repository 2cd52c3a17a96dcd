/** What Codex says beside the work, as notes for the person who reads the turn. */
import { z } from 'zod';
import type { Note } from '../../../contract/turn';
import { readErrorText } from '../result/error-text';
import type { Item, ThreadEvent } from './protocol';

/** Codex copes with these by itself, and a reader could do nothing about them. */
const NOISE = /^Falling back from WebSockets|could not find bubblewrap on PATH/;

export function noteOf({ method, params }: ThreadEvent): Note | null {
  const warning = (text: string): Note | null => (NOISE.test(text) ? null : { kind: 'warning', text });
  switch (method) {
    case 'warning':
    case 'guardianWarning':
      return warning(params.message);
    case 'deprecationNotice':
    case 'configWarning':
      return warning([params.summary, params.details].filter(Boolean).join(' '));
    case 'model/rerouted':
      return { kind: 'reroute', text: `The provider answered with ${params.toModel} in place of ${params.fromModel}.` };
    case 'mcpServer/startupStatus/updated':
      // The server for ChatGPT's apps is Codex's own affair, and fails whenever the provider does.
      if (params.status !== 'failed' || params.name === 'codex_apps') return null;
      return warning(
        `The MCP server ${params.name} did not start. ${readErrorText(params.error ?? 'It gave no reason').sentence}`,
      );
    case 'hook/completed': {
      const { eventName, status, entries } = params.run;
      const words = entries.flatMap(({ kind, text }) => (kind === 'context' ? [] : [text])).join(' ');
      if (status === 'completed') return words ? warning(`A ${eventName} hook says: ${words}`) : null;
      if (status === 'failed') return warning(`A ${eventName} hook failed. ${words}`);
      return { kind: 'hook', text: `A ${eventName} hook said no${words ? `: ${words}` : '.'}` };
    }
    default:
      return null;
  }
}

const refusedCallSchema = z.object({
  type: z.literal('mcpToolCall'),
  server: z.string(),
  tool: z.string(),
  error: z.object({ message: z.string().regex(/approval policy is never/) }),
});

/** Under the policy that we gave it, Codex declines an MCP call without asking. */
export function noteOfItem(item: Item): Note | null {
  const call = item.type === 'mcpToolCall' ? refusedCallSchema.safeParse(item).data : undefined;
  if (!call) return null;
  return {
    kind: 'declined',
    text: `Declined an MCP tool, since this turn asks for no approvals: ${call.server}.${call.tool}`,
  };
}
