import type { SourceVerdict } from '../../contract/facts';
import { noteEdited } from '../journal/runs/controls';
import type { Journal } from '../journal/store/journal';
import { markDelivered, pendingMessage } from '../journal/replies/outbox';
import { getTurn, originOf } from '../journal/store/turns';
import { mayStillAsk } from './local';
import type { Sources } from './source';
import type { HostSettings } from '../journal/host-settings';

export async function checkSource(
  journal: Journal,
  settings: () => HostSettings,
  sources: Sources,
  name: string,
): Promise<SourceVerdict> {
  const turn = getTurn(journal, name);
  if (!mayStillAsk(journal, settings(), turn)) return 'forbidden';
  const verdict = (await sources[originOf(turn).type]?.check(turn)) ?? 'unreachable';
  if (verdict === 'edited') noteEdited(journal, name);
  return verdict;
}

/** False when the source could not take the message just now. */
export async function deliver(journal: Journal, sources: Sources, name: string, key: string): Promise<boolean> {
  const turn = getTurn(journal, name);
  const message = pendingMessage(journal, name, key);
  if (message === null || (turn.stop !== null && turn.endedAt === null)) return true;
  if ((await sources[originOf(turn).type]?.deliver(turn, message)) !== 'done') return false;
  markDelivered(journal, name, key);
  return true;
}
