import { copyFileSync, mkdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export const LOG_LIMIT_BYTES = 10 * 2 ** 20;

/** Whether a path is that folder or lies in it. Both are absolute, and links are not followed. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Changes when the file does. Undefined for one that is missing or out of reach. */
export function stampOf(file: string): [inode: number, size: number, changedAt: number] | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats && [stats.ino, stats.size, stats.ctimeMs];
  } catch {
    return undefined;
  }
}

/** A reader sees the old content or the new, never a part. Only the user may read it. With `flush`, that holds after a power cut too. */
export function replaceFile(file: string, content: string, { flush = false } = {}): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush });
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Moves a full log's content to `<file>.1`. The file itself stays, because a detached process keeps it open. */
export function trimLog(file: string): void {
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) < LOG_LIMIT_BYTES) return;
  try {
    copyFileSync(file, `${file}.1`);
  } finally {
    truncateSync(file);
  }
}

export function lacksDescriptors(error: unknown): boolean {
  const { code } = (error ?? {}) as NodeJS.ErrnoException;
  return code === 'EMFILE' || code === 'ENFILE';
}
