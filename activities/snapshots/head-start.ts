/** Reading the workspace of a turn that may run at once, while Temporal is still starting its workflow. */
import type { HostEvents } from '../journal/host-events';
import type { Journal } from '../journal/store/journal';
import { findConversation, getTurn, originOf, type StoredTurn } from '../journal/store/turns';
import type { Snapshot, SnapshotStore } from './store';

/** What a person changes after the reading counts as the turn's work, so an older one is not used. */
export const FRESH_MS = 250;

export class HeadStart {
  private readonly readings = new Map<string, { version: number; at: number; snapshot: Promise<Snapshot | null> }>();

  constructor(
    journal: Journal,
    private readonly snapshots: SnapshotStore,
    events: HostEvents,
  ) {
    events.on('admitted', (name) => {
      const turn = getTurn(journal, name);
      // A chat is first asked whether it still wants the turn. A new thread takes long enough to open for a reading.
      const gains = originOf(turn).type === 'local' && !!findConversation(journal, turn.conversation)?.thread;
      if (turn.locked && gains) this.read(turn);
    });
  }

  /** Only one that is fresh, and if nothing has happened to the turn since. */
  readingFor({ name, version }: StoredTurn): Promise<Snapshot | null> | undefined {
    this.dropOld();
    const early = this.readings.get(name);
    this.readings.delete(name);
    return early?.version === version ? early.snapshot : undefined;
  }

  private read({ name, version, workspace }: StoredTurn): void {
    this.dropOld();
    // Starting git holds up this process, so the call to Temporal goes first.
    const snapshot = new Promise((resolve) => setImmediate(resolve)).then(() => this.snapshots.take(workspace));
    snapshot.catch(() => undefined);
    this.readings.set(name, { version, at: Date.now(), snapshot });
  }

  private dropOld(): void {
    for (const [name, { at }] of this.readings) if (Math.abs(Date.now() - at) > FRESH_MS) this.readings.delete(name);
  }
}
