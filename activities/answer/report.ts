import { z } from 'zod';
import { parseJson, stringifyJson } from '../../contract/json';
import { NAME } from '../../contract/names';
import { messageOf } from '../../contract/refusal';
import { MAX_HANDOFFS } from '../../contract/states';
import { ReportScanner } from './report-scanner';

export interface ReportedHandoff {
  to: string;
  /** The brief as compact JSON, its numbers spelled as written. A missing one is `null`. */
  brief: string;
  wellFormed: boolean;
  /** The brief's `context`, if it is well formed. */
  context: string | null;
  /** A string as it is, anything else as its JSON: what a repair must return as `context`. */
  asText: string;
}

export interface Report {
  unfinished: { remaining: string; effectsSettled: boolean } | null;
  handoffs: ReportedHandoff[];
  /** Set when the answer only asks. */
  question?: string;
}

export interface SplitAnswer {
  prose: string;
  report: Report | null;
  /** Why the answer's block was refused. */
  problem: string | null;
}

const nonBlank = z.string().regex(/\S/, 'must not be blank');

const briefSchema = z.strictObject({ purpose: nonBlank, context: z.string(), acceptance: z.array(z.string()).min(1) });

const handoffSchema = z.strictObject({
  to: z.string().regex(NAME, "must be an agent's name"),
  brief: z.unknown().optional(),
});

const blockSchema = z.strictObject({
  v: z.literal(1).optional(),
  unfinished: z.strictObject({ remaining: nonBlank, effectsSettled: z.boolean().default(false) }).nullish(),
  question: nonBlank.nullish(),
  // Counted first, so that a huge list is not checked entry by entry.
  handoffs: z.array(z.unknown()).max(MAX_HANDOFFS).pipe(z.array(handoffSchema)).nullish(),
});

/** Parts a final answer into what the user reads and the report block at its very end, if it has one. */
export function splitAnswer(answer: string): SplitAnswer {
  const scanner = new ReportScanner();
  scanner.feed(answer);
  const { block } = scanner;
  if (block === null) return { prose: answer, report: null, problem: null };
  const prose = answer.slice(0, block.proseEnd);
  try {
    return { prose, report: readReport(answer.slice(block.contentStart, block.contentEnd)), problem: null };
  } catch (error) {
    return { prose, report: null, problem: causeOf(error).slice(0, 300).toWellFormed() };
  }
}

function readReport(content: string): Report {
  const { unfinished, handoffs, question } = blockSchema.parse(parseJson(content));
  return { unfinished: unfinished ?? null, handoffs: (handoffs ?? []).map(readHandoff), ...(question && { question }) };
}

function readHandoff({ to, brief = null }: z.infer<typeof handoffSchema>): ReportedHandoff {
  const { success, data } = briefSchema.safeParse(brief);
  return {
    to,
    brief: stringifyJson(brief),
    wellFormed: success,
    context: data?.context ?? null,
    asText: briefAsText(brief),
  };
}

export function briefAsText(brief: unknown): string {
  return typeof brief === 'string' ? brief : stringifyJson(brief);
}

function causeOf(error: unknown): string {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  if (issue === undefined) return messageOf(error);
  return issue.path.length === 0 ? `${issue.message}.` : `${issue.path.join('.')}: ${issue.message}.`;
}
