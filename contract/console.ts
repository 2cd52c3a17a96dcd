/** What the console's routes take and give. The page takes only the types, so that it need not bundle zod. */
import { z } from 'zod';
import { listQuerySchema } from './api';
import type { TurnEvent } from './events';
import { SANDBOXES } from './settings';
import { approvalSchema, changesSchema, checkSchema, statusSchema, tokensSchema } from './turn';

const time = z.iso.datetime();
const count = z.string().regex(/^\d{1,15}$/, 'expected a whole number');

export const consoleLinkSchema = z.object({
  url: z.string().describe('The console, with `#code=` and a code that works once.'),
  expiresAt: time,
});
export type ConsoleLink = z.infer<typeof consoleLinkSchema>;

export const signInSchema = z.strictObject({ code: z.string().max(200) });

export const sessionSchema = z.object({
  id: z.string().describe('Names the session, and gives no access.'),
  createdAt: time,
  expiresAt: time,
});
export type Session = z.infer<typeof sessionSchema>;

export const signedInSchema = sessionSchema.extend({
  secret: z.string().describe('Send it as "Authorization: Bearer <secret>". It is given only this once.'),
});
export type SignedIn = z.infer<typeof signedInSchema>;

/** Every turn is in exactly one. */
export const SECTIONS = [
  /** It is held, or it ended on a question that nobody has answered or dismissed. */
  'needs_you',
  /** It completed or failed, and is not merged, discarded or marked as reviewed. */
  'to_review',
  /** It is running, waiting or queued. */
  'active',
  /** It is reviewed, stopped or withdrawn. */
  'past',
] as const;
export type Section = (typeof SECTIONS)[number];

export const questionSchema = z.object({ title: z.string(), options: z.array(z.string()) });
export type Question = z.infer<typeof questionSchema>;

/** A turn in a list. Every text in it is cut to a size, and the turn's own route has the whole. */
export const turnSummarySchema = z.object({
  turn: z.string(),
  number: z.number(),
  conversation: z.string(),
  agent: z.string(),
  title: z.string().describe("The start of the request's first paragraph, or of a handoff's purpose."),
  repository: z.string().nullable().describe("The user's checkout or folder. Null for a folder that the host made."),
  branch: z.string().nullable().describe('The branch of its worktree. Null if it works in none.'),
  parent: z.string().nullable().describe('The turn that handed this one on.'),
  section: z.enum(SECTIONS),
  ...statusSchema.shape,
  since: time.describe('When it came to this state and reason.'),
  needs: z
    .enum(['question', 'approval', 'check', 'hold'])
    .nullable()
    .describe('What a person is asked for, in `needs_you`. `check` is a check that keeps failing or cannot run.'),
  questions: z.array(questionSchema),
  approval: approvalSchema.extend({ isCut: z.boolean().describe('`subject` is only the start.') }).nullable(),
  doing: z
    .object({ kind: z.enum(['command', 'patch', 'message', 'check', 'setup']), text: z.string(), at: time })
    .nullable()
    .describe('The last thing that a running turn began or said.'),
  excerpt: z.string().nullable().describe('The start of its answer.'),
  check: checkSchema.nullable().describe('It has `output` only if it failed.'),
  changes: changesSchema.nullable(),
  tokens: tokensSchema,
  images: z.number().describe('How many the request has.'),
  review: z.enum(['merged', 'discarded']).nullable(),
  reviewedAt: time.nullable().describe('When it was marked as reviewed.'),
  createdAt: time,
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  revision: z.string().describe('Changes whenever its log or its timeline grows.'),
  link: z.string().nullable().describe('The turn in the Temporal UI.'),
});
export type TurnSummary = z.infer<typeof turnSummarySchema>;

export const sectionCountsSchema = z.object({
  needs_you: z.number(),
  to_review: z.number(),
  active: z.number(),
  past: z.number(),
});
export type SectionCounts = z.infer<typeof sectionCountsSchema>;

export const inboxQuerySchema = z.strictObject({
  section: z.enum(SECTIONS).optional(),
  state: listQuerySchema.shape.state,
  repository: z.string().optional().describe('As a summary has it.'),
  conversation: z.string().optional(),
  text: z
    .string()
    .max(200)
    .optional()
    .describe("Words that must all be in the turn's name, title or agent, in any case."),
  before: count.transform(Number).optional().describe('The `next` of an earlier page.'),
  limit: count.transform(Number).pipe(z.number().min(1).max(200)).prefault('50'),
});
export type InboxQuery = z.output<typeof inboxQuerySchema>;

