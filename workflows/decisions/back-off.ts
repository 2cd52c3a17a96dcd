import type { Facts } from '../../contract/facts';
import type { Timings } from '../../contract/settings';
import { isFinal } from '../../contract/states';
import type { Pause } from '../../contract/steps';
import { DISK_FULL } from '../../contract/temporal';

export interface StepFailure {
  message: string;
  type?: string | null | undefined;
}

export const DAY_MS = 24 * 60 * 60 * 1000;

function capMs({ recheckMs }: Timings): number {
  return 5 * recheckMs;
}

export function doubled(firstMs: number, times: number, timings: Timings): number {
  return Math.min(firstMs * 2 ** Math.max(0, times), capMs(timings));
}

/** Sleeping for as long as the pause has lasted doubles the interval without a counter. */
export function nextLookAt(pause: Pause, facts: Pick<Facts, 'now' | 'since' | 'state' | 'reason' | 'timings'>): number {
  const { now, timings } = facts;
  if (pause.until !== undefined) return pause.until;
  // These are woken when it is their turn, and there may be thousands: the timer only covers a lost wake.
  if (pause.do === 'queue' || pause.follows) return now + 6 * capMs(timings);
  const firstMs = pause.do === 'wait' && pause.reason !== 'quota' ? timings.retryMs : timings.recheckMs;
  const lastedMs = facts.reason === pause.reason || isFinal(facts.state) ? now - facts.since : 0;
  return now + Math.min(lastedMs + firstMs, capMs(timings));
}

/** One failed step is the usual sign of a crash, and is tried again at once. One that keeps failing needs a person, or room on a disk. */
export function afterFailedStep(
  inARow: number,
  failure: StepFailure | null,
  timings: Timings,
): { ms: number; pause: Pause | null } {
  if (inARow < 3) return { ms: 250, pause: null };
  const why = failure?.message ?? null;
  return {
    ms: doubled(timings.retryMs, inARow - 3, timings),
    pause:
      failure?.type === DISK_FULL ? { do: 'wait', reason: 'disk', why } : { do: 'hold', reason: 'host_error', why },
  };
}
