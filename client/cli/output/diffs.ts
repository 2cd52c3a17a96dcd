import type { ChangeList } from '../../../contract/jobs/review';
import type { Changes } from '../../../contract/turn';
import { oneLine, paint } from './terminal';
import { counted } from './wording';

/** For a line that is inert already. */
export function diffLine(line: string): string {
  if (/^(diff --git|--- |\+\+\+ )/.test(line)) return paint(line, 'bold');
  return paint(line, ({ '+': 'green', '-': 'red', '@': 'cyan' } as const)[line.charAt(0)]);
}

export function sizeOf({ insertions, deletions }: Omit<Changes, 'files'>): string {
  return `+${insertions} −${deletions}`;
}

export function totalOf(changes: Changes): string {
  return `${counted(changes.files, 'file')}, ${sizeOf(changes)}`;
}

export function statLines({ files, ...total }: ChangeList): string[] {
  const sizes = files.map(({ insertions, deletions }) =>
    insertions === null || deletions === null ? 'binary' : sizeOf({ insertions, deletions }),
  );
  const width = sizes.reduce((most, size) => Math.max(most, size.length), 0);
  const rows = files.map(
    ({ path, from }, at) => `${sizes[at]?.padEnd(width) ?? ''}  ${oneLine(from === null ? path : `${from} → ${path}`)}`,
  );
  return [...rows, paint(totalOf({ ...total, files: files.length }), 'bold')];
}
