/** A diff as one flat list, of which only the part in view is rendered. */
import type { FileDiff, Hunk } from './parse-diff';

export type Row = { file: FileDiff } & (
  | { kind: 'file' }
  | { kind: 'note'; text: string }
  | { kind: 'hunk'; hunk: Hunk }
  /** `cells` are places in the hunk: one in the unified view, and two in the split one, where null is a gap. */
  | { kind: 'lines'; hunk: Hunk; cells: (number | null)[] }
  | { kind: 'end' }
);

export function rowsOf(files: FileDiff[], isSplit: boolean, folded: ReadonlySet<string>): Row[] {
  return files.flatMap((file): Row[] => {
    const notes = file.notes.length + file.hunks.length > 0 ? file.notes : [file.from ? 'Only renamed' : 'Empty file'];
    // A file that is all new or all gone has only one side to show.
    const hasSides = isSplit && file.status !== 'added' && file.status !== 'deleted';
    const body = (): Row[] => [
      ...notes.map((text): Row => ({ kind: 'note', file, text })),
      ...file.hunks.flatMap((hunk): Row[] => [
        { kind: 'hunk', file, hunk },
        ...(hasSides ? sideBySide(hunk) : hunk.lines.map((_, index) => [index])).map((cells): Row => ({
          kind: 'lines',
          file,
          hunk,
          cells,
        })),
      ]),
    ];
    return [{ kind: 'file', file }, ...(folded.has(file.path) ? [] : body()), { kind: 'end', file }];
  });
}

function sideBySide({ lines }: Hunk): (number | null)[][] {
  const places = new Map(lines.map((line, index) => [line, index]));
  return lines.flatMap(({ kind, counterpart }, index) => {
    if (kind === 'same') return [[index, index]];
    if (kind === 'removed') return [[index, (counterpart && places.get(counterpart)) ?? null]];
    return counterpart ? [] : [[null, index]];
  });
}
