/** Puts what Codex shows of a run that is over into the journal's words. */
import { isAbsolute, relative } from 'node:path';
import type { AnswerFacts, RepairFacts } from '../../../contract/facts';
import type { Tokens } from '../../../contract/turn';
import type { Journal } from '../../journal/store/journal';
import { notesOf } from '../../journal/runs/notes';
import { readOriginal } from '../../journal/runs/original';
import type { RunResult } from '../../journal/runs/run-ending';
import { type SentRun, sentRuns } from '../../journal/runs/runs';
import { requestOf, schemaOf } from '../../journal/requests/stored-request';
import { getTurn } from '../../journal/store/turns';
import { schemaMismatch } from '../../answer/schema';
import { answerOf, asideOf, finalAnswers, partialAnswers, pathsOf, wholeAnswer } from './answers';
import type { Connection } from '../server/connection';
import { callsLeft, traceOf } from './evidence';
import { OpenQuestion } from './open-question';
import { questionBefore } from '../../journal/runs/questions';
import { readErrorText } from './error-text';
import { readInventory } from './inventory';
import type { Item, NativeTurn } from '../server/protocol';
import { readRollout, type RolloutTail } from '../rollout/rollout';
import { readFailure, type RunFailure } from './run-failure';
import type { CodexServer } from '../server/server';

const KEPT = { errorLength: 600, commandLength: 500 };

export interface RunEvidence {
  /** Null when Codex knows of no such native turn. */
  native: NativeTurn | null;
  items: Item[];
  /** Why Turnkeep ended the run, or could not read it. */
  cause?: 'stopped' | 'stalled' | 'question' | 'thread_lost';
  /** Codex's reason for refusing `turn/start`. */
  refusal?: string;
  gotThrough?: boolean;
  retryDelayMs?: number;
}

/** The connection is null when no Codex can be reached. */
export async function resultOf(
  { journal, server }: { journal: Journal; server: CodexServer },
  connection: Connection | null,
  run: SentRun,
  evidence: RunEvidence,
): Promise<RunResult> {
  const { native, items, cause, retryDelayMs = 0 } = evidence;
  const tail = await readRollout(run.dispatch.rollout, run.dispatch.offset);
  const trace = traceOf(run.dispatch, items, tail);
  const open = new OpenQuestion(questionBefore(journal, run), items);
  const asked = cause === 'question' ? open.textOrLastMessage : open.text;
  const { ending, ...forSharedWaits } =
    native?.status === 'failed' && cause !== 'stopped'
      ? await readFailure(connection, run, {
          native,
          tail,
          retryDelayMs,
          gotThrough: !!evidence.gotThrough,
          login: server.login,
        })
      : { ending: endingOf(journal, run, evidence, trace, asked), resetAt: null };
  const { outcome } = ending;
  const calls = await callsLeft(connection, run.dispatch, native, tail);
  const { workspace, hasSchema } = getTurn(journal, run.turn);
  const speaks = run.kind !== 'inspect' && run.kind !== 'repair';
  const answered = outcome === 'completed' ? await readAnswer(journal, connection, run, items, tail) : {};
  const { answer = null, repair = null, ...spoken } = answered;
  return {
    ending: {
      ...ending,
      error: ending.error?.slice(0, KEPT.errorLength).toWellFormed() ?? null,
      trace,
      output: tail?.hasOutput ?? false,
      progress: (tail?.endedCalls ?? 0) > 0,
      ...calls,
      gotThrough: evidence.gotThrough === true || tail?.hasOutput === true,
      answer,
      repair,
    },
    tokens: tail?.tokens ?? ({ input: 0, cachedInput: 0, output: 0 } satisfies Tokens),
    files: [...new Set(items.flatMap(pathsOf))].map((path) => within(workspace, path)),
    commands: commandsOf(items, tail),
    clientIds: [...items.flatMap((item) => item.clientId ?? []), ...(tail?.clientIds ?? [])],
    ...forSharedWaits,
    messages: speaks ? messagesOf(items, outcome === 'completed' && !hasSchema) : [],
    question: speaks && outcome !== 'completed' ? asked : null,
    usedTools: tail === null || tail.callIds.length > 0,
    leftScripts: !!tail?.yieldedScripts,
    prose: null,
    briefs: [],
    findings: null,
    remaining: null,
    ...spoken,
  };
}

