import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Journal } from '../../activities/journal/store/journal';
import { diskFaultOf } from '../../contract/disk-faults';
import type { Home } from '../../contract/home';

/**
 * Null where no host has made one yet. Even a reader needs an index file beside the journal, so where the disk takes
 * none, a copy is read.
 */
export function readJournal(home: Home): Journal | null {
  if (!existsSync(home.journal)) return null;
  try {
    return Journal.readIfMade(home);
  } catch (error) {
    if (diskFaultOf(error) === null) throw error;
    try {
      return readCopy(home);
    } catch (second) {
      throw diskFaultOf(second) === null ? second : error;
    }
  }
}

/** The copy loses its name as soon as it is open, so nothing is left behind. */
function readCopy(home: Home): Journal | null {
  const folder = mkdtempSync(join(tmpdir(), 'turnkeep-journal-'));
  const journal = join(folder, 'journal.db');
  try {
    for (const suffix of ['', '-wal']) {
      if (existsSync(home.journal + suffix)) copyFileSync(home.journal + suffix, journal + suffix);
    }
    return Journal.readIfMade({ ...home, journal });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
