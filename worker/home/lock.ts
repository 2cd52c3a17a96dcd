import { mkdirSync, truncateSync } from 'node:fs';
import Database from 'better-sqlite3';
import type { Home } from '../../contract/home';
import { isDamage } from './disk';

/** A connection that was collected as garbage would give its lock up. */
const held = new Set<Database.Database>();

/**
 * Takes the home for this process, or returns null when another has it. The lock is an open SQLite transaction: the
 * system frees it when the process ends in any way, and no child inherits it.
 */
export function lockHome(home: Home): { release(): void } | null {
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  const lock = new Database(home.lock, { timeout: 0 });
  try {
    lock.pragma('journal_mode = memory');
    // Of several that ask at once, IMMEDIATE lets exactly one in. EXCLUSIVE can turn them all away.
    lock.exec('BEGIN IMMEDIATE');
  } catch (error) {
    lock.close();
    if ((error as { code?: unknown }).code === 'SQLITE_BUSY') return null;
    if (!isDamage(error)) throw error;
    // The file is meant to be empty. Emptied in place, it stays the one that any holder has locked.
    truncateSync(home.lock);
    return lockHome(home);
  }
  held.add(lock);
  return {
    release() {
      if (held.delete(lock)) lock.close();
    },
  };
}
