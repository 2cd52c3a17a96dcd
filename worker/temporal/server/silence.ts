/** How long a server has not answered, and what follows from that. */
import type { Timings } from '../../../contract/settings';

/** A server that is at work all this while, and answers nothing, is not merely slow. */
const BUSY_LIMIT_MS = 300_000;

export interface Patience {
  lookMs: number;
  /** After this, its turns say so. */
  tellMs: number;
  /** After this much silence with nothing to do, a server is stuck. */
  replaceMs: number;
}

/** By default 1, 10 and 30 seconds. A shorter `stall` shortens them, down to a sixth. */
export function patienceOf({ stallMs }: Timings): Patience {
  const replaceMs = Math.min(Math.max(stallMs / 20, 5000), 30_000);
  return { lookMs: replaceMs / 30, tellMs: replaceMs / 3, replaceMs };
}

/** Counts looks and not the clock, so the time in which the host was frozen or the machine slept is not held against it. */
export class Silence {
  private silentMs = 0;
  private idleMs = 0;

  answered(): void {
    this.silentMs = this.idleMs = 0;
  }

  /** One more look has passed. `isBusy` is whether the server was then waiting for a processor or a disk. */
  passed({ lookMs }: Patience, isBusy: boolean): void {
    this.silentMs += lookMs;
    if (!isBusy) this.idleMs += lookMs;
  }

  isWorthTelling({ tellMs }: Patience): boolean {
    return this.silentMs >= tellMs;
  }

  isStuck({ replaceMs }: Patience): boolean {
    return this.idleMs >= replaceMs || this.silentMs >= BUSY_LIMIT_MS;
  }
}
