import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** Whether a thread of the process is running, or waiting for a processor or a disk. A stopped process is not busy. */
export function isBusy(pid: number): boolean {
  if (process.platform !== 'linux') {
    return /^\s*[RU]/.test(spawnSync('/bin/ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
  }
  try {
    return readdirSync(`/proc/${pid}/task`).some((thread) =>
      /\) [RD] [^)]*$/.test(readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8')),
    );
  } catch {
    // A thread ended while we looked, or we could not look. Neither shows that it is idle.
    return true;
  }
}
