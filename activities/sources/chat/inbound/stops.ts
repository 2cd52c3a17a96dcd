/** What `/stop` ends: turns, and the requests that it has overtaken. */
import { Refusal } from '../../../../contract/refusal';
import { stop } from '../../../journal/runs/controls';
import type { StoredTurn } from '../../../journal/store/turns';
import { chatOf } from '../origin';
import { handleOf } from '../outbound/notices';
import type { ChatMessage } from '../service';
import { type CommandScope, isOutsideThreads, named, nearest, only } from './targets';

/** A request that is no turn yet, such as one whose file is still on its way. */
export interface Unstarted {
  messages: ChatMessage[];
  /** Where it would be answered. */
  thread: string | null;
}

/** Returns the answer. Throws a `Refusal` if it did nothing. */
export function runStop(scope: CommandScope, turns: StoredTurn[], unstarted: Unstarted[], word: string): string {
  const open = turns.filter(({ endedAt, stop: cause }) => endedAt === null && cause === null);
  const dropped = word === 'all' ? unstarted : word ? [] : meantInstead(scope, open, unstarted);
  const one = (): StoredTurn => (word ? named(scope, turns, word) : only(scope, 'stop', ahead(nearest(scope, open))));
  const chosen = word === 'all' ? open : dropped.length > 0 ? [] : [one()];
  for (const turn of chosen) stop(scope.journal, turn.name);
  for (const { messages } of dropped) scope.inbox.settle(messages, () => null);

  const stopping = chosen.filter((turn) => open.includes(turn));
  const words = [
    stopping.length > 0 && `Stopping ${stopping.map(handleOf).join(', ')}.`,
    dropped.length > 0 &&
      `Dropped ${dropped.length === 1 ? 'a request' : `${dropped.length} requests`} that had not started.`,
  ];
  return words.filter(Boolean).join(' ') || 'Nothing of it was still open here, apart from what it may have handed on.';
}

/** The turn that holds up this channel is the one meant, not those queued behind it. */
function ahead(here: StoredTurn[]): StoredTurn[] {
  return here.filter(({ state, reason }) => here.length === 1 || state !== 'queued' || reason !== 'conversation');
}

/** The request that a bare `/stop` would mean if it were a turn by now. */
function meantInstead({ to, prefix }: CommandScope, open: StoredTurn[], unstarted: Unstarted[]): Unstarted[] {
  if (open.some((turn) => chatOf(turn).ref.thread === to.thread)) return [];
  const here = unstarted.filter(({ thread }) => thread === to.thread);
  if (here.length > 0 || !isOutsideThreads(to)) return here.slice(0, 1);
  if (unstarted.length === 0 || open.length + unstarted.length === 1) return unstarted;
  throw new Refusal(
    'conflict',
    `That could mean several requests, of which not all have started. Write it in the thread of one, or write ${prefix}stop all.`,
  );
}
