import { z } from 'zod';
import type { JsonValue } from './json';
import { RUN_KINDS, RUN_OUTCOMES, STATES } from './states';

const time = z.iso.datetime();
const answer = z.unknown().meta({ description: 'Text, or raw JSON for a turn with a schema.' }) as z.ZodType<JsonValue>;

/** Where a turn stands, and why. */
export const statusSchema = z.object({
  state: z.enum(STATES),
  reason: z.string().nullable(),
  detail: z.string().nullable().describe('What happened.'),
  next: z.string().nullable().describe('What the user can do.'),
  nextCheckAt: time.nullable(),
  expectedResetAt: time.nullable().describe('When the usage limit is expected to lift.'),
  blockedBy: z.string().nullable(),
});
export type Status = z.infer<typeof statusSchema>;

export const tokensSchema = z.object({ input: z.number(), cachedInput: z.number(), output: z.number() });
export type Tokens = z.infer<typeof tokensSchema>;

export const approvalSchema = z.object({
  id: z.string(),
  kind: z.enum(['command', 'file_change', 'mcp_tool']),
  /** The command, the paths, or the tool with its arguments. */
  subject: z.string(),
  reason: z.string().nullable(),
});
export type Approval = z.infer<typeof approvalSchema>;

export const noteSchema = z.object({
  kind: z.enum(['warning', 'reroute', 'hook', 'declined', 'schema', 'tests']),
  text: z.string(),
});
export type Note = z.infer<typeof noteSchema>;

export const handoffSchema = z.object({
  to: z.string(),
  state: z.enum(['pending', 'sent', 'blocked']),
  reason: z.string().nullable(),
  turn: z.string().nullable(),
  brief: z.string().nullable().describe('The brief as JSON text, until it is sent.'),
});
export type Handoff = z.infer<typeof handoffSchema>;

export const deliverySchema = z.object({
  key: z.string(),
  state: z.enum(['reserved', 'sent', 'confirmed', 'unknown', 'failed']),
  detail: z.string().nullable(),
});
export type Delivery = z.infer<typeof deliverySchema>;

export const overridesSchema = z.object({
  model: z.string().optional(),
  effort: z.string().optional(),
  addDirs: z.array(z.string()).optional(),
  env: z.array(z.string()).optional().describe('The names alone.'),
  hosts: z.array(z.string()).optional().describe('Of `network`. Empty for `local`.'),
});

export const changesSchema = z.object({ files: z.number(), insertions: z.number(), deletions: z.number() });
export type Changes = z.infer<typeof changesSchema>;

export const checkSchema = z.object({
  command: z.string(),
  state: z.enum(['pending', 'passed', 'failed']),
  rounds: z.number().describe('How many times the agent was sent back to fix it.'),
  exitCode: z.number().nullable().describe('Of its last try. Null before that, and if it did not end by itself.'),
  output: z.string().nullable().describe('The end of what its last try printed.'),
});
export type Check = z.infer<typeof checkSchema>;

export const turnViewSchema = z.object({
  turn: z.string(),
  ...statusSchema.shape,
  behindHold: z.string().nullable().describe('The held turn that this one is queued behind, directly or not.'),
  answer: answer.nullable().describe('The last reply. Where a check has not passed, the answer that it keeps back.'),
  replies: z.array(answer),
  unfinished: z.string().nullable(),
  findings: z.string().nullable().describe('What the last inspect run reported.'),
  approval: approvalSchema.nullable(),
  question: z.string().nullable().describe('What the agent asks, when the turn is held for it or has ended on it.'),
  notes: z.array(noteSchema).describe('What Codex warned of, and what was declined with nobody asked.'),
  runs: z.array(
    z.object({
      kind: z.enum(RUN_KINDS),
      outcome: z.enum(RUN_OUTCOMES).nullable(),
      startedAt: time,
      endedAt: time.nullable(),
    }),
  ),
  handoffs: z.array(handoffSchema),
  deliveries: z.array(deliverySchema).describe('The parts sent to a chat.'),
  conversation: z.string(),
  agent: z.string(),
  workspace: z.string(),
  parent: z.string().nullable().describe('The turn that handed this one on.'),
  title: z.string().describe('The start of the request.'),
  createdAt: time,
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  tokens: tokensSchema,
  changedFiles: z.array(z.string()),
  number: z.number().describe('Its place among all turns of the host, from 1. It serves as a short name.'),
  check: checkSchema.nullable(),
  changes: changesSchema.nullable().describe('The size of what it changed. Null where there is no snapshot.'),
  snapshot: z.string().nullable().describe('The git commit that has the workspace as the turn left it.'),
  branch: z.string().nullable().describe('The branch of its worktree. Null if it works in none.'),
  review: z.enum(['merged', 'discarded']).nullable().describe('What became of the work in its worktree.'),
  link: z.string().nullable().describe('The turn in the Temporal UI.'),
});
export type TurnView = z.infer<typeof turnViewSchema>;

/** Bytes in the host's blob store. */
export interface BlobRef {
  blob: string;
  bytes: number;
}

/** Text that travels inline, or as a blob when it is over 64 KiB. */
export type Carried = string | BlobRef;

/** A turn as Temporal carries it. A structured answer is JSON text here, which keeps its numbers as written. */
export type CarriedView = Omit<TurnView, 'answer' | 'replies'> & { answer: Carried | null; replies: Carried[] };
