/** Reading what a turn or a conversation did. `path` is its route. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogEntry, LogPage } from '../contract/jobs/log';
import type { HostConnection } from './host-connection';
import { exchange, open } from './http';

const POLL_MS = 250;

export interface LogOptions {
  /** Go on with what happens next, until the turn has ended. */
  follow?: boolean;
  signal?: AbortSignal;
}

export async function* logAt(
  connection: HostConnection,
  path: string,
  { follow, signal }: LogOptions,
): AsyncGenerator<LogEntry> {
  for (let after = '0.0'; ;) {
    const call = { method: 'GET', path: `${path}/log?after=${after}`, signal } as const;
    const page = await connection.persist((endpoint) => exchange<LogPage>(endpoint, call), {
      signal,
      patienceMs: follow ? Infinity : undefined,
    });
    yield* page.entries;
    after = page.cursor;
    if (page.more) continue;
    if (page.ended || !follow) return;
    await sleep(POLL_MS, undefined, { signal });
  }
}

export async function* diffAt(connection: HostConnection, path: string): AsyncGenerator<Buffer> {
  const response = await connection.persist((endpoint) => open(endpoint, { method: 'GET', path: `${path}/diff` }), {});
  // The reader sets the pace, and may be a person at a pager.
  if (!response.complete) response.setTimeout(0);
  yield* response as AsyncIterable<Buffer>;
}
