/** Requests to Codex about one thread and its native turns. */
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { CodexError, type Connection } from '../server/connection';
import type { Input } from '../server/params';
import {
  type Item,
  itemSchema,
  type NativeTurn,
  nativeTurnSchema,
  type Terminal,
  terminalSchema,
} from '../server/protocol';

/**
 * The native turn that is running, or null. A thread's status and items lag behind `turn/start`, but a steer is queued
 * behind it, and one for a turn that cannot exist is refused with the truth.
 */
export async function activeTurnOf(connection: Connection, threadId: string): Promise<string | null> {
  try {
    await connection.tell('turn/steer', { threadId, expectedTurnId: 'no-such-turn', input: [textInput('?')] });
  } catch (error) {
    if (!(error instanceof CodexError)) throw error;
    if (error.message.includes('no active turn')) return null;
    const found = /but found `?([\w-]+)/.exec(error.message)?.[1];
    if (found) return found;
    throw error;
  }
  throw new Error('Codex took a steer for a turn that does not exist.');
}

/** An interrupt just after the start is refused, so it is repeated. False if the turn outlasts `withinMs`. */
export async function endActiveTurn(connection: Connection, threadId: string, withinMs: number): Promise<boolean> {
  const deadline = Date.now() + withinMs;
  for (;;) {
    const turnId = await activeTurnOf(connection, threadId);
    if (turnId === null) return true;
    if (Date.now() > deadline) return false;
    await connection.tell('turn/interrupt', { threadId, turnId }).catch((error: unknown) => {
      if (!(error instanceof CodexError)) throw error;
      return sleep(50);
    });
  }
}

export function textInput(text: string): Input {
  return { type: 'text', text, text_elements: [] };
}

export async function readNativeTurn(connection: Connection, threadId: string, id: string): Promise<NativeTurn | null> {
  const isIt = (turn: NativeTurn): boolean => turn.id === id;
  const turns = await connection.list(
    'thread/turns/list',
    nativeTurnSchema,
    { threadId, limit: 5, sortDirection: 'desc', itemsView: 'notLoaded' },
    isIt,
  );
  return turns.find(isIt) ?? null;
}

export async function readItems(connection: Connection, threadId: string, turnId: string): Promise<Item[]> {
  const entrySchema = z.object({ item: itemSchema, startedAtMs: z.unknown(), completedAtMs: z.unknown() });
  const entries = await connection.list('thread/items/list', entrySchema, {
    threadId,
    turnId,
    limit: 100,
    sortDirection: 'asc',
  });
  return entries.map(({ item, ...times }) => ({ ...times, ...item }));
}

/** The items of the running turn, with those that are under way, which no list has. Codex repeats its open requests. */
export async function readLiveItems(connection: Connection, threadId: string, turnId: string): Promise<Item[]> {
  const turnSchema = z.object({ id: z.string(), items: z.array(itemSchema) });
  const replySchema = z.object({ initialTurnsPage: z.object({ data: z.array(turnSchema) }).nullish() });
  const reply = await connection.call('thread/resume', replySchema, {
    threadId,
    excludeTurns: true,
    initialTurnsPage: { limit: 1, itemsView: 'full', sortDirection: 'desc' },
  });
  return reply.initialTurnsPage?.data.find(({ id }) => id === turnId)?.items ?? [];
}

export function backgroundTerminals(connection: Connection, threadId: string): Promise<Terminal[]> {
  return connection.list('thread/backgroundTerminals/list', terminalSchema, { threadId });
}

/** Null when Codex refuses to say. A lost connection is no answer at all, and is thrown. */
export function orNull<T>(asking: Promise<T>): Promise<T | null> {
  return asking.catch((error: unknown) => {
    if (error instanceof CodexError) return null;
    throw error;
  });
}
