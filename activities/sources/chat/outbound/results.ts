/** A job's check and the size of its change, in a line or two. */
import type { Changes, Check, TurnView } from '../../../../contract/turn';
import { type Block, literal } from './markup/blocks';

export function changesInWords({ files, insertions, deletions }: Changes): string {
  return `${files} file${files === 1 ? '' : 's'} changed, +${insertions} −${deletions}`;
}

export function oneLine(text: string, length: number): string {
  const line = text
    .slice(0, 4 * length)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > length ? `${line.slice(0, length).toWellFormed()}…` : line.toWellFormed();
}

export function checkLine({ command, state, rounds }: Check): string {
  const after = rounds === 0 ? '' : ` after ${rounds} round${rounds === 1 ? '' : 's'} of fixes`;
  return `Check ${state === 'pending' ? 'not passed yet' : state}${after}: ${oneLine(command, 120)}`;
}

/** Empty for a turn that has no check and changed nothing. */
export function resultOf({ check, changes, branch, notes }: TurnView, prefix: string, mayMerge: boolean): Block[] {
  const commands = ['diff', ...(branch !== null && mayMerge ? ['merge', 'discard'] : [])].map((name) => prefix + name);
  const lines = [
    ...(check ? [checkLine(check)] : []),
    ...notes.filter(({ kind }) => kind === 'tests').map(({ text }) => text),
    ...(changes?.files ? [`${changesInWords(changes)}. Next: ${commands.join(', ')}`] : []),
  ];
  return lines.length > 0 ? [literal(lines.join('\n'))] : [];
}
