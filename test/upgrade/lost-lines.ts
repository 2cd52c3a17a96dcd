import { readFileSync } from 'node:fs';

/** The snapshots in one of Jest's files, by name. */
export function readSnapshots(file: string): Record<string, string> {
  const snapshots = {};
  new Function('exports', readFileSync(file, 'utf8'))(snapshots);
  // Jest puts a text between quotes, and on lines of its own.
  return Object.fromEntries(
    Object.entries(snapshots).map(([name, text]) => [name.replace(/ 1$/, ''), String(text).trim().slice(1, -1)]),
  );
}

const tokensOf = (line: string) => line.match(/^ +|\w+|[^\w\s,]/g) ?? [];

/** A line may grow, as a union does by a member or a command by a flag. */
function hasAllOf(now: string, before: string) {
  const wanted = tokensOf(before);
  if (before.search(/\S/) !== now.search(/\S/)) return false;
  return tokensOf(now).reduce((found, token) => found + Number(token === wanted[found]), 0) === wanted.length;
}

/** The first line of `before` that `now` lacks, counting only lines in the same order. */
export function firstLostLine(before: string, now: string): string | null {
  const lines = now.split('\n');
  let at = 0;
  for (const line of before.split('\n').filter((each) => each.trim() !== '')) {
    while (at < lines.length && !hasAllOf(lines[at], line)) at++;
    if (at++ >= lines.length) return line;
  }
  return null;
}
