import type { Tokens } from '../../contract/turn';

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const FIGURE = new Intl.NumberFormat('en');
const TIME = new Intl.DateTimeFormat([], { hour: 'numeric', minute: '2-digit' });
const DATE_AND_TIME = new Intl.DateTimeFormat([], {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
});

export function figure(count: number): string {
  return FIGURE.format(count);
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** As a limit on tokens counts them: without cached input. */
export function tokensSpent({ input, cachedInput, output }: Tokens): string | null {
  const spent = input - cachedInput + output;
  return spent > 0 ? `${COMPACT.format(spent).replace('K', 'k')} tokens` : null;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, ms) / 1000;
  const both = (large: number, unit: string, small: number, smallUnit: string): string =>
    `${Math.floor(large)}${unit}${small >= 1 ? ` ${Math.floor(small)}${smallUnit}` : ''}`;
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  if (seconds < 60) return `${Math.floor(seconds)}s`;
  if (seconds < 3600) return both(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86_400) return both(seconds / 3600, 'h', (seconds / 60) % 60, 'm');
  return both(seconds / 86_400, 'd', (seconds / 3600) % 24, 'h');
}

/** In its largest unit, such as `3h`. */
export function age(ms: number): string {
  return ms < 60_000 ? 'now' : (duration(ms).split(' ')[0] ?? '');
}

/** Local time, with the date unless it is today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return (isToday ? TIME : DATE_AND_TIME).format(date).replace(/ (?=[AP]M)/, '\u00a0');
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1) || path;
}

export function sentence(words: string): string {
  return words.charAt(0).toUpperCase() + words.slice(1).replaceAll('_', ' ');
}

/** Controls and marks of direction can make code read differently from how it runs. */
const HIDDEN = /[^\P{Cc}\t\n]|[\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

export function revealed(code: string): string {
  const name = (mark: string): string => (mark.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  return code.replace(HIDDEN, (mark) => (mark === '\r' ? '␍' : `‹U+${name(mark)}›`));
}

// eslint-disable-next-line no-control-regex -- a terminal's escapes are what it matches
const ESCAPES = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** A command's output without its colours, and with the last state of each progress bar. */
export function plainOutput(output: string): string {
  const lines = output.replace(ESCAPES, '').trimEnd().split(/\r*\n/);
  return revealed(lines.map((line) => line.slice(line.lastIndexOf('\r') + 1)).join('\n'));
}
