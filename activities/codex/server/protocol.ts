/** The parts of the app-server's protocol that we read. */
import { z } from 'zod';

/** Other fields stay, since the effects of a turn are judged on them. */
export const itemSchema = z.looseObject({
  type: z.string(),
  id: z.string(),
  text: z.string().optional(),
  phase: z.enum(['commentary', 'partial_answer', 'final_answer']).nullish().catch(null),
  delivery: z.string().nullish().catch(null),
  questions: z.array(z.unknown()).nullish().catch(null),
  clientId: z.string().nullish(),
  status: z.string().nullish().catch(null),
  command: z.string().optional(),
  exitCode: z.number().nullish().catch(null),
  aggregatedOutput: z.string().nullish(),
  changes: z
    .array(
      z.object({
        path: z.string(),
        diff: z.string().catch(''),
        kind: z.object({ move_path: z.string().nullish() }).optional().catch(undefined),
      }),
    )
    .optional(),
});
export type Item = z.infer<typeof itemSchema>;

const turnErrorSchema = z.object({ message: z.string(), codexErrorInfo: z.unknown() });
export type TurnError = z.infer<typeof turnErrorSchema>;

export const nativeTurnSchema = z.object({
  id: z.string(),
  status: z.string(),
  error: turnErrorSchema.nullish(),
  /** Unix seconds. */
  completedAt: z.number().nullish(),
});
export type NativeTurn = z.infer<typeof nativeTurnSchema>;

export const threadReplySchema = z.object({
  thread: z.object({ id: z.string(), path: z.string(), status: z.object({ type: z.string() }) }),
});

export const terminalSchema = z.object({ itemId: z.string(), processId: z.string() });
export type Terminal = z.infer<typeof terminalSchema>;

const ofTurn = z.object({ turnId: z.string() });

const tokens = z
  .object({ inputTokens: z.number(), cachedInputTokens: z.number(), outputTokens: z.number() })
  .transform((used) => ({ input: used.inputTokens, cachedInput: used.cachedInputTokens, output: used.outputTokens }));

export const threadEventSchema = z.discriminatedUnion('method', [
  z.object({ method: z.literal(['turn/started', 'turn/completed']), params: z.object({ turn: nativeTurnSchema }) }),
  z.object({ method: z.literal(['item/started', 'item/completed']), params: ofTurn.extend({ item: itemSchema }) }),
  z.object({
    method: z.literal('item/agentMessage/delta'),
    params: ofTurn.extend({ itemId: z.string(), delta: z.string() }),
  }),
  z.object({
    method: z.literal('serverRequest/resolved'),
    params: z.object({ requestId: z.union([z.string(), z.number()]) }),
  }),
  z.object({
    method: z.literal('thread/tokenUsage/updated'),
    params: ofTurn.extend({ tokenUsage: z.object({ total: tokens, last: tokens }) }),
  }),
  z.object({ method: z.literal('error'), params: ofTurn.extend({ willRetry: z.boolean() }) }),
  z.object({ method: z.literal(['warning', 'guardianWarning']), params: z.object({ message: z.string() }) }),
  z.object({
    method: z.literal(['deprecationNotice', 'configWarning']),
    params: z.object({ summary: z.string(), details: z.string().nullish() }),
  }),
  z.object({ method: z.literal('model/rerouted'), params: z.object({ fromModel: z.string(), toModel: z.string() }) }),
  z.object({
    method: z.literal('hook/completed'),
    params: z.object({
      run: z.object({
        eventName: z.string(),
        status: z.string(),
        entries: z.array(z.object({ kind: z.string(), text: z.string() })),
      }),
    }),
  }),
  z.object({
    method: z.literal('mcpServer/startupStatus/updated'),
    params: z.object({ name: z.string(), status: z.string(), error: z.string().nullish() }),
  }),
]);
export type ThreadEvent = z.infer<typeof threadEventSchema>;
export const THREAD_EVENTS = new Set(
  threadEventSchema.options.flatMap((option) => [...option.shape.method.values]) as string[],
);

export const envelopeSchema = z.object({
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
  params: z.looseObject({ threadId: z.string().nullish() }).nullish(),
  result: z.unknown().optional(),
  error: z.object({ code: z.number(), message: z.string() }).optional(),
});
export type Envelope = z.infer<typeof envelopeSchema>;
