/** What is left of a run in a rollout file that may have been cut short, and written to again since. */
import { closeSync, createReadStream, fstatSync, openSync, readSync, statSync } from 'node:fs';
import type { Dispatch } from '../../journal/runs/runs';
import type { Kept } from '../../runs/run-report';
import { parseRolloutLine, textsOf } from './lines';
import { linesOf, readRollout } from './rollout';

export function sizeOf(file: string): number | null {
  return statSync(file, { throwIfNoEntry: false })?.size ?? null;
}

/** A write that the disk took only in part leaves the file so. */
export function endsInMidLine(file: string): boolean {
  const descriptor = openSync(file, 'r');
  try {
    const last = Buffer.from('\n');
    readSync(descriptor, last, 0, 1, Math.max(0, fstatSync(descriptor).size - 1));
    return last.toString() !== '\n';
  } finally {
    closeSync(descriptor);
  }
}

/** A later run that began at or before its offset shows that all of it was cut off. */
export async function readKept({ rollout, offset }: Dispatch, later: Dispatch[]): Promise<Kept | null> {
  const size = sizeOf(rollout);
  if (size === null) return null;
  const end = Math.min(size, ...later.filter((each) => each.rollout === rollout).map((each) => each.offset));
  const kept: Kept = { texts: [], hasImage: false, endedCalls: 0, hasEnd: false };
  if (end <= offset) return kept;
  for await (const text of linesOf(createReadStream(rollout, { start: offset, end: end - 1, encoding: 'utf8' }))) {
    const line = parseRolloutLine(text);
    if (line?.type === 'event_msg' && line.payload.type === 'task_complete') kept.hasEnd = true;
    if (line?.type !== 'response_item' || line.payload.type !== 'message' || line.payload.role !== 'user') continue;
    kept.texts.push(...textsOf(line.payload.content));
    kept.hasImage ||= line.payload.content.some((part) => part.text === undefined);
  }
  return { ...kept, endedCalls: (await readRollout(rollout, offset, end))?.endedCalls ?? 0 };
}
