import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { BlobRef, Carried } from '../../../contract/turn';
import { lacksDescriptors } from '../../os/files';
import { sha256 } from '../../os/sha256';

export const INLINE_BYTES = 64 * 1024;

export const LOST = '[This is lost: its file among the blobs is missing or damaged. `turnkeep doctor` says which.]';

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

  has({ blob }: BlobRef): boolean {
    return existsSync(join(this.dir, blob));
  }

  get(ref: BlobRef): Buffer {
    const { blob } = ref;
    if (!this.has(ref)) throw new Error(`${join(this.dir, blob)} is missing. Copy it there from a backup.`);
    const bytes = readFileSync(join(this.dir, blob));
    if (sha256(bytes) !== blob) throw new Error(`The blob ${blob} is damaged.`);
    return bytes;
  }

  /** Not for the journal's own blobs, which stay for ever. */
  keepOnly(refs: BlobRef[]): void {
    const kept = new Set(refs.map(({ blob }) => blob));
    const names = existsSync(this.dir) ? readdirSync(this.dir) : [];
    for (const name of names) if (!kept.has(name)) rmSync(join(this.dir, name), { force: true });
  }

  isWhole(ref: BlobRef): boolean {
    try {
      return this.get(ref).length === ref.bytes;
    } catch (error) {
      if (lacksDescriptors(error)) throw error;
      return false;
    }
  }

  carry(text: string): Carried {
    return Buffer.byteLength(text) <= INLINE_BYTES ? text : this.put(Buffer.from(text));
  }

  /** For a reader, to whom one lost blob must not cost the rest. */
  shown(carried: Carried): string {
    return this.textOrNull(carried) ?? LOST;
  }

  /** The first characters, for a list. It does not read the whole, so it does not check the hash. */
  start(carried: Carried, length: number): string {
    if (typeof carried === 'string') return carried.slice(0, length).toWellFormed();
    if (!this.has(carried)) return LOST;
    const bytes = Buffer.alloc(4 * length);
    const file = openSync(join(this.dir, carried.blob), 'r');
    try {
      return this.start(bytes.toString('utf8', 0, readSync(file, bytes)), length);
    } finally {
      closeSync(file);
    }
  }

  textOrNull(carried: Carried): string | null {
    try {
      return this.text(carried);
    } catch (error) {
      if (lacksDescriptors(error)) throw error;
      return null;
    }
  }

  text(carried: Carried): string {
    return typeof carried === 'string' ? carried : this.get(carried).toString();
  }
}
