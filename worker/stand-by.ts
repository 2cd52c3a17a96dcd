import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../contract/home';
import { lockHome } from './home-lock';

const LOOK_EVERY_MS = 2000;

/** Waits until no host has the home. Resolves with true if the last one crashed, and with false after `down`. */
export async function standBy(home: Home, pause = (): Promise<void> => sleep(LOOK_EVERY_MS)): Promise<boolean> {
  for (;;) {
    await pause();
    const lock = lockHome(home);
    if (lock === null) continue;
    // Only under the lock does a missing file mean `down`: a host that is starting has none yet.
    const hasCrashed = existsSync(home.hostFile);
    lock.release();
    return hasCrashed;
  }
}
