/** What the system's and SQLite's error codes say of a disk. */

export type DiskFault = 'full' | 'read_only' | 'failing';

/** SQLite gives an I/O error, or cannot open a file, for a full or read-only disk as well. Only a look can tell. */
const CODES: [RegExp, DiskFault][] = [
  [/^(ENOSPC|EDQUOT|SQLITE_FULL)$/, 'full'],
  [/^(EROFS$|SQLITE_READONLY)/, 'read_only'],
  [/^(EIO$|SQLITE_IOERR|SQLITE_CANTOPEN)/, 'failing'],
];

const WORDS: Record<DiskFault, string> = {
  full: 'is full',
  read_only: 'is read-only',
  failing: 'cannot be read or written',
};

export function codeOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : '';
}

export function diskFaultOf(error: unknown): DiskFault | null {
  return CODES.find(([codes]) => codes.test(codeOf(error)))?.[1] ?? null;
}

/** As the middle of a sentence. */
export function diskWords(fault: DiskFault, path: unknown): string {
  return `the disk ${typeof path === 'string' ? `that holds ${path} ` : ''}${WORDS[fault]}`;
}
