/** What a power cut does to Codex's rollout files, which it never syncs. */
import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import type { Dice } from './kinds';

/** By default, Linux writes out what has been waiting for this long. */
const WRITTEN_OUT_MS = 30_000;

interface Line {
  start: number;
  text: string;
}

/** Each gives the size that a file is left with, from its unsynced lines. */
const CUTS: ((lines: Line[], dice: Dice) => number | null)[] = [
  () => null,
  (lines, { pick }) => pick(lines.slice(-6)).start,
  (lines, { pick }) => pick(lines.slice(-30)).start,
  (lines, { pick, next }) => inTheMiddleOf(pick(lines.slice(-6)), next()),
  (lines, { pick, next }) => inTheMiddleOf(pick(lines.slice(-30)), next()),
  (lines) => (lines.findLast(({ text }) => text.includes('"type":"task_started"')) ?? lines[0]).start,
  (lines) => lines[0].start,
];

const inTheMiddleOf = ({ start, text }: Line, share: number) => start + Math.ceil(share * text.length);

/** What a file held at the last boot was on the disk. */
export function cutTails(codexHome: string, bootedAt: number, dice: Dice) {
  const syncedAt = Math.max(bootedAt, Date.now() - WRITTEN_OUT_MS);
  const folder = join(codexHome, 'sessions');
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  for (const file of names.filter((name) => name.endsWith('.jsonl')).map((name) => join(folder, name))) {
    const lines = statSync(file).mtimeMs > syncedAt ? linesSince(file, syncedAt) : [];
    const size = lines.length > 0 ? dice.pick(CUTS)(lines, dice) : null;
    if (size !== null) truncateSync(file, size);
  }
}

function linesSince(file: string, time: number): Line[] {
  // In Latin-1 each byte is one character.
  const lines = [...readFileSync(file, 'latin1').matchAll(/[^\n]+/g)].map((line) => ({
    start: line.index,
    text: line[0],
  }));
  const first = lines.findIndex(({ text }) => Date.parse(/^\{"timestamp":"([^"]+)"/.exec(text)?.[1] ?? '') > time);
  return first === -1 ? [] : lines.slice(first);
}
