import { existsSync, mkdtempSync, rmdirSync, statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** With less than this free, no run starts. */
export const MIN_FREE_BYTES = 64 * 2 ** 20;

/** What this user may still write on the disk that holds a path, or that would hold it once it is made. */
export function freeBytes(path: string): number {
  let folder = path;
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder);
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** Such a disk has free bytes and takes no new file. Some report no free inodes all the time, so a try decides. */
export function isOutOfInodes(folder: string): boolean {
  try {
    const { files, ffree } = statfsSync(folder);
    if (files > 0 && ffree === 0) rmdirSync(mkdtempSync(join(folder, '.probe-')));
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOSPC';
  }
}