export const inboxPageSchema = z.object({
  turns: z.array(turnSummarySchema).describe('The last to be sent comes first.'),
  next: z.string().nullable().describe('Give it as `before` for the next page. Null on the last.'),
  counts: sectionCountsSchema.describe('Of all the turns that pass the filters, in whichever section.'),
});
export type InboxPage = z.infer<typeof inboxPageSchema>;

export const markSchema = z
  .strictObject({
    turns: z.array(z.string()).max(500).optional(),
    conversation: z.string().optional().describe('All its turns that are in `to_review`.'),
    through: z.number().optional().describe('All turns in `to_review` whose `number` is at most this.'),
    reviewed: z.boolean().default(true).describe('False takes the mark off `turns`.'),
  })
  .refine(
    ({ turns, conversation, through, reviewed }) =>
      [turns, conversation, through].filter((each) => each !== undefined).length === 1 &&
      (reviewed || turns !== undefined),
    'give one of turns, conversation and through, and turns to take a mark off',
  );
export type Mark = z.input<typeof markSchema>;

export const markedSchema = z.object({ marked: z.number().describe('How many turns it changed.') });
export type Marked = z.infer<typeof markedSchema>;

export const conversationViewSchema = z.object({
  conversation: z.string(),
  agent: z.string(),
  workspace: z.string(),
  repository: z.string().nullable(),
  branch: z.string().nullable().describe('The branch of its worktree. Null if it works in none.'),
  baseBranch: z.string().nullable().describe('The branch that a merge goes into.'),
});
export type ConversationView = z.infer<typeof conversationViewSchema>;

export const spanSchema = z.object({
  kind: z.enum(['queued', 'waiting', 'held', 'run', 'check', 'setup']),
  label: z.string().nullable().describe('The reason, the kind of run, or the command.'),
  outcome: z
    .string()
    .nullable()
    .describe('Of a run: its outcome. Of a check or a set-up: passed, failed, broken, not_known or cut_short.'),
  startedAt: time,
  endedAt: time.nullable().describe('Null while it lasts.'),
});
export type Span = z.infer<typeof spanSchema>;

export const timelineSchema = z.object({
  createdAt: time,
  endedAt: time.nullable(),
  spans: z.array(spanSchema).describe('By their start. A hold for an approval lies inside its run.'),
});
export type Timeline = z.infer<typeof timelineSchema>;

export const choicesSchema = z.object({
  repositories: z
    .array(
      z.object({
        path: z.string(),
        exists: z.boolean(),
        isGit: z.boolean().describe('Whether it can have worktrees.'),
        until: z.string().nullable().describe('Its default check.'),
      }),
    )
    .describe('Those that turns have worked in, the latest first, and then those that the config names.'),
  agents: z.array(
    z.object({
      name: z.string(),
      model: z.string().nullable(),
      sandbox: z.enum(SANDBOXES),
      approvals: z.enum(['never', 'on-request']),
      workspace: z.string().nullable(),
    }),
  ),
});
export type Choices = z.infer<typeof choicesSchema>;

export const quotaSchema = z.object({
  result: z.enum(['read', 'failed', 'impossible']).describe('`impossible` is for a login that has no such quota.'),
  at: time,
  allowed: z.boolean().nullable().describe("The provider's own verdict."),
  windows: z.array(
    z.object({
      id: z.string().describe('`codex/primary` is the short window, and `codex/secondary` the long one.'),
      usedPercent: z.number(),
      resetsAt: time.nullable(),
    }),
  ),
});
export type Quota = z.infer<typeof quotaSchema>;

export const hostEventsQuerySchema = z.strictObject({
  conversation: z.string().optional().describe("Also carry this conversation's `delta` events."),
});

/** The one stream for all turns. */
export type HostEvent =
  /** It comes first, and again when too much has changed to list. The reader loads what it shows afresh. */
  | { type: 'reset'; counts: SectionCounts }
  /** These turns are new or have changed. `counts` are of all turns. */
  | { type: 'turns'; turns: TurnSummary[]; counts: SectionCounts }
  /** A stream that opens in the middle of a message gets all of it so far as one piece. */
  | Extract<TurnEvent, { type: 'delta' }>;