/** A part of an answer that no reply will carry goes out as a message. */
function messagesOf(items: Item[], replyHasParts: boolean): RunResult['messages'] {
  const parts = replyHasParts ? [] : partialAnswers(items);
  return items.flatMap(
    (item) =>
      asideOf(item) ??
      (parts.includes(item) ? { id: item.id, text: wholeAnswer([item]).prose, isQuestion: false } : []),
  );
}

/** A command that was cut short leaves no item, and is the one that a person most needs to know of. */
function commandsOf(items: Item[], tail: RolloutTail | null): RunResult['commands'] {
  const shown = items.filter(({ type }) => type === 'commandExecution');
  const cutShort = tail?.unendedCalls.filter(({ id }) => !shown.some((item) => item.id === id)) ?? [];
  return [
    ...shown.map(({ command = '', exitCode = null }) => ({ command, exitCode })),
    ...cutShort.map(({ text }) => ({ command: text, exitCode: null })),
  ].map(({ command, exitCode }) => ({ command: command.slice(0, KEPT.commandLength).toWellFormed(), exitCode }));
}

export function within(workspace: string, path: string): string {
  const inside = isAbsolute(path) ? relative(workspace, path) : path;
  return inside.startsWith('../') ? path : inside;
}

function endingOf(
  journal: Journal,
  run: SentRun,
  { native, cause, refusal }: RunEvidence,
  trace: boolean | null,
  asked: string | null,
): RunFailure['ending'] {
  if (native?.status === 'completed') {
    if (trace !== false || !run.dispatch.hasInput) return { outcome: 'completed', error: null };
    const hook = notesOf(journal, run.turn).findLast(({ kind }) => kind === 'hook')?.text;
    const why = hook ?? 'A hook in its config may have blocked it.';
    return { outcome: 'refused', cause: 'hook', error: `Codex ended the turn without taking the message. ${why}` };
  }
  // A steer may have answered the question just before the interrupt.
  if (cause === 'question' && asked === null) return { outcome: 'stalled', error: null };
  if (cause) return { outcome: cause, error: null };
  if (trace) return { outcome: 'crashed', error: null };
  if (refusal === undefined) return { outcome: 'not_found', error: null };
  return { outcome: 'refused', error: readErrorText(refusal).sentence };
}

type Answered = Partial<
  Pick<RunResult, 'prose' | 'briefs' | 'findings' | 'remaining' | 'question'> & {
    answer: AnswerFacts;
    repair: RepairFacts;
  }
>;

async function readAnswer(
  journal: Journal,
  connection: Connection | null,
  run: SentRun,
  items: Item[],
  tail: RolloutTail | null,
): Promise<Answered> {
  const plain = {
    finalAnswers: finalAnswers(items).length,
    schemaMismatch: null,
    reportProblem: null,
    unfinished: null,
  };
  const schema = getTurn(journal, run.turn).hasSchema ? schemaOf(journal.blobs, requestOf(journal, run.turn)) : null;
  if (schema !== null && run.kind !== 'inspect') {
    const text = answerOf(items);
    return {
      prose: text,
      answer: {
        ...plain,
        schemaMismatch:
          schemaMismatch(schema, text ?? '')
            ?.slice(0, KEPT.errorLength)
            .toWellFormed() ?? null,
      },
    };
  }

  const { prose, report, problem } = wholeAnswer(items);
  if (run.kind === 'inspect') return { findings: prose || null };
  const briefs = report?.handoffs ?? [];
  if (run.kind === 'repair') {
    const original = readOriginal(journal, run.turn).handoffs;
    const steps = items.filter(({ type }) => !['userMessage', 'agentMessage', 'reasoning'].includes(type)).length;
    const repair: RepairFacts = {
      toolSteps: tail && steps + tail.callIds.length + tail.unknownLines,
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
  const inventory = unfinished && connection && (await readInventory(connection, sentRuns(journal, run.turn)));
  const hasWords = prose.trim() !== '';
  const question = report?.question ?? (hasWords ? null : new OpenQuestion(questionBefore(journal, run), items).text);
  return {
    prose: hasWords ? prose : (report?.question ?? null),
    question,
    briefs,
    remaining: unfinished?.remaining ?? null,
    answer: {
      ...plain,
      reportProblem: problem,
      asks: question !== null,
      wordless: !hasWords && !items.some(asideOf),
      unfinished: unfinished && { effectsSettled: unfinished.effectsSettled, inventory: inventory?.digest ?? null },
    },
  };
}
