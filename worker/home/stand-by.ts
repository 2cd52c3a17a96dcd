import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../contract/home';
import { lockHome } from './lock';
import { downMark } from './detached-processes';

const LOOK_EVERY_MS = 2000;

/** Waits until no host has the home. Resolves with false if the last one was ended by `down`, and else with true. */
export async function standBy(home: Home, pause = (): Promise<void> => sleep(LOOK_EVERY_MS)): Promise<boolean> {
  for (;;) {
    await pause();
    const lock = lockHome(home);
    if (lock === null) continue;
    const wasShutDown = existsSync(downMark(home));
    lock.release();
    return !wasShutDown;
  }
}
