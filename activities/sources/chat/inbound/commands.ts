import { agentNamed } from '../../../journal/requests/admission';
import { answerApproval, pendingApprovals, askedAtMs } from '../../../journal/runs/approvals';
import { resume } from '../../../journal/runs/controls';
import type { Journal } from '../../../journal/store/journal';
import { deliveriesOf, isInDoubt, resend } from '../../../journal/replies/parts';
import { questionOf } from '../../../journal/runs/questions';
import { liveRun } from '../../../journal/runs/runs';
import { findTurn, type StoredTurn } from '../../../journal/store/turns';
import { type Block, literal } from '../outbound/markup/blocks';
import { handleOf } from '../outbound/notices';
import { type CommandName, COMMANDS, isCommandName } from '../command-names';
import type { ChatMessage } from '../service';
import { Refusal } from '../../../../contract/refusal';
import type { JobCommandName } from './job-commands';
import { TIME_SLACK_MS } from './questions';
import { runStop, type Unstarted } from './stops';
import { type CommandScope, named, nearest, only, REACHABLE_FINISHED } from './targets';

const LISTED_FINISHED = 5;

export interface Command {
  name: CommandName;
  rest: string;
}

/** Anything else that starts with a slash, such as a path, is a request. Telegram sends `/start` on first contact. */
export function commandOf({ text, images, files, addressed }: ChatMessage, prefix: string): Command | null {
  const [, mark, word = '', rest = ''] = /^\s*(\S)([a-z]+)(?:\s([\s\S]*))?$/i.exec(text) ?? [];
  if (!addressed || images.length + files.length > 0 || (mark !== '/' && mark !== prefix)) return null;
  const name = word === 'start' && !/\s/.test(rest.trim()) ? 'help' : word.toLowerCase();
  return isCommandName(name) ? { name, rest } : null;
}

/** Acts on this chat's own turns only, and returns the answer. Throws a `Refusal` if it did nothing. */
export function runCommand(
  scope: CommandScope,
  name: Exclude<CommandName, JobCommandName>,
  rest: string,
  unstarted: Unstarted[],
): Block[] {
  const { journal, settings, inbox, channels, to, prefix } = scope;
  const turns = inbox.turnsOf(to.chat, name === 'ls' ? LISTED_FINISHED : REACHABLE_FINISHED);
  const open = turns.filter(({ endedAt, stop: cause }) => endedAt === null && cause === null);
  const word = rest.trim();
  const say = (text: string): Block[] => [literal(text)];
  switch (name) {
    case 'help':
      return say(
        [
          'Write what you want done. The commands are:',
          ...Object.entries(COMMANDS).map(([each, [args, does]]) => `${`${prefix}${each} ${args}`.trim()}: ${does}`),
        ].join('\n'),
      );
    case 'ls':
      return turns.length === 0
        ? say('This chat has no turns yet.')
        : turns.map((turn) => literal(describe(scope, turn)));
    case 'new':
    case 'use': {
      if (name === 'new' && word !== '')
        throw new Refusal('invalid', `Send ${prefix}new by itself, and then the request.`);
      if (name === 'use' && word === '') throw new Refusal('invalid', `Name the agent, as in ${prefix}use default.`);
      agentNamed(settings, name === 'use' ? word : channels.conversationAt(to, settings).agent);
      channels.startConversation(to, to.replyTo, name === 'use' ? word : undefined);
      return say(
        `The next message here starts a new conversation with ${channels.conversationAt(to, settings).agent}. Earlier turns go on.`,
      );
    }
    case 'stop':
      return say(runStop(scope, turns, unstarted, word));
    case 'resume': {
      const [, first = '', after = ''] = /^\s*(\S*)\s?([\s\S]*)$/.exec(rest) ?? [];
      const isNamed = /^#\d+$/.test(first) || findTurn(journal, first) !== undefined;
      const paused = open.filter(({ state }) => state === 'held' || state === 'waiting');
      const turn = isNamed ? named(scope, turns, first) : only(scope, name, nearest(scope, paused));
      if (turn.reason === 'approval')
        throw new Refusal('conflict', `${handleOf(turn)} asks for approval: ${prefix}approve or ${prefix}deny.`);
      const text = isNamed ? after : rest;
      resume(
        journal,
        settings,
        turn.name,
        `chat-${channels.turnIdOf({ ...to, id: to.replyTo })}`,
        text.trim() === '' ? undefined : text,
      );
      return say(`Resuming ${handleOf(turn)}.`);
    }
    case 'approve':
    case 'deny': {
      const idOf = (turn: StoredTurn): string | undefined =>
        pendingApprovals(journal, liveRun(journal, turn.name)).find(({ id }) => word === '' || id === word)?.id;
      const asking = open.filter(idOf);
      const turn = only(scope, name, word ? asking : nearest(scope, asking));
      // A message that was long on its way must not answer a question that its sender never saw.
      if (word === '' && scope.sentAtMs + TIME_SLACK_MS < askedAtMs(journal, turn)) {
        throw new Refusal(
          'conflict',
          `${handleOf(turn)} asked after you wrote that. To answer it: ${prefix}${name} ${idOf(turn) ?? ''}`,
        );
      }
      answerApproval(journal, settings, turn.name, name === 'approve', idOf(turn));
      return say(`${name === 'approve' ? 'Approved' : 'Denied'} for ${handleOf(turn)}.`);
    }
    case 'resend': {
      const inDoubt = turns.filter((each) => doubtsOf(journal, each) > 0);
      const turn = word ? named(scope, turns, word) : only(scope, name, nearest(scope, inDoubt));
      resend(journal, turn.name);
      return say(`Sending again what was in doubt of ${handleOf(turn)}.`);
    }
  }
}

function doubtsOf(journal: Journal, { name }: StoredTurn): number {
  return deliveriesOf(journal, name).filter((part) => part.key.startsWith('reply/') && isInDoubt(part)).length;
}

function describe({ journal, prefix }: CommandScope, turn: StoredTurn): string {
  const handle = handleOf(turn);
  const [approval] = pendingApprovals(journal, liveRun(journal, turn.name));
  const question = questionOf(journal, turn);
  const hints = [
    approval && `Codex asks: ${approval.subject}\n${prefix}approve ${approval.id} or ${prefix}deny ${approval.id}`,
    question !== null && turn.state === 'held' && `The agent asks: ${question}`,
    !approval &&
      turn.state === 'held' &&
      `${prefix}resume ${handle}${question === null ? '' : ' YOUR ANSWER'} or ${prefix}stop ${handle}`,
    doubtsOf(journal, turn) > 0 && `Part of its answer is unknown or failed: ${prefix}resend ${handle}`,
  ];
  return [
    `${handle} ${turn.state}${turn.reason ? ` (${turn.reason})` : ''}, ${turn.agent}: ${turn.title || '(image)'}`,
    ...hints,
  ]
    .filter(Boolean)
    .join('\n');
}
