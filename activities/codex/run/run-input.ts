import { type JsonValue, parseJson } from '../../../contract/json';
import type { RunPlan } from '../../../contract/steps';
import type { Journal } from '../../journal/store/journal';
import { readOriginal } from '../../journal/runs/original';
import { workOfEndedRuns } from '../../journal/runs/run-ending';
import { requestOf, schemaOf } from '../../journal/requests/stored-request';
import type { StoredTurn } from '../../journal/store/turns';
import { lostThreadNote, noteFor, repairPrompt, WORKSPACE_CHANGED } from '../../answer/guidance';
import { imageUrls } from './image-input';
import { textInput } from '../thread/native';
import { othersWroteSince } from '../../journal/queue/last-writers';
import { resumesOf } from '../../journal/runs/resumes';

/** What `turn/start` carries. Each text of a person's is an item of its own, exactly as it came. */
export async function inputOf(
  journal: Journal,
  turn: StoredTurn,
  plan: RunPlan,
): Promise<{ input: object[]; outputSchema?: JsonValue }> {
  const { blobs } = journal;
  if (plan.says === 'repair') return { input: [textInput(repairPrompt(readOriginal(journal, turn.name)))] };

  const request = requestOf(journal, turn.name);
  const input: object[] = [];
  if (plan.says === 'request' || plan.says === 'request_again') {
    const text = blobs.text(request.text);
    if (text !== '') input.push(textInput(text));
    const urls = await imageUrls(request.images.map((image) => blobs.get(image)));
    input.push(...urls.map((url) => ({ type: 'image', url })));
  }
  const texts = [
    plan.says === 'request_again' ? whatRanBefore(journal, turn.name) : noteFor(plan.says),
    plan.kind !== 'inspect' && othersWroteSince(journal, turn) ? WORKSPACE_CHANGED : null,
    ...resumesOf(journal, turn.name).map(({ seq, text }) =>
      text !== null && plan.resumes.includes(seq) ? blobs.text(text) : null,
    ),
  ];
  input.push(...texts.filter((text) => text !== null).map(textInput));
  const schema = plan.kind === 'inspect' ? null : schemaOf(blobs, request);
  return { input, outputSchema: schema === null ? undefined : parseJson(schema) };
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
