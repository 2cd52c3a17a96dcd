import { setTimeout as sleep } from 'node:timers/promises';
import type { TemporalService } from './service';

const LOOK_MS = 200;
const LONGEST_WAIT_MS = 60_000;

/** Takes a step again if the embedded server was replaced under it, as when its database turns out to be damaged. */
export async function outlastRestart<T>(
  temporal: Pick<TemporalService, 'isEmbedded' | 'pid'>,
  step: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  for (;;) {
    const before = temporal.pid();
    try {
      return await step();
    } catch (error) {
      if (!temporal.isEmbedded) throw error;
      do await sleep(LOOK_MS);
      while (temporal.pid() === null && performance.now() < deadline);
      if (temporal.pid() === before || performance.now() >= deadline) throw error;
    }
  }
}
