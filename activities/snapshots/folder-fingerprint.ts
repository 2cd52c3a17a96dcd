import { createHash } from 'node:crypto';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';

const MAX_ENTRIES = 20_000;
/** With no repository there is no list of ignored files, and test runners write here. */
const SKIPPED = /^(node_modules|__pycache__|\.(git|venv|cache|pytest_cache))$/;

/** For a folder that is in no repository. Null if it has too many files. */
export async function folderFingerprint(root: string): Promise<string | null> {
  const hash = createHash('sha256');
  const paths = [root];
  for (const path of paths) {
    const stats = await lstat(path);
    hash.update(stats.isDirectory() ? `${path}\0` : `${path}\0${stats.size} ${stats.mtimeMs} ${stats.mode}\0`);
    const names = stats.isDirectory() ? (await readdir(path)).filter((name) => !SKIPPED.test(name)) : [];
    if (paths.length + names.length > MAX_ENTRIES) return null;
    paths.push(...names.sort().map((name) => join(path, name)));
  }
  return hash.digest('hex');
}
