/** Replies and notices as a chat shows them. A notice names the next step with the chat's own commands. */
import type { Status, TurnView } from '../../../../contract/turn';
import type { Journal } from '../../../journal/store/journal';
import type { StoredPart } from '../../../journal/replies/parts';
import type { Message } from '../../../journal/replies/outbox';
import { findTurn, type StoredTurn } from '../../../journal/store/turns';
import { wholeView } from '../../../journal/reading/view';
import type { ChatError } from '../chat-error';
import { chatOf } from '../origin';
import { type Button, button, pauseOf } from './buttons';
import type { Outgoing } from './outgoing';
import { resultOf } from './results';
import { type Block, literal } from './markup/blocks';
import { parseMarkdown } from './markup/parse';
import type { HostSettings } from '../../../journal/host-settings';

/** What a chat calls a turn: its name is too long to type on a phone. */
export function handleOf(turn: StoredTurn): string {
  return `#${turn.seq}`;
}

/** `prefix` is what starts a command in this chat. */
export function outgoingOf(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  message: Message,
  prefix: string,
): Outgoing {
  const { source, ref } = chatOf(turn);
  const from = turn.parent === null ? [] : [literal(`From ${turn.agent}:`, { bold: true })];
  const view = wholeView(journal, settings, turn, () => null);
  const result = resultOf(view, prefix, settings.sources.get(source)?.merge ?? false);
  if (message.kind === 'notice') {
    const { blocks, ...rest } = noticeOf(journal, turn, view, message, prefix, ref.direct);
    // An answer has had it already.
    return {
      ...rest,
      blocks: [...from, ...blocks],
      footer: turn.endedAt !== null && view.replies.length === 0 ? result : [],
    };
  }
  const blocks = parseMarkdown(message.text);
  const words = [...from, ...(blocks.length > 0 ? blocks : [literal('The agent finished without a message.')])];
  if (message.kind === 'message') {
    const { isQuestion, options = [] } = journal.data(turn.name, message.key, 'message') ?? {};
    const buttons = options
      .filter((option) => option.trim() !== '')
      .map((option) => button(option, 'answer', turn, option));
    return { blocks: words, markdown: message.text, asks: isQuestion, buttons };
  }
  const { question, notes } = view;
  const asked = question === null || message.text.includes(question) ? [] : parseMarkdown(question);
  const rerouted = notes.filter(({ kind }) => kind === 'reroute').map(({ text }) => literal(text, { italic: true }));
  return { blocks: words, markdown: message.text, footer: [...asked, ...rerouted, ...result], asks: question !== null };
}

/** For a turn whose request the service will not show to the bot. */
export function unreadableNotice(turn: StoredTurn, { message }: ChatError, prefix: string): Outgoing {
  const handle = handleOf(turn);
  const next = `Once the bot may read this chat, ${prefix}resume ${handle} goes on. ${prefix}stop ${handle} ends it.`;
  const why = `I may not read your message back, which I do before each step (${message}). \`turnkeep doctor\` checks the scopes.`;
  return {
    blocks: [literal(`${handle} waiting: source`, { bold: true }), literal(why), literal(next)],
    buttons: [button('Try now', 'resume', turn, 'waiting/source'), button('Stop', 'stop', turn)],
  };
}

/** It has none of the refused words, since those may be the cause. */
export function refusedNotice(
  { owner, file }: StoredPart,
  turn: StoredTurn | undefined,
  error: ChatError,
  prefix: string,
): Outgoing {
  const what = file === null ? 'a message' : 'a file';
  const words = turn
    ? `The service refused ${what} of ${handleOf(turn)} (${error.message}). On the host, \`turnkeep show ${owner}\` has all of it. ${prefix}resend ${handleOf(turn)} tries an answer again.`
    : `The service refused ${what} that I had for you (${error.message}).`;
  return { blocks: [literal(words)] };
}

