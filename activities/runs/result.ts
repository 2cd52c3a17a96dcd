/** Turns a runner's report into the result that the journal records. */
import { KINDS } from '../../contract/policy';
import { splitAnswer } from '../answer/report';
import { notesOf } from '../journal/runs/notes';
import type { RunResult } from '../journal/runs/run-ending';
import type { SentRun } from '../journal/runs/runs';
import type { Journal } from '../journal/store/journal';
import { getTurn } from '../journal/store/turns';
import { clip, readAnswer } from './answer';
import type { RunFailure, RunReport, Speech } from './run-report';
import type { RunHandle } from './runner';

/** What Turnkeep itself knows of how a run ended. */
export interface Circumstances {
  /** Why it ended the run, or could not read it. */
  cause?: 'stopped' | 'stalled' | 'question' | 'limit' | 'thread_lost';
  /** The runner's reason, if its refusal to start the run is known to be final. */
  refusal?: string;
  gotThrough?: boolean;
}

/** There is no handle for a run whose process is gone. */
export async function resultOf(
  journal: Journal,
  run: SentRun,
  report: RunReport,
  circumstances: Circumstances,
  handle: RunHandle | null,
): Promise<RunResult> {
  const { end, evidence, speech, tokens, files, commands, log, clientIds, usedTools, leftScripts } = report;
  const { works } = KINDS[run.kind];
  const asked = circumstances.cause === 'question' ? speech.awaitsReplyTo : speech.openQuestion;
  const { ending, ...forSharedWaits } =
    end === null || end === 'completed'
      ? { ending: endingOf(journal, run, report, circumstances), resetAt: null }
      : end;
  const isCompleted = ending.outcome === 'completed';
  const { hasSchema } = getTurn(journal, run.turn);
  const { answer = null, repair = null, ...spoken } = isCompleted ? await readAnswer(journal, run, report, handle) : {};
  return {
    ending: {
      ...ending,
      error: clip(ending.error),
      ...evidence,
      gotThrough: circumstances.gotThrough === true || evidence.output,
      answer,
      repair,
    },
    ...{ tokens, files, commands, log, clientIds, usedTools, leftScripts },
    ...forSharedWaits,
    messages: works ? messagesOf(speech, isCompleted && !hasSchema) : [],
    question: works && !isCompleted ? asked : null,
    prose: null,
    briefs: [],
    findings: null,
    remaining: null,
    ...spoken,
  };
}

/** A part of an answer that no reply will carry goes out as a message. */
function messagesOf({ earlier }: Speech, replyHasParts: boolean): RunResult['messages'] {
  return earlier.flatMap(({ isPart, ...message }) => {
    if (!isPart) return message;
    return replyHasParts ? [] : { ...message, text: splitAnswer(message.text).prose };
  });
}

function endingOf(
  journal: Journal,
  run: SentRun,
  { end, speech, evidence: { trace } }: RunReport,
  { cause, refusal }: Circumstances,
): RunFailure['ending'] {
  if (end === 'completed') {
    if (trace !== false || !run.dispatch.hasInput) return { outcome: 'completed', error: null };
    const hook = notesOf(journal, run.turn).findLast(({ kind }) => kind === 'hook')?.text;
    const why = hook ?? 'A hook in its config may have blocked it.';
    return { outcome: 'refused', cause: 'hook', error: `Codex ended the turn without taking the message. ${why}` };
  }
  // A steer may have answered the question just before the interrupt.
  if (cause === 'question' && speech.awaitsReplyTo === null) return { outcome: 'stalled', error: null };
  if (cause) return { outcome: cause, error: null };
  if (trace) return { outcome: 'crashed', error: null };
  return refusal === undefined ? { outcome: 'not_found', error: null } : { outcome: 'refused', error: refusal };
}
