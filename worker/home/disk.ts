/** Whether a folder's disk can be written, and what to tell a person when it cannot. */
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { freeBytes, MIN_FREE_BYTES } from '../../activities/os/disk';
import { codeOf, type DiskFault, diskFaultOf, diskWords } from '../../contract/disk-faults';
import type { Home } from '../../contract/home';
import type { Problem } from '../../contract/host-api';
import { messageOf, Refusal } from '../../contract/refusal';
import { bindingAdvice, lacksBinding } from './sqlite-binding';

const MIB = 2 ** 20;
/** About what a step of a turn adds to the journal and to Temporal's database. */
const STEP_BYTES = 256 * 1024;

const WAY_OUT: Record<DiskFault, string> = {
  full: "Free some space there, and delete none of Turnkeep's or Codex's own files for it.",
  read_only: 'Make it writable again.',
  failing: "Check the disk and the files' permissions, and see the system's log.",
};

export function nearestFolder(path: string): string {
  return existsSync(path) || path === dirname(path) ? path : nearestFolder(dirname(path));
}

/** Tries a write, since the count of free bytes knows nothing of quotas, inodes or a read-only mount. */
function faultAt(folder: string): DiskFault | null {
  const file = join(folder, `.probe-${randomUUID()}.tmp`);
  try {
    try {
      writeFileSync(file, Buffer.alloc(freeBytes(folder) < MIN_FREE_BYTES ? STEP_BYTES : 1), { mode: 0o600 });
    } finally {
      rmSync(file, { force: true });
    }
    return null;
  } catch (error) {
    return diskFaultOf(error);
  }
}

function problemOf(fault: DiskFault, folder: string): Problem {
  return {
    reason: 'disk',
    detail: `Nothing can be recorded, since ${diskWords(fault, folder)}.`,
    next: `${WAY_OUT[fault]} Open turns are kept, and then go on.`,
  };
}

/** Null while the folder can be written. */
export function unwritable(folder: string): Problem | null {
  const fault = faultAt(nearestFolder(folder));
  return fault && problemOf(fault, folder);
}

/** The probe keeps out of the home's top folder where it can, since the config's watcher hears of each change there. */
export function unwritableHome(home: Home): Problem | null {
  const fault = faultAt(nearestFolder(home.run));
  return fault && problemOf(fault, home.dir);
}

/** Null unless there is too little room to start a run. */
export function nearlyFull(folder: string): Problem | null {
  const free = freeBytes(nearestFolder(folder));
  if (free >= MIN_FREE_BYTES) return null;
  return {
    reason: 'disk',
    detail: `Only ${Math.floor(free / MIB)} MiB are free at ${folder}, and no run starts with less than ${MIN_FREE_BYTES / MIB}.`,
    next: `${WAY_OUT.full} Open turns are kept, and then go on.`,
  };
}

export function refusalFor({ detail, next }: Problem): Refusal {
  return new Refusal('unavailable', `${detail} ${next}`);
}

export function isDamage(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));
}

/** An error of the home's storage as a refusal that names its cause and the way out. Any other is left as it is. */
export function explained(error: unknown, home: Home): unknown {
  const fault = diskFaultOf(error);
  if (fault !== null) {
    const { path } = error as { path?: string };
    const isElsewhere = path !== undefined && !path.startsWith(home.dir);
    return refusalFor(isElsewhere ? problemOf(fault, path) : (unwritableHome(home) ?? problemOf(fault, home.dir)));
  }
  if (lacksBinding(error)) {
    const { detail, fix } = bindingAdvice();
    return new Refusal('unavailable', `${detail} ${fix}`);
  }
  if (!codeOf(error).startsWith('SQLITE_')) return error;
  const what = isDamage(error) ? 'is damaged' : 'cannot be used';
  return new Error(`A database in ${home.dir} ${what}: ${messageOf(error)}. Run: turnkeep doctor`, { cause: error });
}
