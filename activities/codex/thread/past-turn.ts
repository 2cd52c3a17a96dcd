/**
 * Reads back a native turn that is over. Codex lists turns and items from an index of the rollout file. Once that file
 * has lost its tail, the index skips all new lines until the file is as long as it was, so the file fills in for it.
 */
import type { Dispatch } from '../../journal/runs/runs';
import { readLoggedTurn } from '../rollout/logged-turn';
import type { Connection } from '../server/connection';
import type { Item, NativeTurn } from '../server/protocol';
import { orNull, readItems, readNativeTurn } from './native';

type Place = Pick<Dispatch, 'thread' | 'rollout' | 'offset'>;

export async function readPastTurn(connection: Connection, place: Place, id: string): Promise<NativeTurn | null> {
  const listed = await orNull(readNativeTurn(connection, place.thread, id));
  if (listed?.status === 'completed' || listed?.status === 'failed') return listed;
  return (await readLoggedTurn(place, id)).isCompleted ? { id, status: 'completed' } : listed;
}

export async function readPastItems(connection: Connection, place: Place, id: string): Promise<Item[]> {
  const listed = await readItems(connection, place.thread, id);
  const byId = new Map(listed.map((item) => [item.id, item]));
  const { items: logged } = await readLoggedTurn(place, id);
  // What the index skips begins with the turn's message.
  if (logged.every((item) => item.type !== 'userMessage' || byId.has(item.id))) return listed;
  const loggedIds = new Set(logged.map((item) => item.id));
  return [...logged.map((item) => byId.get(item.id) ?? item), ...listed.filter((item) => !loggedIds.has(item.id))];
}
