import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Refusal } from '../../../contract/refusal';
import type { Connection } from '../server/connection';
import { reload, unsubscribe } from './threads';

const PATIENCE_MS = 15_000;

/** Makes Codex unload an idle thread now, and so give up its lock. That ends the thread's background commands. */
export async function freeThread(connection: Connection, threadId: string): Promise<void> {
  const isLoaded = async (): Promise<boolean> =>
    (await connection.list('thread/loaded/list', z.string(), {})).includes(threadId);
  if (!(await isLoaded())) return;
  // A thread saves the name of its last profile, and `codex resume` refuses one that only Turnkeep can define.
  const permissions = ':read-only';
  await reload(connection, threadId, {
    params: { permissions, config: { thread_unload_delay_secs: 0 } },
    hash: 'none',
  });
  await connection.tell('thread/settings/update', { threadId, permissions });
  await unsubscribe(connection, threadId);
  const deadline = Date.now() + PATIENCE_MS;
  while (await isLoaded()) {
    await sleep(25);
    if (Date.now() > deadline)
      throw new Refusal('unavailable', 'Codex has not let go of the thread. Try again in two minutes.');
  }
}
