/** What the turns at one gate have in common. */
import type { Status } from '../../../contract/turn';
import { readSharedWait } from './shared-waits';
import { type Journal, stored } from '../store/journal';
import { getTurn, type StoredTurn } from '../store/turns';
import { type WaitKind, waitKeyOf } from './wait-store';
import type { HostSettings } from '../host-settings';

const WAIT_OF_REASON: Partial<Record<string, WaitKind>> = {
  login: 'login',
  quota: 'quota',
  usage_limit: 'quota',
  provider: 'provider',
};

/** The first in line looks for them all. The timers of the others only cover a lost wake, and are not worth showing. */
export function withSharedCheck(journal: Journal, settings: HostSettings, turn: StoredTurn, standing: Status): Status {
  const kind = turn.obstacle === null ? WAIT_OF_REASON[standing.reason ?? ''] : undefined;
  const shared = kind ? readSharedWait(journal, settings, waitKeyOf(journal, settings, kind, turn.agent)) : null;
  if (shared?.scout) return { ...standing, nextCheckAt: null };
  const first = shared?.first && shared.first !== turn.name ? getTurn(journal, shared.first) : null;
  if (!first || (kind !== 'provider' && first.seq > turn.seq)) return standing;
  const { reason, detail, nextCheckAt, expectedResetAt } = stored<Status>(first.standing);
  const words = reason === 'quota' && standing.reason === 'quota' ? { detail } : {};
  return { ...standing, ...words, nextCheckAt, expectedResetAt };
}
