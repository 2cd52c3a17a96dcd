import type { Seen } from '../../contract/facts';
import { sha256 } from '../journal/blobs';
import type { SentRun } from '../journal/runs';
import type { Connection } from './connection';
import { effectOf, effectOfItemless } from './effects';
import { backgroundTerminals, orNull, readItems } from './native';
import { readRollout } from './rollout';

/** Keeps the list well within what Temporal carries. A longer one counts as unread. */
const MAX_EFFECTS = 3000;

/** All that a turn's runs did, from the thread's items and, for what left no item, from the rollout file. */
export async function readInventory(connection: Connection, runs: SentRun[]): Promise<Seen['inventory']> {
  const [first] = runs;
  if (!first || runs.some((run) => run.dispatch.thread !== first.dispatch.thread)) return null;
  const { thread, rollout, offset } = first.dispatch;
  const tail = await readRollout(rollout, offset);
  const terminals = await orNull(backgroundTerminals(connection, thread));
  if (tail === null || tail.unknownLines > 0 || terminals === null) return null;

  const items = [];
  for (const id of tail.nativeTurns) {
    const ofTurn = await orNull(readItems(connection, thread, id));
    if (ofTurn === null) return null;
    items.push(...ofTurn);
  }
  const unended = tail.pendingCalls + tail.abortedCalls + tail.openSessions.length;
  const effects = [
    ...items.map(effectOf),
    ...tail.itemlessCommands.map(({ command, exitCode }) => effectOfItemless({ command: command ?? '', exitCode })),
    ...(tail.itemlessPatches > 0 ? [effectOf({ type: 'fileChange' })] : []),
    ...(unended > 0 ? [effectOf({ type: 'commandExecution', status: 'inProgress' })] : []),
  ];
  const distinct = [...new Map(effects.map((effect) => [JSON.stringify(effect), effect])).values()];
  if (distinct.length > MAX_EFFECTS) return null;
  const digest = sha256(JSON.stringify([items.map(({ id }) => id), tail.callIds, effects]));
  return { digest, effects: distinct, background: terminals.length + tail.yieldedScripts };
}
