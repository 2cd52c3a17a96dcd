import { accessSync, constants, existsSync } from 'node:fs';
import { freeBytes, isOutOfInodes, MIN_FREE_BYTES } from '../../os/disk';
import { Obstructed } from '../../runs/obstructed';

export function isNearlyFull(path: string): boolean {
  return freeBytes(path) < MIN_FREE_BYTES;
}

/** Codex runs a turn whether or not it can keep a record of it. */
export function requireDisk(path: string): void {
  if (isNearlyFull(path)) {
    throw new Obstructed(
      'disk',
      `The disk that holds ${path} has less than ${MIN_FREE_BYTES / 2 ** 20} MiB free, so no run starts.`,
    );
  }
  if (isOutOfInodes(path))
    throw new Obstructed('disk', `The disk that holds ${path} has too many files (no inodes left), so no run starts.`);
  try {
    if (existsSync(path)) accessSync(path, constants.W_OK);
  } catch {
    throw new Obstructed('host_error', `${path} cannot be written. Its disk may be read-only.`);
  }
}
