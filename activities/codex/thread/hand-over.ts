import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Refusal } from '../../../contract/refusal';
import { Obstructed } from '../../runs/obstructed';
import type { Connection } from '../server/connection';
import { reload, unsubscribe } from './threads';

const PATIENCE_MS = 15_000;

/** Makes Codex unload an idle thread now, and so give up its lock. That ends the thread's background commands. */
export async function freeThread(connection: Connection, threadId: string): Promise<void> {
  const isLoaded = async (): Promise<boolean> =>
    (await connection.list('thread/loaded/list', z.string(), {})).includes(threadId);
  // A thread saves the name of its last profile, and `codex resume` refuses one that only Turnkeep can define.
  // So one that is not loaded is loaded too: its Codex may have died before it could change that, or left it archived.
  const permissions = ':read-only';
  try {
    await reload(connection, threadId, {
      params: { permissions, config: { thread_unload_delay_secs: 0 } },
      hash: 'none',
    });
  } catch (error) {
    // Another Codex has it, or its file is gone. `codex resume` will say so.
    if (error instanceof Obstructed && !(await isLoaded())) return;
    throw error;
  }
  await connection.tell('thread/settings/update', { threadId, permissions });
  await unsubscribe(connection, threadId);
  const deadline = Date.now() + PATIENCE_MS;
  while (await isLoaded()) {
    await sleep(25);
    if (Date.now() > deadline)
      throw new Refusal('unavailable', 'Codex has not let go of the thread. Try again in two minutes.');
  }
}
