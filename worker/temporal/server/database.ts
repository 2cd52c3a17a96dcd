/** The embedded server's database, when the server cannot use it. */
import { closeSync, existsSync, openSync, readdirSync, readSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Home } from '../../../contract/home';
import type { Problem } from '../../../contract/host-api';
import { readCopy } from '../schedule-copy';

const MOST_BYTES = 2 ** 20;
const ASIDE = '.set-aside-';
/** The words of the server's SQLite, each with its code. A full disk and a port in use have others. */
const DAMAGED =
  /file is not a database \(26\)|database disk image is malformed[^"]*\((11|267|523|779)\)|malformed database schema[^"]*\(11\)/;
const INCOMPATIBLE = /SQL logic error: (no such (table|column)|table \w+ has no column|unsupported file format)/;
/** Anyone's search can name a column that is not there. */
const SEARCH = /(List|Count|Scan)\w*Executions/;

/** Reads what the server writes to its log from now on. */
export class Complaints {
  private offset: number;

  /** Tables that this very server made cannot be those of another version. */
  constructor(
    private readonly log: string,
    private readonly isDatabaseNew: boolean,
  ) {
    this.offset = this.size();
  }

  /** Whether it has said, since the last call, that its database is of no use to it. */
  blameDatabase(): boolean {
    return this.newLines().some(
      (line) => DAMAGED.test(line) || (!this.isDatabaseNew && INCOMPATIBLE.test(line) && !SEARCH.test(line)),
    );
  }

  skip(): void {
    this.offset = this.size();
  }

  private size(): number {
    return statSync(this.log, { throwIfNoEntry: false })?.size ?? 0;
  }

  private newLines(): string[] {
    const size = this.size();
    // A log that has shrunk was trimmed.
    const from = Math.max(size < this.offset ? 0 : this.offset, size - MOST_BYTES);
    this.offset = size;
    if (from === size) return [];
    const bytes = Buffer.alloc(size - from);
    const file = openSync(this.log, 'r');
    try {
      readSync(file, bytes, 0, bytes.length, from);
    } finally {
      closeSync(file);
    }
    return bytes.toString().split('\n');
  }
}

/** Only with no server running on it. */
export function setAside(home: Home): void {
  const aside = home.temporalDb + ASIDE + new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  for (const suffix of ['', '-wal']) {
    if (existsSync(home.temporalDb + suffix)) renameSync(home.temporalDb + suffix, aside + suffix);
  }
  rmSync(`${home.temporalDb}-shm`, { force: true });
}

/** The databases that were set aside and are still there, oldest first. */
function setAsideFiles(home: Home): string[] {
  if (!existsSync(home.dir)) return [];
  const names = readdirSync(home.dir).filter((name) => name.startsWith(basename(home.temporalDb) + ASIDE));
  return names
    .filter((name) => name.endsWith('Z'))
    .sort()
    .map((name) => join(home.dir, name));
}

/** It is shown for as long as the file is there. */
export function setAsideNotice(home: Home): Problem | null {
  const file = setAsideFiles(home).at(-1);
  if (file === undefined) return null;
  const schedules = readCopy(home)
    ? 'The schedules are added again from their copy.'
    : 'There is no copy of the schedules, so any that you had are gone.';
  return {
    reason: 'temporal_reset',
    detail:
      `Temporal's database was damaged or of another version, and was set aside as ${file}. Open turns go on. ` +
      `${schedules} Temporal's histories are gone, with any start that no host had seen.`,
    next: `Check the schedules with turnkeep schedule ls. To end this notice, delete ${home.temporalDb}${ASIDE}*`,
  };
}
