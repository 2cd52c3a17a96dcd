import { createHash, randomUUID } from 'node:crypto';
import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BlobRef, Carried } from '../../../contract/turn';

export const INLINE_BYTES = 64 * 1024;

export function sha256(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** Files named by the hash of their bytes. A blob is on disk before any record names it. */
export class Blobs {
  constructor(private readonly dir: string) {}

  put(bytes: Uint8Array): BlobRef {
    const blob = sha256(bytes);
    const draft = join(this.dir, `.${randomUUID()}`);
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    try {
      writeFileSync(draft, bytes, { mode: 0o400, flush: true });
      renameSync(draft, join(this.dir, blob));
    } finally {
      rmSync(draft, { force: true });
    }
    const folder = openSync(this.dir, 'r');
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
    return { blob, bytes: bytes.length };
  }

  get({ blob }: BlobRef): Buffer {
    const bytes = readFileSync(join(this.dir, blob));
    if (sha256(bytes) !== blob) throw new Error(`The blob ${blob} is damaged.`);
    return bytes;
  }

  isWhole(ref: BlobRef): boolean {
    try {
      return this.get(ref).length === ref.bytes;
    } catch {
      return false;
    }
  }

  carry(text: string): Carried {
    return Buffer.byteLength(text) <= INLINE_BYTES ? text : this.put(Buffer.from(text));
  }

  text(carried: Carried): string {
    return typeof carried === 'string' ? carried : this.get(carried).toString();
  }
}
