import type { QuotaReading } from '../../../contract/facts';
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';
import { waitKeyOf, storedWaits, saveWait } from './wait-store';
import type { HostSettings } from '../host-settings';

/** A reading that was begun before the latest failure says nothing about it. */
export function recordReading(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  failedAt: number,
  reading: QuotaReading,
): void {
  journal.write(() => {
    const key = waitKeyOf(journal, settings, 'quota', turn);
    const shared = storedWaits(journal).get(key);
    if (shared?.failedAt !== failedAt) return;
    const good = reading.result === 'read' ? reading : null;
    if (good && !shared.recorded) journal.append(turn.name, `quota/${failedAt}`, 'quota_recorded', good);
    const showsBlock = good?.allowed === false || good?.capped || good?.windows.some((each) => each.usedPercent >= 100);
    saveWait(journal, key, {
      ...shared,
      recorded: shared.recorded ?? good,
      latest: reading,
      readings: (shared.readings ?? 0) + 1,
      failedReadings: reading.result === 'failed' ? (shared.failedReadings ?? 0) + 1 : 0,
      sawBlocked: shared.sawBlocked === true || good?.allowed === false,
      // Credits may have been bought while no reading could be had.
      sawNoCredits: shared.sawNoCredits === true || (good ? !good.credits : !shared.recorded),
      sawCap: shared.sawCap === true || good?.capped === true,
      neverBlocked: good ? (shared.neverBlocked ?? !shared.recorded) && !showsBlock : shared.neverBlocked,
    });
  });
}
