import { existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';

/** With less than this free, no run starts. */
export const MIN_FREE_BYTES = 64 * 2 ** 20;

/** What this user may still write on the disk that holds a path, or that would hold it once it is made. */
export function freeBytes(path: string): number {
  let folder = path;
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder);
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}
