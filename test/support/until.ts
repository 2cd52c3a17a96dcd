import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves with the first truthy value. The bound is for a hung test. */
export async function until<T>(look: () => T | Promise<T>, boundMs = 90_000): Promise<NonNullable<T>> {
  for (
    const began = Date.now();
    Date.now() < began + boundMs;
    await sleep(Math.min(20 + (Date.now() - began) / 10, 250))
  ) {
    const value = await look();
    if (value) return value;
  }
  throw new Error(`This never came true: ${String(look)}`);
}

/** A promise that the test resolves, for instance to hold the model back. */
export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
