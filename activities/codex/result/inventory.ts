import type { Effect } from '../../../contract/effects';
import type { Probes } from '../../../contract/facts';
import { sha256 } from '../../os/sha256';
import type { SentRun } from '../../journal/runs/runs';
import type { Connection } from '../server/connection';
import { effectOf, effectOfItemless, ITEMLESS_PATCH } from './effects';
import { runningCalls } from '../run/halt';
import { backgroundTerminals, orNull } from '../thread/native';
import { readPastItems } from '../thread/past-turn';
import { readRollout } from '../rollout/rollout';

/** Keeps the list well within what Temporal carries. A longer one counts as unread. */
const MAX_EFFECTS = 3000;

/** All that a turn's runs did, from the thread's items and, for what left no item, from the rollout file. */
export async function readInventory(connection: Connection, runs: SentRun[]): Promise<Probes['inventory']> {
  const [first] = runs;
  if (!first || runs.some((run) => run.dispatch.rollout !== first.dispatch.rollout)) return null;
  const { thread, rollout, offset } = first.dispatch;
  const tail = await readRollout(rollout, offset);
  const terminals = await orNull(backgroundTerminals(connection, thread));
  if (tail === null || tail.unknownLines > 0 || terminals === null) return null;

  const items = [];
  for (const id of tail.nativeTurns) {
    const ofTurn = await orNull(readPastItems(connection, first.dispatch, id));
    if (ofTurn === null) return null;
    items.push(...ofTurn);
  }
  const unended = tail.pendingCalls + tail.abortedCalls + tail.openSessions.length;
  const effects = [
    ...items.map(effectOf),
    ...tail.itemlessCommands.map(({ command, exitCode }) => effectOfItemless({ command: command ?? '', exitCode })),
    ...(tail.itemlessPatches > 0 ? [ITEMLESS_PATCH] : []),
    ...(unended > 0 ? [effectOf({ type: 'commandExecution', status: 'inProgress' })] : []),
    ...(tail.subAgentLines > 0 ? [effectOf({ type: 'subAgentActivity' })] : []),
  ];
  const distinct = [...new Map(effects.map((effect) => [JSON.stringify(effect), effect])).values()];
  if (distinct.length > MAX_EFFECTS) return null;
  const itemIds = items.map(({ id }) => id);
  // A command that is given up just as it starts can go on with no item, and in no list of Codex's.
  const running = tail.itemlessCommands.length > 0 ? await orNull(runningCalls(connection, thread)) : [];
  if (running === null) return null;
  const commands = new Set([
    ...terminals.map(({ itemId }) => itemId),
    ...running.filter((id) => !itemIds.includes(id)),
  ]);
  const digest = digestOf(itemIds, tail.callIds, effects);
  return { digest, effects: distinct, background: commands.size + tail.yieldedScripts };
}

/** An open turn may have a digest from an earlier release, so it leaves out the field that was added since. */
function digestOf(itemIds: string[], callIds: string[], effects: Effect[]): string {
  return sha256(JSON.stringify([itemIds, callIds, effects.map((effect) => ({ ...effect, itemless: undefined }))]));
}
