import { Readable } from 'node:stream';
import type { Turnkeep } from '../../turnkeep';
import { EXIT } from '../exit-codes';
import { reading } from '../host-access';
import { diffLine, statLines } from '../output/diffs';
import { drained, inert, print, printJson, tell } from '../output/terminal';

export async function run(name: string, { stat, json }: { stat?: boolean; json?: boolean }): Promise<number> {
  return reading(async ({ turnkeep }) => {
    const { kind, turn, conversation } = await turnkeep.resolve(name);
    const subject = kind === 'turn' ? turnkeep.turn(turn) : turnkeep.conversation(conversation);
    if (json) printJson(await subject.changes());
    else if (stat) print(statLines(await subject.changes()).join('\n'));
    else if (!(await printDiff(subject.diff())))
      tell(`${kind === 'turn' ? turn : conversation} has changed no file that git would keep.`);
    if (kind === 'turn' && !json && (await hasMoreToMerge(turnkeep, turn)))
      tell(
        `The worktree has other work too. For all that a merge would bring: turnkeep diff ${conversation}`,
        'yellow',
      );
    return EXIT.ok;
  });
}

async function hasMoreToMerge(turnkeep: Turnkeep, turn: string): Promise<boolean> {
  const { branch, review, conversation } = await turnkeep.turn(turn).show();
  if (!branch || review) return false;
  const [own, whole] = [await turnkeep.turn(turn).changes(), await turnkeep.conversation(conversation).changes()];
  return JSON.stringify(own) !== JSON.stringify(whole);
}

/** A pipe gets the very bytes, for `git apply`. Resolves with whether there were any. */
async function printDiff(bytes: AsyncIterable<Buffer>): Promise<boolean> {
  const source = Readable.from(bytes, { objectMode: false });
  let rest: string | null = null;
  for await (const piece of process.stdout.isTTY ? source.setEncoding('utf8') : source) {
    const lines: string[] = typeof piece === 'string' ? `${rest ?? ''}${piece}`.split('\n') : [];
    rest = lines.pop() ?? '';
    if (typeof piece !== 'string') process.stdout.write(piece as Buffer);
    else if (lines.length > 0) print(lines.map((line) => diffLine(inert(line.replace(/\r$/, '')))).join('\n'));
    await drained();
  }
  return rest !== null;
}
