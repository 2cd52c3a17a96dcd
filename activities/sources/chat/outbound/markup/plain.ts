import stringWidth from 'string-width';
import type { Block, Row, Span } from './blocks';

const MAX_PADDING = 40;

function plainSpans(spans: Span[]): string {
  return spans
    .map(({ text, href }, at) => (href && href !== text && href !== spans[at + 1]?.href ? `${text} (${href})` : text))
    .join('');
}

/** A table in columns, for a fixed-width font. */
export function plainTable(rows: Row[]): string {
  const cells = rows.map((row) => row.map(plainSpans));
  const widths = (cells[0] ?? []).map((_, column) =>
    Math.min(
      MAX_PADDING,
      cells.reduce((width, row) => Math.max(width, stringWidth(row[column] ?? '')), 0),
    ),
  );
  const pad = (cell: string, column: number): string =>
    cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - stringWidth(cell)));
  const lines = cells.map((row) => row.map(pad).join(' | ').trimEnd());
  return lines.toSpliced(1, 0, widths.map((width) => '-'.repeat(width)).join('-|-')).join('\n');
}

/** A run of backticks that nothing in `text` can close. */
export function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), least));
}

export function fenced(text: string, language: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

export function plainText(blocks: Block[]): string {
  return blocks
    .map((block) => {
      if (block.type === 'code') return fenced(block.text, block.language);
      if (block.type === 'table') return plainTable(block.rows);
      return block.quote ? plainSpans(block.spans).replace(/^/gm, '> ') : plainSpans(block.spans);
    })
    .join('\n\n');
}
