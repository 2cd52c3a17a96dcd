import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** The moments at which a crash is hardest to recover from. */
export const FAULT_POINTS = [
  'admitted',
  'reserved',
  'marked-sending',
  'sent',
  'started',
  'before-ending',
  'ended',
  'command-marked',
  'command-started',
  'command-over',
  'published',
  'snapshot-taken',
  'merge-landed',
  'images-rejoined',
  'original-kept',
  'handed-off',
  'part-marked',
  'part-taken',
  'file-marked',
  'file-taken',
  'press-stored',
  'press-taken',
  'finished',
] as const;
export type FaultPoint = (typeof FAULT_POINTS)[number];

/** Only the host's own environment can turn fault points on: nothing in a request reaches them. */
const folder = process.env.TURNKEEP_FAULTS;

/**
 * A file in that folder, named after a point, arms it once. The file is a JSON array of the process ids to kill,
 * in order, in which 0 stands for the host itself.
 */
export function faultPoint(point: FaultPoint): void {
  if (!folder) return;
  const file = join(folder, point);
  let victims: number[];
  try {
    victims = JSON.parse(readFileSync(file, 'utf8')) as number[];
  } catch {
    return;
  }
  rmSync(file);
  for (const pid of victims) {
    try {
      process.kill(pid === 0 ? process.pid : pid, 'SIGKILL');
    } catch {
      // It was dead already.
    }
  }
}
