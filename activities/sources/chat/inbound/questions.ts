/** Replies to what the agent has asked. */
import { Refusal } from '../../../../contract/refusal';
import { presentChat } from '../../../journal/chat/channels';
import type { HostSettings } from '../../../journal/host-settings';
import { askingParts, type StoredPart } from '../../../journal/replies/parts';
import { FROM_SOURCE, steer, wasToldSince } from '../../../journal/requests/steers';
import { resume } from '../../../journal/runs/controls';
import { hasGoneOn } from '../../../journal/runs/questions';
import type { Journal } from '../../../journal/store/journal';
import { getTurn, type StoredTurn } from '../../../journal/store/turns';
import { recipientOfPart } from '../origin';
import { handleOf } from '../outbound/notices';
import { type ChatMessage, digestOf } from '../service';

/** Telegram rounds a message's time down to the second. */
export const TIME_SLACK_MS = 1000;

/** Whether nobody has answered the question that the part shows, and its turn has not left it behind. */
export function isUnanswered(journal: Journal, { owner, message }: StoredPart): boolean {
  const turn = getTurn(journal, owner);
  const askedSeq = journal.record(owner, message)?.seq ?? 0;
  if (turn.stop !== null || wasToldSince(journal, owner, askedSeq)) return false;
  return turn.placed === 1 || !hasGoneOn(journal, turn);
}

/** A reply to a question answers it. In a thread, where none can be singled out, so does its asker's next message. */
export function questionAnsweredBy(journal: Journal, source: string, message: ChatMessage): StoredPart | undefined {
  const { quoted, chat, thread, sender, sentAtMs } = message;
  if (quoted === null) return undefined;
  return askingParts(journal, source, quoted.id).find((part) => {
    const to = recipientOfPart(part);
    const isNextInThread =
      quoted.opensThread &&
      to.thread === thread &&
      to.sender === sender &&
      (part.sentAt ?? Infinity) <= sentAtMs + TIME_SLACK_MS;
    const isHere = presentChat(journal, source, to.chat) === chat;
    return isHere && (part.messageId === quoted.id || isNextInThread) && isUnanswered(journal, part);
  });
}

/** For a turn that still has its place. Returns the turn that the text becomes if it comes too late for the run. */
export function answerQuestion(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  { chat, id }: Pick<ChatMessage, 'chat' | 'id'>,
  text: string,
): string {
  const key = FROM_SOURCE + digestOf(chat, id).slice(0, 12);
  if (turn.reason === 'question') resume(journal, settings, turn.name, key, text);
  else if (turn.state !== 'held' || turn.reason === 'approval') steer(journal, settings, turn.name, key, text);
  else
    throw new Refusal(
      'conflict',
      `${handleOf(turn)} is held for another reason. Resume it, with your answer as the text.`,
    );
  return `${turn.conversation}/${key}`;
}
