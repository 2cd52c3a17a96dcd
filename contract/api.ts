/** What the routes of the HTTP API take and give. The client takes only the types, since zod is slow to load. */
import { z } from 'zod';
import type { HostStatus, Named, Sent } from './host-api';
import type { JournalRecord, TurnEvent } from './events';
import { QUOTATION_KINDS } from './jobs/attachments';
import type { JsonValue } from './json';
import { SANDBOXES } from './settings';
import { STATES } from './states';
import { turnViewSchema, type TurnView } from './turn';

const rawJson = z.unknown() as z.ZodType<JsonValue>;
const count = z.string().regex(/^\d{1,15}$/, 'expected a whole number');

export const newTurnSchema = z.strictObject({
  conversation: z.string(),
  id: z.string().optional().describe('The same id with the same request is the same turn, so a retry is safe.'),
  text: z
    .string()
    .describe('Reaches the model exactly as it is. It may be blank only beside images, files or quotations.'),
  fileNames: z.array(z.string()).optional().describe("A name for each `file` part, in place of the part's own."),
  quotations: z
    .array(z.strictObject({ author: z.string(), text: z.string(), kind: z.enum(QUOTATION_KINDS) }))
    .optional()
    .describe("Other people's words. Each reaches the model apart from the text, marked as a quotation."),
  metadata: rawJson.optional().describe('Any JSON. It is recorded, and not sent to the model.'),
  schema: rawJson.optional().describe('A JSON Schema for the answer.'),
  agent: z.string().optional(),
  readOnly: z.boolean().optional(),
  model: z.string().optional().describe("For this turn alone, in place of the agent's."),
  effort: z.string().optional().describe("For this turn alone, in place of the agent's."),
  addDirs: z
    .array(z.string())
    .optional()
    .describe('More folders that this turn may write: absolute paths on the host.'),
  env: z.record(z.string(), z.string()).optional().describe("For this turn's commands. The values are never shown."),
  network: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe("For this turn alone: `local`, `*`, or host names. None of them reaches the host's own ports."),
  workspace: z.string().optional().describe('Where a new conversation works: an absolute path on the host.'),
  cwd: z.string().optional().describe('The workspace of a new conversation, if neither it nor its agent names one.'),
  worktree: z.boolean().optional().describe('Work in a git worktree of the workspace, on a new branch.'),
  base: z.string().optional().describe('The branch, tag or commit that the worktree starts from, in place of HEAD.'),
  after: z
    .array(z.string())
    .optional()
    .describe('Turns that must have completed before this one starts. A new worktree starts from their work.'),
  until: z
    .union([z.string(), z.literal(false)])
    .optional()
    .describe("A shell command that must exit with 0 before the turn completes. False turns the repository's off."),
  maxRounds: z.number().optional().describe('How many times the agent is sent back to fix a failing check.'),
  maxTime: z.union([z.number(), z.string()]).optional().describe('Working time: milliseconds, or such as `2h`.'),
  maxTokens: z.number().optional().describe('Input and output tokens, without cached input.'),
});

export const sentSchema = z.object({
  view: turnViewSchema,
  created: z.boolean().describe('False when the same request was already there.'),
  opened: z
    .object({
      model: z.string().nullable(),
      sandbox: z.enum(SANDBOXES),
      network: z.boolean(),
      hosts: z.array(z.string()).nullish().describe("What is reached through Codex's proxy. Empty for `local`."),
      approvals: z.enum(['never', 'on-request']),
    })
    .nullable()
    .describe('Set when this request opened its conversation: what the agent may do there.'),
}) satisfies z.ZodType<Sent>;

export const listQuerySchema = z.strictObject({
  state: z
    .string()
    .transform((states) => states.split(','))
    .pipe(z.array(z.enum(STATES)))
    .optional()
    .describe(`Any of ${STATES.join(', ')}, joined by commas.`),
  conversation: z.string().optional(),
  agent: z.string().optional(),
  answers: z
    .stringbool()
    .optional()
    .describe('With false, `answer` is null and `replies` is empty, so that large answers cost nothing.'),
  since: z.iso
    .datetime({ offset: true })
    .transform((time) => new Date(time).toISOString())
    .optional()
    .describe('Sent at or after this time.'),
  limit: count.transform(Number).pipe(z.number().min(1)).prefault('50'),
});

export const nameQuerySchema = z.strictObject({
  name: z.string().describe("A turn's name, a conversation's, a unique prefix of either, a turn's number, or `last`."),
});

export const namedSchema = z.object({
  kind: z.enum(['turn', 'conversation']),
  conversation: z.string(),
  turn: z.string().describe("The turn that was named, or the conversation's latest."),
  current: z.string().describe("The turn that was named, or the conversation's first open one, or else its latest."),
}) satisfies z.ZodType<Named>;

export const eventsQuerySchema = z.strictObject({
  after: count.optional().describe('The last `seq` that was seen. The Last-Event-ID header goes before it.'),
  live: z.enum(['true', 'false']).default('true').describe('False leaves out the events that have no `seq`.'),
});

export const steerSchema = z.strictObject({
  text: z.string(),
  id: z.string().optional().describe('Makes a retry safe, and names the next turn if the text becomes one.'),
});

export const steeredSchema = z.object({
  view: turnViewSchema,
  next: z.string().nullable().describe('The turn that the text became, if that is known already.'),
});
export type Steered = z.infer<typeof steeredSchema>;

export const resumeSchema = z.strictObject({ text: z.string().optional().describe('A note for the model.') });

export const approvalAnswerSchema = z.strictObject({
  id: z.string().optional().describe('The approval that is meant. Without it, the one that is pending now.'),
});

export const denialSchema = approvalAnswerSchema.extend({
  note: z.string().optional().describe('For the model: why not, or what to do instead.'),
});

export const resendSchema = z.strictObject({
  key: z.string().optional().describe('The part that is meant. Without it, every part of a reply that is in doubt.'),
});

export const downSchema = z.strictObject({
  now: z.boolean().default(false).describe('Do not let running turns finish first.'),
});

export const journalRecordSchema = z.object({
  seq: z.number(),
  at: z.iso.datetime(),
  turn: z.string(),
  type: z.string(),
  key: z.string(),
  data: z.record(z.string(), rawJson),
}) satisfies z.ZodType<JournalRecord>;

const pid = z.number().nullable();
const text = z.string().nullable();

export const hostStatusSchema = z.object({
  host: z.object({ pid, name: text, url: text }),
  codex: z.object({ pid, version: text }),
  temporal: z.object({ pid, address: text, namespace: text, ui: text }),
  sources: z.array(
    z.object({
      name: z.string(),
      type: z.enum(['lark', 'slack', 'telegram']),
      connected: z.boolean(),
      error: text,
      strangers: z.array(z.string()).describe('The ids of the last few senders who were turned away.'),
    }),
  ),
  configError: text.describe('Why the config file on disk is not the one in use.'),
  problems: z
    .array(z.object({ reason: z.enum(['temporal', 'disk', 'temporal_reset']), detail: z.string(), next: z.string() }))
    .optional()
    .describe('What keeps turns from moving, or what a person should know of the machine.'),
}) satisfies z.ZodType<HostStatus>;

export const failureSchema = z.object({
  error: z.object({
    code: z.enum(['invalid', 'conflict', 'not_found', 'unavailable', 'unauthorized', 'forbidden', 'internal']),
    message: z.string(),
  }),
});
export type Failure = z.infer<typeof failureSchema>;

/** A stream also carries the whole turn whenever that is final, held, or queued behind a hold. */
export type StreamEvent = TurnEvent | { type: 'view'; view: TurnView };
