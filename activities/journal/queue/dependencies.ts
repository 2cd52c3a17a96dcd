/** The turns that a turn was sent to come after. */
import type { Dependency } from '../../../contract/facts';
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';

export function addDependencies(journal: Journal, turn: string, earlier: string[]): void {
  for (const [position, name] of earlier.entries()) journal.insert('dependencies', { turn, position, earlier: name });
}

/** In the order in which they were named. */
export function dependenciesOf(journal: Journal, turn: string): StoredTurn[] {
  const sql = 'SELECT t.* FROM dependencies d JOIN turns t ON t.name = d.earlier WHERE d.turn = ? ORDER BY d.position';
  return journal.all(sql, turn);
}

/** Undefined once the turn no longer waits for them. */
export function dependencyFacts(journal: Journal, turn: StoredTurn): Dependency[] | undefined {
  if (!turn.awaits) return undefined;
  return dependenciesOf(journal, turn.name).map(({ name, state, endedAt }) => ({
    turn: name,
    state,
    endedSeq: endedAt === null ? null : (journal.recordsIn(name, 'state').at(-1)?.seq ?? 0),
  }));
}

/** The turns that still wait, each with how many of its dependencies have ended, if any has. */
export function dependentsDue(journal: Journal): { turn: string; ended: number }[] {
  return journal.all(
    `SELECT t.name AS turn, count(*) AS ended FROM turns t INDEXED BY turns_awaiting
     CROSS JOIN dependencies d ON d.turn = t.name CROSS JOIN turns e ON e.name = d.earlier
     WHERE t.awaits = 1 AND t.endedAt IS NULL AND e.endedAt IS NOT NULL GROUP BY t.name`,
  );
}

/** The rank of the first later turn of the conversation that may be waiting, however indirectly, for this one. */
export function firstAwaitingRank(journal: Journal, { conversation, seq }: StoredTurn): number | null {
  const sql = 'SELECT min(rank) AS rank FROM turns WHERE conversation = ? AND placed = 1 AND awaits = 1 AND seq > ?';
  return journal.get<{ rank: number | null }>(sql, conversation, seq)?.rank ?? null;
}
