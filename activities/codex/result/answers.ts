/** What the model said to the user in a run. */
import type { Aside } from '../../journal/replies/outbox';
import type { Item } from '../server/protocol';
import { type SplitAnswer, splitAnswer } from '../../answer/report';

const QUIET_TYPES = ['agentMessage', 'reasoning', 'contextCompaction'];
/** A question mark that ends a sentence, and is not part of a link or of code. */
const ASKS = /\?["'”’)*_]*(\s|$)|？/;

/** Codex marks a message that is sent in mid-run as a final answer too. */
export function asideOf({ type, id, delivery, text = '', questions }: Item): Aside | null {
  if (type !== 'agentMessage' || delivery !== 'async') return null;
  return { id, text, isQuestion: !!questions?.length || ASKS.test(text) };
}

function isSpeech(item: Item): boolean {
  return item.type === 'agentMessage' && asideOf(item) === null;
}

export function partialAnswers(items: Item[]): Item[] {
  return items.filter((item) => isSpeech(item) && item.phase === 'partial_answer');
}

/** A model that does not mark its answer has answered with whatever it said after its last step. */
export function finalAnswers(items: Item[]): string[] {
  const lastStep = items.findLastIndex((item) => !QUIET_TYPES.includes(item.type));
  const lastInput = items.findLastIndex((item) => item.type === 'userMessage');
  return items
    .filter(
      (item, index) =>
        isSpeech(item) && (item.phase ? item.phase === 'final_answer' && index > lastInput : index > lastStep),
    )
    .map((item) => item.text ?? '');
}

export function answerOf(items: Item[]): string | null {
  return finalAnswers(items).at(-1) ?? items.findLast(isSpeech)?.text ?? null;
}

/** The parts of the answer that came ahead of it belong to its prose. A report counts only at the very end. */
export function wholeAnswer(items: Item[]): SplitAnswer {
  const answer = answerOf(items) ?? '';
  const { prose, ...rest } = splitAnswer(answer);
  const parts = partialAnswers(items).map(({ text = '' }) => splitAnswer(text).prose);
  const ahead = parts.filter((part) => part.trim() !== '' && !prose.includes(part));
  return { ...rest, prose: [...ahead, prose].filter(Boolean).join('\n\n') };
}

/** The files that a patch changed. A patch that failed halfway has changed some of them. */
export function pathsOf({ type, status, changes = [] }: Item): string[] {
  return type === 'fileChange' && status !== 'declined' ? changes.map(({ path }) => path) : [];
}
