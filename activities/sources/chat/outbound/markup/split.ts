import type { Block, Span } from './blocks';
import { plainTable } from './plain';

type Fits = (blocks: Block[]) => boolean;

/** No service takes a message this long, so nothing longer is ever rendered to find out. */
const WINDOW = 32_768;

/** Cuts between blocks where it can, else between rows or lines, else between words. Nothing is dropped. */
export function splitBlocks(blocks: Block[], fits: Fits): Block[][] {
  const pieces = blocks.flatMap((block) => cut(block, (piece) => fits([piece])));
  return runsOf(pieces, fits);
}

/** The largest count up to `most` that passes, and at least one. */
function largest(most: number, passes: (count: number) => boolean): number {
  let [low, high] = [1, 2];
  while (high <= most && passes(high)) [low, high] = [high, high * 2];
  high = Math.min(high, most + 1);
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low;
}

function runsOf<T>(items: T[], fits: (run: T[]) => boolean): T[][] {
  const runs: T[][] = [];
  for (let from = 0; from < items.length;) {
    const count = largest(items.length - from, (length) => fits(items.slice(from, from + length)));
    runs.push(items.slice(from, from + count));
    from += count;
  }
  return runs;
}

function cut(block: Block, fits: (block: Block) => boolean): Block[] {
  if (fits(block)) return [block];
  switch (block.type) {
    case 'code':
      return cutText(block.text, (from, to) => ({ ...block, text: block.text.slice(from, to) }), fits);
    case 'text': {
      let offset = 0;
      const placed = block.spans.map((span) => ({ span, start: offset, end: (offset += span.text.length) }));
      const between = (from: number, to: number): Span[] =>
        placed
          .filter(({ start, end }) => start < to && end > from)
          .map(({ span, start }) => ({ ...span, text: span.text.slice(Math.max(0, from - start), to - start) }));
      return cutText(
        block.spans.map(({ text }) => text).join(''),
        (from, to) => ({ ...block, spans: between(from, to) }),
        fits,
      );
    }
    case 'table': {
      const [header = [], ...rows] = block.rows;
      const tables = runsOf(rows, (run) => fits({ ...block, rows: [header, ...run] })).map((run) => ({
        ...block,
        rows: [header, ...run],
      }));
      if (tables.length > 0 && tables.every(fits)) return tables;
      return cut({ type: 'code', language: '', text: plainTable(block.rows) }, fits);
    }
  }
}

function cutText(text: string, slice: (from: number, to: number) => Block, fits: (block: Block) => boolean): Block[] {
  const pieces: Block[] = [];
  for (let from = 0; from < text.length;) {
    const room = largest(Math.min(WINDOW, text.length - from), (length) => fits(slice(from, from + length)));
    const to = from + room === text.length ? text.length : from + breakIn(text.slice(from, from + room + 1));
    // The end of a message stands for the line break that it was cut at. A service refuses a message that is all blank.
    const end = text[to - 1] === '\n' ? to - 1 : to;
    if (text.slice(from, end).trim() !== '') pieces.push(slice(from, end));
    from = to;
  }
  return pieces;
}

/** Where to end a piece of which all but the last character fits. */
function breakIn(text: string): number {
  const room = text.length - 1;
  const afterLine = text.lastIndexOf('\n') + 1;
  if (afterLine > room / 2) return afterLine;
  const afterWord = text.lastIndexOf(' ', room - 1) + 1;
  if (afterWord > room / 2) return afterWord;
  const start = new Intl.Segmenter().segment(text).containing(room)?.index ?? 0;
  if (start > 0) return start;
  return text.slice(0, room).isWellFormed() || room === 1 ? room : room - 1;
}
