/** Comments on lines, and the request that they make together. */
import type { Line } from './parse-diff';

export interface Anchor {
  path: string;
  /** A removed line has its number in the old file. */
  isRemoved: boolean;
  line: number;
  code: string;
}

export interface Comment extends Anchor {
  text: string;
}

const MAX_QUOTED_LENGTH = 1000;

export function anchorOf(path: string, { before, after, text }: Line): Anchor {
  return { path, isRemoved: after === null, line: after ?? before ?? 0, code: text.slice(0, MAX_QUOTED_LENGTH) };
}

/** With the code in it, a comment never shows beside another line that has come to have its number. */
export function keyOf({ path, isRemoved, line, code }: Anchor): string {
  return JSON.stringify([path, isRemoved, line, code]);
}

export function placeOf({ path, isRemoved, line }: Anchor): string {
  return `${path}:${line}${isRemoved ? ' (removed line)' : ''}`;
}

function fenceFor(text: string, least: number): string {
  return '`'.repeat(Math.max(least - 1, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
}

/** A path and its code are the agent's own text, so they are fenced off from what the user says. */
export function requestOf(comments: Comment[], summary: string): string {
  const sections = comments
    .toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
    .map(({ path, isRemoved, line, code, text }) => {
      const place = `${/\p{Cc}|^`/u.test(path) ? JSON.stringify(path) : path}:${line}`;
      const [ticks, fence] = [fenceFor(place, 1), fenceFor(code, 3)];
      return `${ticks}${place}${ticks}${isRemoved ? ' (removed line)' : ''}\n${fence}\n${code}\n${fence}\n${text}`;
    });
  return [summary.trim() === '' ? 'Address these review comments.' : summary, ...sections].join('\n\n');
}
