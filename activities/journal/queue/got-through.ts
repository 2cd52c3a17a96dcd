/** What follows when the provider accepts a request. */
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';
import { waitsOf, endSharedWait } from './wait-store';
import { noteDefaultModel } from './shared-waits';
import type { HostSettings } from '../host-settings';

/** The provider accepted a request of a run that was sent at `sentAt`, which ends the failures from before that. */
export function gotThrough(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  sentAt: number,
  model?: string,
): void {
  journal.write(() => {
    noteServed(journal, turn.name);
    for (const [key, shared] of waitsOf(journal, settings, turn)) {
      if (shared.failedAt > sentAt) continue;
      // Codex's default has become another model, which says nothing about this one's bucket.
      if (shared.bucket && shared.bucket.model !== model) noteDefaultModel(journal, model);
      else endSharedWait(journal, key);
    }
  });
}

/** Kept with the turn's latest run, which is the one that was served. */
function noteServed(journal: Journal, turn: string): void {
  const sql = `UPDATE runs SET dispatch = json_set(dispatch, '$.servedAt', ?)
    WHERE turn = ? AND seq = (SELECT max(seq) FROM runs WHERE turn = ?)`;
  journal.run(sql, BigInt(Date.now()), turn, turn);
}

/**
 * Whether the provider served another turn after `since`. Such a run is live, or its end was recorded after `afterSeq`,
 * which must be a journal position from before `since`. So the search never goes back through the whole journal.
 */
export function othersGotThrough(journal: Journal, turn: string, since: number, afterSeq: number): boolean {
  const served = "runs.turn != @turn AND runs.dispatch ->> 'servedAt' > @since";
  const sql = `SELECT 1 FROM runs WHERE phase = 'sending' AND ${served}
    UNION ALL SELECT 1 FROM records CROSS JOIN runs ON runs.turn = records.turn
    WHERE records.seq > @afterSeq AND records.type = 'run_ended' AND ${served} LIMIT 1`;
  return journal.get(sql, { turn, since, afterSeq }) !== undefined;
}
