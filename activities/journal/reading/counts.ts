import { FINAL_STATES, type State } from '../../../contract/states';
import type { Journal } from '../store/journal';
import { deliveryOf, type StoredPart } from '../replies/parts';

export interface Counts {
  /** `since` is when the oldest of them came to that state and reason. */
  open: { state: State; reason: string | null; count: number; since: number }[];
  ended: { state: State; count: number }[];
  oldestQueuedAt: number | null;
  /** Replies and notices that a chat does not have yet. */
  undelivered: { count: number; since: number | null };
  /** The parts of chat messages that a person may want to send again. */
  doubtful: { state: 'unknown' | 'failed'; count: number }[];
}

/** Finished turns are counted in an index, and their rows are not read. */
export function countsOf(journal: Journal): Counts {
  const count = (state: State): number =>
    journal.get<{ count: number }>('SELECT count(*) AS count FROM turns WHERE state = ?', state)?.count ?? 0;
  const unconfirmed = journal
    .all<StoredPart>("SELECT * FROM chat_parts WHERE state != 'confirmed'")
    .map((part) => deliveryOf(journal, part));
  return {
    open: journal.all(
      `SELECT state, reason, count(*) AS count, min(since) AS since FROM turns INDEXED BY turns_open
       WHERE endedAt IS NULL GROUP BY state, reason`,
    ),
    ended: FINAL_STATES.map((state) => ({ state, count: count(state) })),
    oldestQueuedAt:
      journal.get<{ at: number | null }>("SELECT min(createdAt) AS at FROM turns WHERE state = 'queued'")?.at ?? null,
    undelivered: journal.get(
      'SELECT count(*) AS count, min(at) AS since FROM outbox CROSS JOIN records ON records.seq = outbox.seq',
    ) ?? { count: 0, since: null },
    doubtful: (['unknown', 'failed'] as const).map((state) => ({
      state,
      count: unconfirmed.filter((delivery) => delivery.state === state).length,
    })),
  };
}

export function countTurns(journal: Journal): number {
  return journal.get<{ count: number }>('SELECT count(*) AS count FROM turns')?.count ?? 0;
}

export function isAnyTurnRunning(journal: Journal): boolean {
  return journal.get("SELECT 1 FROM turns WHERE state = 'running'") !== undefined;
}

export function isAnyTurnOpen(journal: Journal): boolean {
  return journal.get('SELECT 1 FROM turns INDEXED BY turns_open WHERE endedAt IS NULL') !== undefined;
}
