import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../contract/home';
import { lockHome } from './home-lock';

const LOOK_EVERY_MS = 2000;

/** Waits until no host has the home. Resolves with false if the last one was ended by `down`, and else with true. */
export async function standBy(home: Home, pause = (): Promise<void> => sleep(LOOK_EVERY_MS)): Promise<boolean> {
  // Only `down` removes the host's file. A host that is starting, or that died as it started, never wrote one.
  let wasUp = false;
  for (;;) {
    wasUp ||= existsSync(home.hostFile);
    await pause();
    const lock = lockHome(home);
    if (lock === null) continue;
    const wasShutDown = wasUp && !existsSync(home.hostFile);
    lock.release();
    return !wasShutDown;
  }
}
