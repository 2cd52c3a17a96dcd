import { KINDS } from '../../contract/policy';
import type { RunPlan, Says } from '../../contract/steps';
import { commandsOf, outputOf } from '../journal/jobs/commands';
import { othersWroteSince } from '../journal/queue/last-writers';
import { takenSteers } from '../journal/requests/steers';
import { resumesOf } from '../journal/runs/resumes';
import { sentRuns } from '../journal/runs/runs';
import type { Journal } from '../journal/store/journal';
import { readOriginal } from '../journal/runs/original';
import { workOfEndedRuns } from '../journal/runs/run-ending';
import { requestOf, schemaOf } from '../journal/requests/stored-request';
import type { StoredTurn } from '../journal/store/turns';
import {
  filesNote,
  fixNote,
  lostThreadNote,
  markersNote,
  noteFor,
  quotationNote,
  remainderNote,
  repairPrompt,
  TURNS_VANISHED,
  WORKSPACE_CHANGED,
} from '../answer/guidance';
import { layOutFiles } from './request-files';
import type { RunMessage } from './runner';

/** What a run tells the model. Each text of a person's is a part of its own, exactly as it came. The request's files are put under `filesRoot`. */
export function messageFor(journal: Journal, turn: StoredTurn, plan: RunPlan, filesRoot: string): RunMessage {
  const { blobs } = journal;
  if (plan.says === 'repair')
    return { parts: [{ text: repairPrompt(readOriginal(journal, turn.name)) }], schema: null };

  const request = requestOf(journal, turn.name);
  const parts: RunMessage['parts'] = [];
  const { says, gaps } = plan;
  if (says === 'request' || says === 'request_again' || gaps?.request) {
    const text = blobs.text(request.text);
    parts.push(...(request.quotations ?? []).map((quotation) => ({ text: quotationNote(quotation) })));
    if (text !== '') parts.push({ text });
    parts.push(...request.images.map((image) => ({ image: blobs.get(image) })));
    if (request.files) parts.push({ text: filesNote(layOutFiles(blobs, filesRoot, turn, request.files)) });
  }
  const texts = [
    ...lostInput(journal, turn.name, plan),
    gaps?.turns.length ? TURNS_VANISHED : null,
    says === 'request_again' || (says !== 'request' && (gaps?.request || gaps?.workOfRun))
      ? whatRanBefore(journal, turn.name)
      : null,
    plan.kind === 'continue' && (says === 'request_again' || gaps?.task)
      ? (openTask(journal, turn.name)?.note ?? null)
      : null,
    noteOf(journal, turn.name, says),
    says === 'request' ? conflictsNote(journal, turn.name) : null,
    KINDS[plan.kind].works && othersWroteSince(journal, turn) ? WORKSPACE_CHANGED : null,
    ...resumesOf(journal, turn.name).map(({ seq, text }) =>
      text !== null && plan.resumes.includes(seq) ? blobs.text(text) : null,
    ),
  ];
  parts.push(...texts.flatMap((text) => (text === null ? [] : { text })));
  return { parts, schema: KINDS[plan.kind].yields === 'answer' ? schemaOf(blobs, request) : null };
}

/** The remainder or fix that was cut short, with the note that asked for it. A `continue` run goes on with that. */
export function openTask(journal: Journal, turn: string): { seq: number; note: string } | null {
  const runs = sentRuns(journal, turn).filter(({ kind }) => KINDS[kind].works);
  const { kind, seq = 0 } = runs.slice(runs.findLastIndex(({ ending }) => ending?.answer) + 1)[0] ?? {};
  const note = kind === 'remainder' || kind === 'fix' ? noteOf(journal, turn, kind) : null;
  return note === null ? null : { seq, note };
}

function noteOf(journal: Journal, turn: string, says: Says): string | null {
  if (says === 'fix') return failedCheckNote(journal, turn);
  if (says !== 'remainder') return noteFor(says);
  return remainderNote(sentRuns(journal, turn).findLast((run) => run.yield?.remaining)?.yield?.remaining ?? '');
}

function failedCheckNote(journal: Journal, turn: string): string | null {
  const check = commandsOf(journal, turn, 'check').at(-1);
  return check?.ending ? fixNote(check.command, check.ending.exitCode, outputOf(journal, check)) : null;
}

function conflictsNote(journal: Journal, turn: string): string | null {
  const conflicts = journal.dataIn(turn, 'worktree', 'worktree_made')[0]?.data.conflicts;
  return conflicts ? markersNote(conflicts) : null;
}

/** What people added to the request, and the thread lacks. */
function lostInput(journal: Journal, turn: string, { says, gaps, resumes: fresh }: RunPlan): string[] {
  const lacksAll = says === 'request_again';
  if (!lacksAll && !gaps) return [];
  const steers = takenSteers(journal, turn).filter(({ id }) => lacksAll || gaps?.steers.includes(id));
  const resumes = resumesOf(journal, turn).flatMap(({ seq, text }) =>
    text !== null && !fresh.includes(seq) && (lacksAll || gaps?.resumes.includes(seq))
      ? { seq, text: journal.blobs.text(text) }
      : [],
  );
  return [...steers, ...resumes].sort((a, b) => a.seq - b.seq).map(({ text }) => text);
}

function whatRanBefore(journal: Journal, turn: string): string {
  const endings = workOfEndedRuns(journal, turn);
  return lostThreadNote(
    endings.flatMap(({ commands }) =>
      commands.map(({ command, exitCode }) => `${command} (exit ${exitCode ?? 'unknown'})`),
    ),
    endings.flatMap(({ files }) => files),
  );
}
