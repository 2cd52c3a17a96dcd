import type { SourceVerdict } from '../../contract/facts';
import { noteEdited } from '../journal/runs/controls';
import type { Journal } from '../journal/store/journal';
import { markDelivered, pendingMessage } from '../journal/replies/outbox';
import { getTurn, type Origin, originOf } from '../journal/store/turns';
import { mayStillAsk } from './local';
import type { Source } from './source';

export type Sources = Record<Origin['type'], Source>;

export async function checkSource(journal: Journal, sources: Sources, name: string): Promise<SourceVerdict> {
  const turn = getTurn(journal, name);
  const verdict = mayStillAsk(journal, turn) ? await sources[originOf(turn).type].check(turn) : 'forbidden';
  if (verdict === 'edited') noteEdited(journal, name);
  return verdict;
}

/** False when the source could not take the message just now. */
export async function deliver(journal: Journal, sources: Sources, name: string, key: string): Promise<boolean> {
  const turn = getTurn(journal, name);
  const message = pendingMessage(journal, name, key);
  if (message === null || (turn.stop !== null && turn.endedAt === null)) return true;
  if ((await sources[originOf(turn).type].deliver(turn, message)) === 'retry') return false;
  markDelivered(journal, name, key);
  return true;
}
