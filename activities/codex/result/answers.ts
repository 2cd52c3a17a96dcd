/** What the model said to the user in a run. */
import { z } from 'zod';
import type { Aside } from '../../journal/replies/outbox';
import type { Item } from '../server/protocol';
import type { Speech } from '../../runs/run-report';

const QUIET_TYPES = ['agentMessage', 'reasoning', 'contextCompaction'];
/** A question mark that ends a sentence, and is not part of a link or of code. */
const ASKS = /\?["'”’)*_]*(\s|$)|？/;
const oneQuestionSchema = z.tuple([z.object({ options: z.array(z.string().max(1000)).min(1).max(8) })]);

/** Codex marks a message that is sent in mid-run as a final answer too. */
export function asideOf({ type, id, delivery, text = '', questions }: Item): Aside | null {
  if (type !== 'agentMessage' || delivery !== 'async') return null;
  const options = oneQuestionSchema.safeParse(questions).data?.[0].options;
  return { id, text, isQuestion: !!questions?.length || ASKS.test(text), ...(options && { options }) };
}

function isSpeech(item: Item): boolean {
  return item.type === 'agentMessage' && asideOf(item) === null;
}

export function speechOf(items: Item[], question: { text: string | null; textOrLastMessage: string | null }): Speech {
  const finals = finalAnswers(items);
  return {
    answer: finals.at(-1)?.text ?? items.findLast(isSpeech)?.text ?? null,
    finalAnswers: finals.length,
    earlier: items.flatMap((item): Speech['earlier'] => {
      const aside = asideOf(item);
      if (aside) return [{ ...aside, isPart: false }];
      const isPart = isSpeech(item) && item.phase === 'partial_answer';
      return isPart ? [{ id: item.id, text: item.text ?? '', isQuestion: false, isPart }] : [];
    }),
    openQuestion: question.text,
    awaitsReplyTo: question.textOrLastMessage,
  };
}

/** A model that does not mark its answer has answered with whatever it said after its last step. */
export function finalAnswers(items: Item[]): Item[] {
  const lastStep = items.findLastIndex((item) => !QUIET_TYPES.includes(item.type));
  const lastInput = items.findLastIndex((item) => item.type === 'userMessage');
  return items.filter(
    (item, index) =>
      isSpeech(item) && (item.phase ? item.phase === 'final_answer' && index > lastInput : index > lastStep),
  );
}
