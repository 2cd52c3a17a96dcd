/** Reads the answer of a run that completed, as its kind and its request call for. */
import { KINDS } from '../../contract/policy';
import type { AnswerFacts, RepairFacts } from '../../contract/facts';
import { type SplitAnswer, splitAnswer } from '../answer/report';
import { schemaMismatch } from '../answer/schema';
import { requestOf, schemaOf } from '../journal/requests/stored-request';
import { readOriginal } from '../journal/runs/original';
import type { RunResult } from '../journal/runs/run-ending';
import { type SentRun, sentRuns } from '../journal/runs/runs';
import type { Journal } from '../journal/store/journal';
import { getTurn } from '../journal/store/turns';
import type { RunReport, Speech } from './run-report';
import type { RunHandle } from './runner';

const MAX_ERROR_LENGTH = 600;

type Answered = Partial<
  Pick<RunResult, 'prose' | 'briefs' | 'findings' | 'remaining' | 'question'> & {
    answer: AnswerFacts;
    repair: RepairFacts;
  }
>;

export function clip(error: string | null): string | null {
  return error?.slice(0, MAX_ERROR_LENGTH).toWellFormed() ?? null;
}

/** The parts of the answer that came ahead of it belong to its prose. A report counts only at the very end. */
export function wholeAnswer({ answer, earlier }: Speech): SplitAnswer {
  const { prose, ...rest } = splitAnswer(answer ?? '');
  const parts = earlier.filter(({ isPart }) => isPart).map(({ text }) => splitAnswer(text).prose);
  const ahead = parts.filter((part) => part.trim() !== '' && !prose.includes(part));
  return { ...rest, prose: [...ahead, prose].filter(Boolean).join('\n\n') };
}

export async function readAnswer(
  journal: Journal,
  run: SentRun,
  { speech, toolSteps }: RunReport,
  handle: RunHandle | null,
): Promise<Answered> {
  const plain = { finalAnswers: speech.finalAnswers, schemaMismatch: null, reportProblem: null, unfinished: null };
  const schema = getTurn(journal, run.turn).hasSchema ? schemaOf(journal.blobs, requestOf(journal, run.turn)) : null;
  const { yields } = KINDS[run.kind];
  if (schema !== null && yields === 'answer') {
    const mismatch = clip(schemaMismatch(schema, speech.answer ?? ''));
    return { prose: speech.answer, answer: { ...plain, schemaMismatch: mismatch } };
  }

  const { prose, report, problem } = wholeAnswer(speech);
  if (yields === 'findings') return { findings: prose || null };
  const briefs = report?.handoffs ?? [];
  if (yields === 'briefs') {
    const original = readOriginal(journal, run.turn).handoffs;
    const repair: RepairFacts = {
      toolSteps,
      problem: problem ?? (report === null ? 'there is none' : report.unfinished && 'it reports unfinished work'),
      handoffs: briefs.map(({ to, wellFormed, context }, index) => ({
        to,
        wellFormed,
        contextIsOriginal: context === original[index]?.asText,
      })),
    };
    return { repair, briefs };
  }

  const unfinished = report?.unfinished ?? null;
  const inventory = unfinished && (await handle?.readInventory(sentRuns(journal, run.turn)));
  const hasWords = prose.trim() !== '';
  const question = report?.question ?? (hasWords ? null : speech.openQuestion);
  return {
    prose: hasWords ? prose : (report?.question ?? null),
    question,
    briefs,
    remaining: unfinished?.remaining ?? null,
    answer: {
      ...plain,
      reportProblem: problem,
      asks: question !== null,
      wordless: !hasWords && speech.earlier.every(({ isPart }) => isPart),
      unfinished: unfinished && { effectsSettled: unfinished.effectsSettled, inventory: inventory?.digest ?? null },
    },
  };
}
