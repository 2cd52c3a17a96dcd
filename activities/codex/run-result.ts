/** Puts what Codex shows of a run that is over into the journal's words. */
import { isAbsolute, relative } from 'node:path';
import type { AnswerFacts, RepairFacts } from '../../contract/facts';
import type { RunOutcome } from '../../contract/states';
import type { Tokens } from '../../contract/turn';
import type { Journal } from '../journal/journal';
import { readOriginal } from '../journal/original';
import type { RunResult } from '../journal/run-ending';
import { type SentRun, sentRuns } from '../journal/runs';
import { requestOf, schemaOf } from '../journal/stored-request';
import { getTurn } from '../journal/turns';
import { schemaMismatch } from './answer-schema';
import { answerOf, finalAnswers, pathsOf } from './answers';
import type { Connection } from './connection';
import { callsLeft, traceOf } from './evidence';
import { outcomeOfFailure } from './failures';
import { readInventory } from './inventory';
import type { Item, NativeTurn } from './protocol';
import { splitAnswer } from './report';
import { readRollout, type RolloutTail } from './rollout';

const KEPT = { errorLength: 600, commandLength: 500 };

export interface Sighting {
  /** Null when Codex knows of no such native turn. */
  native: NativeTurn | null;
  items: Item[];
  /** Why Turnkeep ended the run, or could not read it. */
  cause?: 'stopped' | 'stalled' | 'thread_lost';
  /** Codex's reason for refusing `turn/start`. */
  refusal?: string;
  gotThrough?: boolean;
}

/** The connection is null when no Codex can be reached. */
export async function resultOf(
  journal: Journal,
  connection: Connection | null,
  run: SentRun,
  sighting: Sighting,
): Promise<RunResult> {
  const { native, items } = sighting;
  const tail = await readRollout(run.dispatch.rollout, run.dispatch.offset);
  const trace = traceOf(run.dispatch, items, tail);
  const { outcome, error } = outcomeOf(run, sighting, trace);
  const calls = await callsLeft(connection, run.dispatch, native, tail);
  const { workspace } = getTurn(journal, run.turn);
  const answered = outcome === 'completed' ? await readAnswer(journal, connection, run, items, tail) : {};
  const { answer = null, repair = null, ...spoken } = answered;
  return {
    ending: {
      outcome,
      error: error?.slice(0, KEPT.errorLength).toWellFormed() ?? null,
      trace,
      output: tail?.hasOutput ?? false,
      progress: (tail?.endedCalls ?? 0) > 0,
      ...calls,
      gotThrough: sighting.gotThrough === true || tail?.hasOutput === true,
      answer,
      repair,
    },
    tokens: tail?.tokens ?? ({ input: 0, cachedInput: 0, output: 0 } satisfies Tokens),
    files: [...new Set(items.flatMap(pathsOf))].map((path) => within(workspace, path)),
    commands: commandsOf(items, tail),
    clientIds: [...items.flatMap((item) => item.clientId ?? []), ...(tail?.clientIds ?? [])],
    resetAt: tail?.exhaustedUntil ?? null,
    usedTools: tail === null || tail.callIds.length > 0,
    leftScripts: !!tail?.yieldedScripts,
    prose: null,
    briefs: [],
    findings: null,
    remaining: null,
    ...spoken,
  };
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

function outcomeOf(
  run: SentRun,
  { native, cause, refusal }: Sighting,
  trace: boolean | null,
): { outcome: RunOutcome; error?: string } {
  if (native?.status === 'completed') {
    if (trace !== false || !run.dispatch.hasInput) return { outcome: 'completed' };
    return {
      outcome: 'refused',
      error: 'Codex ended the turn without taking the message. A hook in its config may have blocked it.',
    };
  }
  if (cause === 'stopped') return { outcome: cause };
  if (native?.status === 'failed') return { outcome: outcomeOfFailure(native), error: native.error?.message };
  if (cause) return { outcome: cause };
  if (trace) return { outcome: 'crashed' };
  return refusal === undefined ? { outcome: 'not_found' } : { outcome: 'refused', error: refusal };
}

type Answered = Partial<
  Pick<RunResult, 'prose' | 'briefs' | 'findings' | 'remaining'> & { answer: AnswerFacts; repair: RepairFacts }
>;

async function readAnswer(
  journal: Journal,
  connection: Connection | null,
  run: SentRun,
  items: Item[],
  tail: RolloutTail | null,
): Promise<Answered> {
  const text = answerOf(items);
  const plain = {
    finalAnswers: finalAnswers(items).length,
    schemaMismatch: null,
    reportProblem: null,
    unfinished: null,
  };
  const schema = getTurn(journal, run.turn).hasSchema ? schemaOf(journal.blobs, requestOf(journal, run.turn)) : null;
  if (schema !== null && run.kind !== 'inspect') {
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

  const { prose, report, problem } = splitAnswer(text ?? '');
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
  return {
    prose: prose || null,
    briefs,
    remaining: unfinished?.remaining ?? null,
    answer: {
      ...plain,
      reportProblem: problem,
      unfinished: unfinished && { effectsSettled: unfinished.effectsSettled, inventory: inventory?.digest ?? null },
    },
  };
}
