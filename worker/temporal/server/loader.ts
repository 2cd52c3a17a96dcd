import { closeSync, openSync, readSync, statSync } from 'node:fs';

/** The start of a 64-bit, little-endian ELF file. */
const MAGIC = '\x7fELF\x02\x01';
/** A smaller program gains little, and may be a version manager's shim that needs to know its own path. */
const LARGE_BYTES = 200 * 2 ** 20;
const HEAD_BYTES = 8192;
const PT_INTERP = 3;

/**
 * The command that starts the server. At every start, the server takes an MD5 of its own executable, as a label for its
 * system workers. For conda-forge's 590 MB that is two thirds of the start. When the system's dynamic loader is run
 * with the program as its argument, the loader is that executable.
 */
export function throughLoader(program: string, args: string[]): [string, string[]] {
  const loader = loaderOf(program);
  return loader === null ? [program, args] : [loader, [program, ...args]];
}

/** Null for a small or static program, and for one of another system. */
function loaderOf(program: string): string | null {
  try {
    if (statSync(program).size < LARGE_BYTES) return null;
    const head = Buffer.alloc(HEAD_BYTES);
    const file = openSync(program, 'r');
    try {
      readSync(file, head);
    } finally {
      closeSync(file);
    }
    if (!head.toString('latin1').startsWith(MAGIC)) return null;
    const offsetAt = (at: number): number => Number(head.readBigUInt64LE(at));
    const [first, size, count] = [offsetAt(0x20), head.readUInt16LE(0x36), head.readUInt16LE(0x38)];
    const segments = Array.from({ length: count }, (_, index) => first + index * size);
    const segment = segments.find((at) => head.readUInt32LE(at) === PT_INTERP);
    if (segment === undefined) return null;
    const start = offsetAt(segment + 0x08);
    return head.toString('utf8', start, start + offsetAt(segment + 0x20) - 1) || null;
  } catch {
    return null;
  }
}
