/** Which turn a command means. It is always one of its own chat's. */
import { Refusal } from '../../../../contract/refusal';
import type { HostSettings } from '../../../journal/host-settings';
import type { Journal } from '../../../journal/store/journal';
import type { StoredTurn } from '../../../journal/store/turns';
import { chatOf, type Recipient } from '../origin';
import { handleOf } from '../outbound/notices';
import type { Channels } from './channels';
import type { Inbox } from './inbox';

/** How many finished turns a command can reach. */
export const REACHABLE_FINISHED = 200;

export interface CommandScope {
  journal: Journal;
  settings: HostSettings;
  inbox: Inbox;
  channels: Channels;
  to: Recipient;
  sentAtMs: number;
  prefix: string;
}

/** A command in a thread means that thread's turns. One outside any thread falls back on the whole chat. */
export function nearest({ to }: CommandScope, turns: StoredTurn[]): StoredTurn[] {
  const here = turns.filter((turn) => chatOf(turn).ref.thread === to.thread);
  return here.length === 0 && isOutsideThreads(to) ? turns : here;
}

export function isOutsideThreads({ thread, replyTo }: Recipient): boolean {
  return thread === null || thread === replyTo;
}

export function named({ prefix }: CommandScope, turns: StoredTurn[], word: string): StoredTurn {
  const turn = turns.find((each) => [handleOf(each), String(each.seq), each.name].includes(word));
  if (turn) return turn;
  throw new Refusal(
    'not_found',
    `This chat has no turn ${JSON.stringify(word.slice(0, 140))}. ${prefix}ls lists its turns.`,
  );
}

export function only({ prefix }: CommandScope, verb: string, [turn, ...others]: StoredTurn[]): StoredTurn {
  if (turn && others.length === 0) return turn;
  const what = turn
    ? `That could mean ${[turn, ...others].map(handleOf).join(' or ')}: say which.`
    : `There is nothing to ${verb} here.`;
  throw new Refusal('conflict', `${what} ${prefix}ls lists this chat's turns.`);
}
