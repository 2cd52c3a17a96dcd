import { z } from 'zod';
import { parseOrNull } from '../../os/parse-or-null';

const Parts = z.array(z.object({ text: z.string().optional() }));

/** `local_shell_call` is left out on purpose: no model is offered that tool, and nothing here follows it to its end. */
const ResponseItem = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('message'),
    role: z.enum(['user', 'assistant', 'developer', 'system']),
    content: Parts,
    internal_chat_message_metadata_passthrough: z
      .object({ content_item_kinds: z.array(z.string()).nullish() })
      .nullish(),
  }),
  z.object({
    type: z.literal('function_call'),
    call_id: z.string(),
    name: z.string(),
    namespace: z.string().nullish(),
    arguments: z.string(),
  }),
  z.object({ type: z.literal('custom_tool_call'), call_id: z.string(), name: z.string(), input: z.string() }),
  z.object({
    type: z.literal(['function_call_output', 'custom_tool_call_output']),
    // An output that a client added by itself belongs to no call.
    call_id: z.string().nullish(),
    name: z.string().nullish(),
    output: z.union([z.string().transform((text) => [{ text }]), Parts]),
  }),
  z.object({ type: z.literal('agent_message') }),
  z.object({ type: z.literal(['reasoning', 'tool_search_call', 'web_search_call', 'image_generation_call']) }),
  z.object({
    type: z.literal([
      'additional_tools',
      'tool_search_output',
      'configuration_update',
      'compaction',
      'compaction_trigger',
      'context_compaction',
    ]),
  }),
]);

const TurnItem = z.discriminatedUnion('type', [
  z.object({ type: z.literal('UserMessage'), client_id: z.string().nullish(), content: Parts }),
  z.object({
    type: z.literal('CommandExecution'),
    id: z.string(),
    process_id: z.string().nullish(),
    exit_code: z.number().nullish(),
  }),
  z.object({ type: z.literal(['FileChange', 'McpToolCall', 'DynamicToolCall']), id: z.string() }),
  z.object({ type: z.literal(['AgentMessage', 'Reasoning', 'Plan', 'WebSearch', 'ImageGeneration']) }),
  z.object({ type: z.literal(['ImageView', 'Sleep', 'HookPrompt', 'FunctionCallOutput', 'ContextCompaction']) }),
  z.object({ type: z.literal(['CollabAgentToolCall', 'SubAgentActivity', 'EnteredReviewMode', 'ExitedReviewMode']) }),
  z.object({ type: z.literal('Extension'), kind: z.enum(['clock.sleep', 'web.search', 'image_gen.generation']) }),
]);

const Window = z.object({ used_percent: z.number(), resets_at: z.number().nullish() }).nullish();

/** `thread_rolled_back` is left out on purpose: the thread then lacks items that this file has. */
const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal(['task_started', 'turn_aborted']), turn_id: z.string() }),
  z.object({
    type: z.literal('task_complete'),
    turn_id: z.string(),
    error: z.object({ codex_error_info: z.string() }).nullish().catch(null),
  }),
  z.object({ type: z.literal('item_completed'), turn_id: z.string(), item: TurnItem }),
  z.object({
    type: z.literal('token_count'),
    rate_limits: z.object({ limit_id: z.string().nullish(), primary: Window, secondary: Window }).nullish().catch(null),
  }),
  z.object({ type: z.literal(['thread_settings_applied', 'thread_goal_updated']) }),
]);

const Sessions = z.record(z.string(), z.object({ status: z.string().optional() }).nullable());

const count = z.number().catch(0);
const Usage = z.object({ input_tokens: count, cached_input_tokens: count, output_tokens: count });

/** `realtime_item` is left out on purpose: only another client's voice session writes it. */
const Line = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('response_item'),
    payload: ResponseItem,
    metadata: z.object({ compaction_output: z.boolean().optional() }).nullish(),
  }),
  z.object({ type: z.literal('event_msg'), payload: Event }),
  z.object({ type: z.literal('token_usage_record'), payload: z.object({ usage: Usage.nullish() }) }),
  z.object({
    type: z.literal('world_state'),
    payload: z.object({ state: z.object({ command_sessions: z.object({ sessions: Sessions.nullish() }).nullish() }) }),
  }),
  z.object({
    type: z.literal(['session_meta', 'turn_context', 'compacted', 'dynamic_tools_updated', 'security_risk_score']),
  }),
  z.object({ type: z.literal(['inter_agent_communication', 'inter_agent_communication_metadata']) }),
]);

export type RolloutLine = z.infer<typeof Line>;
export type ResponseItem = z.infer<typeof ResponseItem>;
export type RolloutEvent = z.infer<typeof Event>;

/** Null for a line that is torn, or whose type or shape is not listed above. */
export function parseRolloutLine(line: string): RolloutLine | null {
  return parseOrNull(Line, line);
}

export function textsOf(parts: z.infer<typeof Parts>): string[] {
  return parts.flatMap((part) => part.text ?? []);
}
