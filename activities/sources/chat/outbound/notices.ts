/** Replies and notices as a chat shows them. A notice names the next step with the chat's own commands. */
import type { Status } from '../../../../contract/turn';
import type { Journal } from '../../../journal/store/journal';
import { notesOf } from '../../../journal/runs/notes';
import type { Message } from '../../../journal/replies/outbox';
import { questionOf } from '../../../journal/runs/questions';
import { findTurn, type StoredTurn } from '../../../journal/store/turns';
import { wholeView } from '../../../journal/reading/view';
import { type Block, literal } from './markup/blocks';
import { parseMarkdown } from './markup/parse';
import type { HostSettings } from '../../../journal/host-settings';

/** What a chat calls a turn: its name is too long to type on a phone. */
export function handleOf(turn: StoredTurn): string {
  return `#${turn.seq}`;
}

/** `prefix` is what starts a command in this chat. */
export function blocksOf(
  journal: Journal,
  settings: () => HostSettings,
  turn: StoredTurn,
  message: Message,
  prefix: string,
  direct: boolean,
): Block[] {
  const from = turn.parent === null ? [] : [literal(`From ${turn.agent}:`, { bold: true })];
  if (message.kind !== 'notice') {
    const blocks = parseMarkdown(message.text);
    const question = message.kind === 'reply' ? questionOf(journal, turn) : null;
    const asked = question === null || message.text.includes(question) ? [] : parseMarkdown(question);
    const rerouted =
      message.kind === 'reply' ? notesOf(journal, turn.name).filter(({ kind }) => kind === 'reroute') : [];
    const words = blocks.length > 0 ? blocks : [literal('The agent finished without a message.')];
    return [...from, ...words, ...asked, ...rerouted.map(({ text }) => literal(text, { italic: true }))];
  }
  const { status } = message;
  const { approval, findings, behindHold } = wholeView(journal, settings(), turn, () => null);
  const heading = literal(`${handleOf(turn)} ${status.state}${status.reason ? `: ${status.reason}` : ''}`, {
    bold: true,
  });
  const command = (name: string, ...words: string[]): string => `\`${[prefix + name, ...words].join(' ')}\``;
  const hint = direct ? '' : ' Mention me with the command.';
  const notice = (what: Block[], next: string): Block[] => [...from, heading, ...what, ...parseMarkdown(next)];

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
    return notice([why, subject], `${command('approve', approval.id)} or ${command('deny', approval.id)}.${hint}`);
  }
  if (status.reason === 'question') {
    const answer = command('resume', handleOf(turn), 'YOUR ANSWER');
    return notice([literal(message.text)], `Answer with ${answer}, or ${command('stop', handleOf(turn))}.${hint}`);
  }
  const found = status.reason === 'unknown_effect' && findings ? parseMarkdown(findings) : [];
  const next = nextStep(status, command('resume', handleOf(turn)), command('stop', handleOf(turn)));
  return notice([literal(message.text), ...found], next === null ? (status.next ?? '') : next + hint);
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
