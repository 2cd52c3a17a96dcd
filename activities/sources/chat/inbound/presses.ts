/** What a button does. It names one approval, one pause, one question or one turn, and its message takes one press. */
import { Refusal } from '../../../../contract/refusal';
import { presentChat } from '../../../journal/chat/channels';
import type { HostSettings } from '../../../journal/host-settings';
import { findPart, markPressed, type StoredPart } from '../../../journal/replies/parts';
import { admit } from '../../../journal/requests/admission';
import { checkTextRequest } from '../../../journal/requests/request';
import { answerApproval, pendingApprovals } from '../../../journal/runs/approvals';
import { resume, stop } from '../../../journal/runs/controls';
import { liveRun } from '../../../journal/runs/runs';
import type { Journal } from '../../../journal/store/journal';
import { getTurn } from '../../../journal/store/turns';
import { chatOrigin, recipientOfPart } from '../origin';
import { type Button, buttonsOf, dataOf, pauseOf } from '../outbound/buttons';
import { handleOf } from '../outbound/notices';
import type { ChatMessage } from '../service';
import { answerQuestion, isUnanswered } from './questions';

export interface Pressed {
  part: StoredPart;
  button: Button;
}

/** Null for anything but a button that this source put in that very chat. */
export function buttonPressed(journal: Journal, source: string, { press = '', chat }: ChatMessage): Pressed | null {
  const part = findPart(journal, Number(/^\d{1,15}/.exec(press)?.[0] ?? 0));
  if (part?.source !== source) return null;
  const own = recipientOfPart(part).chat;
  const button = buttonsOf(part).find((_, index) => dataOf(part, index) === press);
  return button && [own, presentChat(journal, source, own)].includes(chat) ? { part, button } : null;
}

/** Returns the words for the chat, and the turn that the press may have made. Throws a `Refusal` if it did nothing. */
export function press(
  journal: Journal,
  settings: HostSettings,
  message: ChatMessage,
  { part, button }: Pressed,
): { words: string; turn: string | null } {
  const turn = getTurn(journal, button.turn);
  const handle = handleOf(turn);
  const refuse = (why: string): never => {
    throw new Refusal('conflict', `${why} Nothing was changed.`);
  };
  if (findPart(journal, part.seq)?.pressed) refuse('A button of that message has been pressed already.');
  markPressed(journal, part.seq);
  switch (button.does) {
    case 'stop':
      if (turn.endedAt !== null || turn.stop !== null) refuse(`${handle} is over.`);
      stop(journal, turn.name);
      return { words: `Stopping ${handle}.`, turn: null };
    case 'resume':
      if (pauseOf(journal, turn) !== button.value) refuse(`${handle} has moved on since.`);
      resume(journal, settings, turn.name, `chat-${message.id}`, undefined);
      return { words: `Resuming ${handle}.`, turn: null };
    case 'approve':
    case 'deny':
      if (!pendingApprovals(journal, liveRun(journal, turn.name)).some(({ id }) => id === button.value))
        refuse(`${handle} no longer asks for that.`);
      answerApproval(journal, settings, turn.name, button.does === 'approve', button.value);
      return { words: `${button.does === 'approve' ? 'Approved' : 'Denied'} for ${handle}.`, turn: null };
    case 'answer': {
      if (!isUnanswered(journal, part)) refuse(`${handle} no longer asks that.`);
      const words = `Answered ${handle}: ${button.value}`;
      if (turn.placed) return { words, turn: answerQuestion(journal, settings, turn, message, button.value) };
      const ref = { ...recipientOfPart(part), sender: message.sender, messages: [], quoted: null };
      const request = checkTextRequest({ text: button.value });
      const next = { conversation: turn.conversation, id: message.id, request, origin: chatOrigin(part.source, ref) };
      return { words, turn: admit(journal, settings, next).turn.name };
    }
  }
}
