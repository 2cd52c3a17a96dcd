import { once } from 'node:events';
import colors from 'picocolors';
import { stringifyJson } from '../../../contract/json';

export type Style = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';
type Stream = NodeJS.WriteStream;

/** Control characters but for tab and line feed, and the marks that reorder text. */
const ACTIVE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
const palette = colors.createColors(true);

/** Text that cannot drive a terminal. What would is shown as an escape, since hiding it could disguise a command. */
export function inert(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(ACTIVE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

export function oneLine(text: string): string {
  return inert(text.replace(/\s+/g, ' ').trim());
}

export function paint(text: string, style: Style | undefined, stream: Stream = process.stdout): string {
  const { NO_COLOR, FORCE_COLOR = '', TERM } = process.env;
  const isWanted = FORCE_COLOR === '' ? stream.isTTY && TERM !== 'dumb' : FORCE_COLOR !== '0';
  return style && text !== '' && isWanted && !NO_COLOR ? palette[style](text) : text;
}

/** The terminal's width. A pipe has no limit. */
export function columnsOf(stream: Stream): number {
  return stream.isTTY && stream.columns > 0 ? stream.columns : Infinity;
}

let lineLeftOpenOn: Stream | null = null;

/** Writes a piece of streamed text that is already inert. */
export function flow(stream: Stream, text: string, style?: Style): void {
  if (text === '') return;
  if (lineLeftOpenOn !== stream) endLine();
  stream.write(paint(text, style, stream));
  lineLeftOpenOn = text.endsWith('\n') ? null : stream;
}

export function endLine(): void {
  lineLeftOpenOn?.write('\n');
  lineLeftOpenOn = null;
}

/** Tells the person something, on stderr. */
export function tell(text: string, style?: Style): void {
  endLine();
  process.stderr.write(`${paint(inert(text), style, process.stderr)}\n`);
}

/** Prints lines that are already inert. */
export function print(...lines: string[]): void {
  endLine();
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}

/** Keeps a slow reader from costing memory. */
export async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}

/** JSON escapes most control characters by itself. Escaping the rest changes no value. */
export function jsonText(value: unknown, indent = 0): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return stringifyJson(value, indent).replace(ACTIVE, escape);
}

export function printJson(value: unknown): void {
  print(jsonText(value, process.stdout.isTTY ? 2 : 0));
}
