/** Puts a request's files where its runs can read them. The journal's own copies are hidden from the sandbox. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BlobRef } from '../../contract/turn';
import type { Blobs } from '../journal/store/blobs';
import type { StoredTurn } from '../journal/store/turns';

/** At four bytes each, they fit in any file system's limit on a name. */
const KEPT_CHARACTERS = 60;

type StoredFile = BlobRef & { name: string };

/** The number keeps equal names apart, and keeps a name from being one that a program obeys, such as `AGENTS.md`. */
export function nameOnDisk(name: string, position: number): string {
  const plain = name.replace(/^[^]*[/\\]/, '').replace(/[^\p{L}\p{N}._-]+/gu, '_');
  return `${position}-${Array.from(plain).slice(-KEPT_CHARACTERS).join('')}`;
}

/** They stay, for the conversation's later turns. Throws, as for an image, if a stored file is missing or damaged. */
export function layOutFiles(
  blobs: Blobs,
  root: string,
  { conversation, number }: StoredTurn,
  files: StoredFile[],
): (StoredFile & { path: string })[] {
  const folder = join(root, conversation, String(number));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return files.map((file, index) => {
    const path = join(folder, nameOnDisk(file.name, index + 1));
    const bytes = blobs.get(file);
    rmSync(path, { force: true });
    writeFileSync(path, bytes, { mode: 0o400, flush: true });
    return { ...file, path };
  });
}
