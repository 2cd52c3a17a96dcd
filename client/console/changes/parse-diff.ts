/** Reads what `git diff` prints. A hunk's lines are told by their first character, so no file can pose as a header. */

export interface Line {
  kind: 'same' | 'added' | 'removed';
  text: string;
  /** Its number in the old file, and in the new one. */
  before: number | null;
  after: number | null;
  /** The line that it replaces, or that replaces it. */
  counterpart?: Line;
  lacksNewline?: true;
}

export interface Hunk {
  header: string;
  lines: Line[];
}

export interface FileDiff {
  path: string;
  /** Its earlier path, if it was renamed. */
  from: string | null;
  status: 'added' | 'deleted' | 'modified' | 'renamed';
  /** What the lines do not show, such as a new mode. */
  notes: string[];
  insertions: number;
  deletions: number;
  hunks: Hunk[];
}

const FILE_HEADER = 'diff --git ';
const MODES: Partial<Record<string, string>> = {
  100755: 'Executable',
  120000: 'Symbolic link',
  160000: 'Submodule',
};

export function parseDiff(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  let [before, after] = [0, 0];
  for (const text of diff.split('\n')) {
    const file = files.at(-1);
    const lines = file?.hunks.at(-1)?.lines;
    if (text.startsWith(FILE_HEADER)) {
      const path = pathIn(text.slice(FILE_HEADER.length));
      files.push({ path, from: null, status: 'modified', notes: [], insertions: 0, deletions: 0, hunks: [] });
    } else if (!file) continue;
    else if (text.startsWith('@@ ')) {
      [before = 0, after = 0] = /^@@ -(\d+)\S* \+(\d+)/.exec(text)?.slice(1).map(Number) ?? [];
      file.hunks.push({ header: text, lines: [] });
    } else if (!lines) readHeader(file, text);
    else if (text.startsWith('+')) {
      file.insertions++;
      lines.push({ kind: 'added', text: text.slice(1), before: null, after: after++ });
    } else if (text.startsWith('-')) {
      file.deletions++;
      lines.push({ kind: 'removed', text: text.slice(1), before: before++, after: null });
    } else if (text.startsWith(' '))
      lines.push({ kind: 'same', text: text.slice(1), before: before++, after: after++ });
    else if (text.startsWith('\\')) Object.assign(lines.at(-1) ?? {}, { lacksNewline: true });
  }
  for (const { lines } of files.flatMap(({ hunks }) => hunks)) pair(lines);
  return files;
}

function readHeader(file: FileDiff, text: string): void {
  const [, name, value = ''] =
    /^(new file mode|deleted file|new mode|rename from|rename to|Binary) ([^]*)/.exec(text) ?? [];
  if (name === 'new file mode') file.status = 'added';
  if (name === 'deleted file') file.status = 'deleted';
  if (name === 'rename from') Object.assign(file, { status: 'renamed', from: unquoted(value) });
  if (name === 'rename to') file.path = unquoted(value);
  if (name === 'Binary') file.notes.push('Binary or very large file');
  if (name === 'new mode') file.notes.push(value === '100755' ? 'Made executable' : 'No longer executable');
  if (name === 'new file mode' && MODES[value]) file.notes.push(MODES[value]);
}

/** The header has the path twice, unless the file was renamed, and then a later line has it. */
function pathIn(both: string): string {
  return unquoted(both.slice(Math.ceil(both.length / 2))).slice('b/'.length);
}

const ESCAPED: Partial<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, '"': 34, '\\': 92 };

/** Git quotes an unusual path as C does, byte by byte. */
function unquoted(path: string): string {
  if (!path.startsWith('"')) return path;
  const bytes = [...path.slice(1, -1).matchAll(/\\([0-7]{3})|\\(.)|[^\\]+/gs)].flatMap(([plain, octal, letter]) =>
    octal ? parseInt(octal, 8) : letter ? (ESCAPED[letter] ?? []) : [...new TextEncoder().encode(plain)],
  );
  return new TextDecoder().decode(Uint8Array.from(bytes));
}

/** Matches each run of removed lines with the added lines that follow it, in order. */
function pair(lines: Line[]): void {
  let removed: Line[] = [];
  let taken = 0;
  for (const line of lines) {
    if (line.kind === 'same' || (line.kind === 'removed' && taken > 0)) [removed, taken] = [[], 0];
    if (line.kind === 'removed') removed.push(line);
    const counterpart = line.kind === 'added' ? removed[taken++] : undefined;
    if (counterpart) [line.counterpart, counterpart.counterpart] = [counterpart, line];
  }
}
