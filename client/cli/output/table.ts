import stringWidth from 'string-width';
import { columnsOf, oneLine, paint, type Style } from './terminal';

const GAP = '  ';

interface Row {
  /** Inert, and each on one line. */
  cells: string[];
  styles?: (Style | undefined)[];
  /** Shown beneath the row, on a terminal. A pipe gets no notes, so that `grep` and `awk` see one line a row. */
  note?: string | null;
}

/**
 * The first two columns are never cut, since people copy names from them. The others are left out where the terminal
 * has no room, and the last gets the width that is left.
 */
export function table(header: string[], rows: Row[]): string[] {
  const widths = header.map((title, at) =>
    rows.reduce((most, { cells }) => Math.max(most, cells[at]?.length ?? 0), title.length),
  );
  const columns = columnsOf(process.stdout);
  const linesOf = ({ cells, styles = [], note }: Row): string[] => {
    const shown: string[] = [];
    let room = columns;
    for (const [at, cell] of cells.entries()) {
      const text = at === cells.length - 1 ? fit(cell, room) : cell.padEnd(widths[at] ?? 0);
      if (at > 1 && (room < 4 || room < stringWidth(text))) break;
      shown.push(paint(text, styles[at]));
      room -= text.length + GAP.length;
    }
    const line = shown.join(GAP).trimEnd();
    return note && process.stdout.isTTY ? [line, paint(fit(`  ${oneLine(note)}`, columns), 'dim')] : [line];
  };
  return [{ cells: header, styles: header.map((): Style => 'dim') }, ...rows].flatMap(linesOf);
}

/** Cuts text to a width in terminal cells. */
export function fit(text: string, width: number): string {
  if (width === Infinity || stringWidth(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (stringWidth(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}
