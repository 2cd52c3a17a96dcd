/** Every request that Codex can make of its client. */
import { z } from 'zod';
import type { RunnerRequest } from '../../runs/runner';
import type { Item } from './protocol';

export interface ServerRequest {
  id: string | number;
  method: string;
  params: unknown;
}

type ItemOf = (id: string) => Item | undefined;

interface Handling {
  /** For a person who reads that it was declined. */
  what: string;
  /** The reply that lets the turn go on without it. With none, the reply is an error. */
  no?: object;
  yes?: object;
  /** Null unless it is one that a person can approve. */
  read?: (params: unknown, itemOf: ItemOf) => RunnerRequest['approval'];
}

const approvalSchema = z.object({
  itemId: z.string(),
  reason: z.string().nullish(),
  command: z.string().nullish(),
  networkApprovalContext: z.object({ host: z.string() }).nullish(),
  grantRoot: z.string().nullish(),
});
const toolCallSchema = z.object({
  serverName: z.string(),
  message: z.string(),
  _meta: z.object({
    codex_approval_kind: z.literal('mcp_tool_call'),
    tool_name: z.string().nullish(),
    tool_params: z.unknown().optional(),
  }),
});
const messageSchema = z.object({ message: z.string() });
const DECISIONS = { yes: { decision: 'accept' }, no: { decision: 'decline' } };

export const SERVER_REQUESTS: Record<string, Handling | undefined> = {
  'item/commandExecution/requestApproval': {
    what: 'a command',
    ...DECISIONS,
    read(params, itemOf) {
      const asked = approvalSchema.safeParse(params).data;
      if (!asked) return null;
      const host = asked.networkApprovalContext?.host;
      const parts = [asked.command ?? itemOf(asked.itemId)?.command, host && `network access to ${host}`];
      const subject = parts.filter(Boolean).join('\n') || null;
      return { kind: 'command', source: asked.itemId, subject, reason: asked.reason ?? null };
    },
  },
  'item/fileChange/requestApproval': {
    what: 'a change to files',
    ...DECISIONS,
    read(params, itemOf) {
      const asked = approvalSchema.safeParse(params).data;
      if (!asked) return null;
      const paths = itemOf(asked.itemId)?.changes?.map(({ path, kind }) =>
        kind?.move_path ? `${path} (moved to ${kind.move_path})` : path,
      );
      const more = asked.grantRoot ? `, and from now on anything under ${asked.grantRoot}` : '';
      const subject = paths?.length ? paths.join(', ') + more : null;
      return { kind: 'file_change', source: asked.itemId, subject, reason: asked.reason ?? null };
    },
  },
  'mcpServer/elicitation/request': {
    what: "an MCP server's question",
    yes: { action: 'accept', content: {}, _meta: null },
    no: { action: 'decline', content: null, _meta: null },
    read(params) {
      const asked = toolCallSchema.safeParse(params).data;
      if (!asked) return null;
      const { serverName, message, _meta: call } = asked;
      const tool = call.tool_name ? `${serverName}.${call.tool_name}` : `${serverName}: ${message}`;
      const subject = `${tool} ${JSON.stringify(call.tool_params ?? {})}`;
      return { kind: 'mcp_tool', source: serverName, subject, reason: null };
    },
  },
  'item/permissions/requestApproval': {
    what: 'a request for wider permissions',
    no: { permissions: {}, scope: 'turn' },
  },
  'item/tool/requestUserInput': { what: 'a form for the user', no: { answers: {} } },
  // Codex sends these only to a client that offered them, or that speaks its first protocol.
  'item/tool/call': { what: "a call of a client's tool" },
  'account/chatgptAuthTokens/refresh': { what: 'a request for a token' },
  'attestation/generate': { what: 'a request for an attestation' },
  applyPatchApproval: { what: 'a change to files' },
  execCommandApproval: { what: 'a command' },
};

export function readRequest({ id, method, params }: ServerRequest, itemOf: ItemOf): RunnerRequest {
  const { what = method, read } = SERVER_REQUESTS[method] ?? {};
  const message = messageSchema.safeParse(params).data?.message;
  return { id, method, what, message, approval: read?.(params, itemOf) ?? null };
}
