/** The time of the next check, which the turns at one shared wait have in common. */
import type { Status } from '../../../contract/turn';
import { readSharedWait } from './shared-waits';
import { type Journal, stored } from '../store/journal';
import { getTurn, type StoredTurn } from '../store/turns';
import { waitKeyOf } from './wait-store';
import type { HostSettings } from '../host-settings';
import { pauseRule, SHARED_WAITS } from '../../../contract/policy';

/** The first in line checks for them all. The timers of the others only cover a lost wake, and are not worth showing. */
export function withSharedCheck(journal: Journal, settings: HostSettings, turn: StoredTurn, standing: Status): Status {
  const kind = turn.obstacle === null ? pauseRule(standing.reason)?.sharedWait : null;
  if (!kind) return standing;
  const shared = readSharedWait(journal, settings, waitKeyOf(journal, settings, kind, turn));
  if (shared?.scout) return { ...standing, nextCheckAt: null };
  const first = shared?.first && shared.first !== turn.name ? getTurn(journal, shared.first) : null;
  if (!first || (SHARED_WAITS[kind].triesFirst === 'oldest' && first.seq > turn.seq)) return standing;
  const { reason, detail, nextCheckAt, expectedResetAt } = stored<Status>(first.standing);
  const words = reason === 'quota' && standing.reason === 'quota' ? { detail } : {};
  return { ...standing, ...words, nextCheckAt, expectedResetAt };
}