function noticeOf(
  journal: Journal,
  turn: StoredTurn,
  { approval, findings, behindHold }: TurnView,
  message: Extract<Message, { kind: 'notice' }>,
  prefix: string,
  direct: boolean,
): Outgoing {
  const { status } = message;
  const heading = literal(`${handleOf(turn)} ${status.state}${status.reason ? `: ${status.reason}` : ''}`, {
    bold: true,
  });
  const command = (name: string, ...words: string[]): string => `\`${[prefix + name, ...words].join(' ')}\``;
  const hint = direct ? '' : ' Mention me with the command.';
  const notice = (what: Block[], next: string, buttons: Button[] = []): Outgoing => ({
    blocks: [heading, ...what, ...parseMarkdown(next)],
    buttons,
  });
  const stop = button('Stop', 'stop', turn);

  if (status.state === 'queued') {
    const hold = findTurn(journal, behindHold ?? status.blockedBy ?? '');
    const what = `It is behind ${hold ? handleOf(hold) : 'a turn'}, which is held. It is kept, and starts once that is settled.`;
    return notice(
      [literal(what)],
      `${command('ls')} shows what that needs, and ${command('new')} starts a conversation beside it.${hint}`,
    );
  }
  if (status.reason === 'approval' && approval) {
    const why = literal(`Codex asks for approval.${approval.reason ? ` ${approval.reason}` : ''}`);
    const subject: Block = { type: 'code', language: '', text: approval.subject || '(not named)' };
    const buttons = [button('Approve', 'approve', turn, approval.id), button('Deny', 'deny', turn, approval.id), stop];
    return notice(
      [why, subject],
      `${command('approve', approval.id)} or ${command('deny', approval.id)}.${hint}`,
      buttons,
    );
  }
  if (status.reason === 'question') {
    const answer = command('resume', handleOf(turn), 'YOUR ANSWER');
    const next = `Reply to this, or write ${answer}. ${command('stop', handleOf(turn))} ends it.${hint}`;
    return { ...notice([literal(message.text)], next, [stop]), asks: true };
  }
  const found = status.reason === 'unknown_effect' && findings ? parseMarkdown(findings) : [];
  const next = nextStep(status, command('resume', handleOf(turn)), command('stop', handleOf(turn)));
  if (next === null)
    return notice(
      [literal(status.detail ?? 'The agent ended the turn with no further word.')],
      (status.next ?? '').replace('`turnkeep show` has what it did', `${command('log')} has what it did`),
    );
  const resume = button(status.state === 'held' ? 'Resume' : 'Try now', 'resume', turn, pauseOf(journal, turn));
  // Where a resume would change nothing, the words do not offer one either.
  return notice(
    [literal(message.text), ...found],
    next + hint,
    next.includes(`${prefix}resume`) ? [resume, stop] : [stop],
  );
}

/** Null for an ending, which has its own words. */
function nextStep(
  { state, reason, expectedResetAt, nextCheckAt }: Status,
  resume: string,
  stop: string,
): string | null {
  if (state !== 'waiting' && state !== 'held') return null;
  switch (reason) {
    case 'quota':
    case 'provider': {
      const when = expectedResetAt
        ? `, probably at ${clock(expectedResetAt)}`
        : nextCheckAt
          ? `; the next check is at ${clock(nextCheckAt)}`
          : '';
      return `It goes on by itself${when}. ${resume} tries now, and ${stop} ends it.`;
    }
    case 'disk':
    case 'host':
    case 'sandbox':
    case 'host_error':
      return `It goes on by itself once that is mended on the host. ${stop} ends it.`;
    case 'thread_busy':
      return `It goes on by itself once the thread is closed there. ${stop} ends it.`;
    case 'login':
      return `It goes on by itself once someone runs \`codex login\` on the host. ${stop} ends it.`;
    case 'images_unsupported':
      return `It goes on by itself once the agent has a model that takes images. ${stop} ends it.`;
    case 'usage_limit':
      return `Once there is quota: ${resume}. ${stop} ends it.`;
    case 'thread_lost':
      return `${resume} gives the request to a new thread, and ${stop} ends it.`;
    default:
      return `The work so far is kept. ${resume} goes on, with any text that you add, and ${stop} ends it.`;
  }
}

function clock(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
}
