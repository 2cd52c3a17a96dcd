/** SQLite's native part is missing where npm ran no install scripts, and does not load after a change of Node's version. */
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { messageOf } from '../../contract/refusal';
import { shellWord } from '../../contract/shell-words';

export function lacksBinding(error: unknown): boolean {
  const message = messageOf(error);
  const isLoadFailure =
    message.startsWith('Could not locate the bindings file') ||
    (error as NodeJS.ErrnoException | null)?.code === 'ERR_DLOPEN_FAILED';
  return isLoadFailure && message.includes('better_sqlite3.node');
}

/** `npm rebuild` would skip the script again wherever the install did. */
export function bindingAdvice(): { detail: string; fix: string } {
  const folder = dirname(require.resolve('better-sqlite3/package.json'));
  return {
    detail: `SQLite's native binding is missing, or was not built for Node ${process.version}.`,
    fix: `Nothing is lost. To build it, run: npm run install --prefix ${shellWord(folder)}`,
  };
}

/** Loads the binding, which nothing does until a database is opened. */
export function hasBinding(): boolean {
  try {
    new Database(':memory:').close();
    return true;
  } catch (error) {
    return !lacksBinding(error);
  }
}
