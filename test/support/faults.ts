import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { FaultPoint } from '../../activities/fault-points';
import { replaceFile } from '../../activities/os/files';
import type { Part, TestHost } from '../../testkit';

/** For a host that has not started yet. */
export function enableFaults({ dir, env }: TestHost) {
  env.TURNKEEP_FAULTS = join(dir, 'faults');
  mkdirSync(env.TURNKEEP_FAULTS);
}

/**
 * These parts are killed the next time the host gets to that point. Resolves with a file that is there until then, or
 * with null if one of them is not running, and so nothing was armed.
 */
export async function arm(host: TestHost, point: FaultPoint, ...parts: Part[]) {
  const status = await host.turnkeep.status();
  // The host does the killing, so it goes last.
  const pids = parts
    .toSorted((a, b) => Number(a === 'host') - Number(b === 'host'))
    .map((part) => (part === 'host' ? 0 : status[part].pid));
  if (pids.includes(null)) return null;
  const file = join(host.env.TURNKEEP_FAULTS!, point);
  replaceFile(file, JSON.stringify(pids));
  return file;
}
