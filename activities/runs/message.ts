import type { RunPlan } from '../../contract/steps';
import { othersWroteSince } from '../journal/queue/last-writers';
import { resumesOf } from '../journal/runs/resumes';
import type { Journal } from '../journal/store/journal';
import { readOriginal } from '../journal/runs/original';
import { workOfEndedRuns } from '../journal/runs/run-ending';
import { requestOf, schemaOf } from '../journal/requests/stored-request';
import type { StoredTurn } from '../journal/store/turns';
import { lostThreadNote, noteFor, repairPrompt, WORKSPACE_CHANGED } from '../answer/guidance';
import type { RunMessage } from './runner';

/** What a run tells the model. Each text of a person's is a part of its own, exactly as it came. */
export function messageFor(journal: Journal, turn: StoredTurn, plan: RunPlan): RunMessage {
  const { blobs } = journal;
  if (plan.says === 'repair')
    return { parts: [{ text: repairPrompt(readOriginal(journal, turn.name)) }], schema: null };

  const request = requestOf(journal, turn.name);
  const parts: RunMessage['parts'] = [];
  if (plan.says === 'request' || plan.says === 'request_again') {
    const text = blobs.text(request.text);
    if (text !== '') parts.push({ text });
    parts.push(...request.images.map((image) => ({ image: blobs.get(image) })));
  }
  const texts = [
    plan.says === 'request_again' ? whatRanBefore(journal, turn.name) : noteFor(plan.says),
    plan.kind !== 'inspect' && othersWroteSince(journal, turn) ? WORKSPACE_CHANGED : null,
    ...resumesOf(journal, turn.name).map(({ seq, text }) =>
      text !== null && plan.resumes.includes(seq) ? blobs.text(text) : null,
    ),
  ];
  parts.push(...texts.flatMap((text) => (text === null ? [] : { text })));
  return { parts, schema: plan.kind === 'inspect' ? null : schemaOf(blobs, request) };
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
