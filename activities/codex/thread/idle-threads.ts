import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../server/connection';
import { backgroundTerminals, orNull } from './native';
import { unsubscribe } from './threads';

const SETTLE_MS = 200;
const IDLE_MS = 60_000;

/** Hands a thread that is no longer used back to Codex, so that its memory is freed and `codex resume` can open it. */
export class IdleThreads {
  /** Only the latest run's end on each thread counts. */
  private readonly latest = new Map<string, symbol>();

  constructor(private readonly isNeeded: (thread: string) => boolean) {}

  add(connection: Connection, thread: string): void {
    const mine = Symbol();
    this.latest.set(thread, mine);
    const isLatest = (): boolean => this.latest.get(thread) === mine;
    void this.leave(connection, thread, isLatest)
      .catch(() => undefined)
      .then(() => isLatest() && this.latest.delete(thread));
  }

  private async leave(connection: Connection, threadId: string, isLatest: () => boolean): Promise<void> {
    for (let pauseMs = SETTLE_MS; ; pauseMs = Math.min(2 * pauseMs, IDLE_MS)) {
      await sleep(pauseMs, undefined, { ref: false });
      if (!isLatest()) return;
      if (!this.isInUse(connection, threadId)) break;
    }
    // A thread saves the name of its last profile, and `codex resume` refuses one that only Turnkeep can define.
    await orNull(connection.tell('thread/settings/update', { threadId, permissions: ':read-only' }));
    for (;;) {
      await sleep(IDLE_MS, undefined, { ref: false });
      // Unloading would end what an earlier turn left running.
      const terminals = isLatest() ? await orNull(backgroundTerminals(connection, threadId)) : null;
      if (!isLatest()) return;
      if (!terminals?.length && !this.isInUse(connection, threadId)) return unsubscribe(connection, threadId);
    }
  }

  private isInUse(connection: Connection, thread: string): boolean {
    return connection.isWatched(thread) || this.isNeeded(thread);
  }
}
