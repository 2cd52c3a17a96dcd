import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import Database from 'better-sqlite3';
import { type Home, homeAt } from '../../contract/home';
import { messageOf, Refusal } from '../../contract/refusal';
import { dropCursors } from '../../activities/journal/chat/channels';

/** A copy made in several steps starts again whenever the host writes, and might never end. */
const ALL_PAGES = 2 ** 31 - 1;
const DATABASE = /\.db($|[-.])/;

/** Copies a home, live or not, into a new or empty folder. The copy is a home itself. */
export async function backUp(home: Home, folder: string): Promise<void> {
  if (!existsSync(home.journal))
    throw new Refusal('not_found', `${home.dir} has no journal, so there is nothing to back up.`);
  const copy = homeAt(folder);
  if ((realPathOf(copy.dir) + sep).startsWith(realpathSync(home.dir) + sep)) {
    throw new Refusal('invalid', `${copy.dir} is inside the home folder. Name a folder outside it.`);
  }
  try {
    mkdirSync(copy.dir, { recursive: true });
  } catch (error) {
    throw new Refusal('invalid', `${copy.dir} cannot be made: ${messageOf(error)}.`);
  }
  if (readdirSync(copy.dir).length > 0) {
    throw new Refusal(
      'conflict',
      `${copy.dir} is not empty, and nothing in it was changed. Name a new or empty folder.`,
    );
  }
  try {
    chmodSync(copy.dir, 0o700);
    await fill(home, copy);
  } catch (error) {
    for (const name of readdirSync(copy.dir)) rmSync(join(copy.dir, name), { recursive: true, force: true });
    throw new Refusal('unavailable', `The backup failed, and the home is untouched: ${messageOf(error)}.`);
  }
}

/**
 * The order makes the parts fit. A workflow that lags behind the journal catches up by reading it, whereas one that
 * is ahead would have closed on a turn that is still open. A blob is stored before the record that names it.
 */
async function fill(home: Home, copy: Home): Promise<void> {
  if (existsSync(home.temporalDb) && !existsSync(`${home.temporalDb}.unfinished`)) {
    await snapshot(home.temporalDb, copy.temporalDb);
    const temporal = new Database(copy.temporalDb);
    // These rows would lead a server that starts on the copy to join the one that is still running.
    // eslint-disable-next-line no-restricted-syntax -- This is Temporal's database, not the journal.
    temporal.exec('DELETE FROM cluster_membership').close();
  }
  const journal = `${copy.journal}.partial`;
  await snapshot(home.journal, journal);
  // A restored host that caught up from here would run again whatever the chats asked after the backup.
  dropCursors(journal);

  const leftOut = [home.run, home.logs, home.hostFile, home.sessions];
  for (const name of readdirSync(home.dir)) {
    const from = join(home.dir, name);
    if (leftOut.includes(from) || from.startsWith(home.lock) || DATABASE.test(name) || name.endsWith('.tmp')) continue;
    copyTree(realpathSync(from), join(copy.dir, name));
  }
  // Last, so that a backup that was cut short cannot pass for a whole one.
  renameSync(journal, copy.journal);
}

async function snapshot(from: string, to: string): Promise<void> {
  const database = new Database(from, { readonly: true, fileMustExist: true });
  try {
    await database.backup(to, { progress: () => ALL_PAGES });
  } finally {
    database.close();
  }
  chmodSync(to, 0o600);
}

/** A running turn may remove a file under our hands, or keep a socket in its workspace. Neither spoils the backup. */
function copyTree(from: string, to: string): void {
  try {
    const entry = lstatSync(from);
    if (entry.isDirectory()) {
      mkdirSync(to, { mode: entry.mode | 0o700 });
      for (const name of readdirSync(from)) copyTree(join(from, name), join(to, name));
    } else if (entry.isFile() || entry.isSymbolicLink()) {
      cpSync(from, to, { verbatimSymlinks: true, preserveTimestamps: true });
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}

/** Also for a path that does not exist yet. */
function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));
}
