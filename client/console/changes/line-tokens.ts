/** Colours a diff's lines as they come into view, and marks the words that changed. */
import { diffWordsWithSpace } from 'diff';
import { highlight, type Token } from '../parts/highlight';
import type { Hunk, Line } from './parse-diff';

/** Lines are coloured a block at a time, so a long hunk costs no more than a short one. */
const BLOCK_LINES = 100;
const MAX_COMPARED_LENGTH = 400;

const coloured = new WeakMap<Line, Token[]>();

/** `index` is the line's place in its hunk. */
export function tokensOf(path: string, { lines }: Hunk, index: number): Token[] {
  const line = lines[index];
  if (!line) return [];
  if (!coloured.has(line)) {
    const start = index - (index % BLOCK_LINES);
    const block = lines.slice(start, start + BLOCK_LINES);
    // Each side is read alone, since a string or a comment may open on one and not on the other.
    const side = block.filter(({ kind }) => kind !== (line.kind === 'removed' ? 'added' : 'removed'));
    const texts = side.map(({ text }) => text);
    const tokens = highlight(texts, path.slice(path.lastIndexOf('.') + 1).toLowerCase());
    for (const [at, each] of side.entries())
      if (line.kind !== 'removed' || each.kind === 'removed') coloured.set(each, tokens[at] ?? []);
  }
  return marked(coloured.get(line) ?? [], changedRanges(line));
}

/** None for a line that has little in common with its counterpart. */
function changedRanges({ kind, text, counterpart }: Line): [start: number, end: number][] {
  if (!counterpart || Math.max(text.length, counterpart.text.length) > MAX_COMPARED_LENGTH) return [];
  const [before, after] = kind === 'added' ? [counterpart.text, text] : [text, counterpart.text];
  const parts = diffWordsWithSpace(before, after, { maxEditLength: 30 }) ?? [];
  const shared = parts.reduce(
    (sum, { added, removed, value }) => sum + (added || removed ? 0 : value.trim().length),
    0,
  );
  if (shared < 0.5 * Math.max(before.trim().length, after.trim().length)) return [];
  let at = 0;
  return parts
    .filter((part) => !(kind === 'added' ? part.removed : part.added))
    .flatMap(({ added, removed, value }): [number, number][] => {
      at += value.length;
      return added || removed ? [[at - value.length, at]] : [];
    });
}

function marked(tokens: Token[], ranges: [number, number][]): Token[] {
  let end = 0;
  return tokens.flatMap(({ text, className = '' }) => {
    const start = end;
    end += text.length;
    const cuts = [start, ...ranges.flat().filter((cut) => cut > start && cut < end)];
    return cuts.map((from, index) => ({
      text: text.slice(from - start, (cuts[index + 1] ?? end) - start),
      className: ranges.some(([first, last]) => from >= first && from < last) ? `${className} changed` : className,
    }));
  });
}
