/** The turns that wait at a shared wait, and which of them tries next. */
import { type WaitKey, storedWaits, keyFor } from './wait-store';
import { overlap } from './overlap';
import { writersAtWork, writes } from './queue';
import type { StoredTurn } from '../store/turns';
import type { Journal } from '../store/journal';
import type { HostSettings } from '../host-settings';
import { type WaitKind, PAUSES, SHARED_WAITS } from '../../../contract/policy';
import { type Asker, overridesOf } from '../requests/overrides';

const ORDER = { oldest: 'seq', longest_waiting: 'since, seq' };

function sqlList(words: string[]): string {
  return `(${words.map((word) => `'${word}'`).join(', ')})`;
}

/** The policy's rule for who stands in a line, as a condition on `turns`. It needs the value `@others`. */
function inLine(kind: WaitKind): string {
  const reasons = Object.entries(PAUSES).flatMap(([reason, { sharedWait }]) => (sharedWait === kind ? [reason] : []));
  const { onlyAfter } = SHARED_WAITS[kind];
  const conditions = [
    `state IN ('waiting', 'held') AND reason IN ${sqlList(reasons)}`,
    `NOT EXISTS (SELECT 1 FROM json_each(@others) WHERE value ->> 0 = agent AND value ->> 1 IS (overrides ->> 'model'))`,
  ];
  if (onlyAfter) {
    // A turn behind an obstacle shows the same reason, and could not try for the rest.
    const lastOutcome = "SELECT ending ->> 'outcome' FROM runs WHERE turn = name ORDER BY seq DESC LIMIT 1";
    conditions.push(`obstacle IS NULL AND (${lastOutcome}) IN ${sqlList(onlyAfter)}`);
  }
  return conditions.join(' AND ');
}

function kindOf(key: WaitKey): WaitKind {
  return key.split('/')[0] as WaitKind;
}

/** The turns that wait for another model's quota, as pairs of an agent and the model that a request asked for. */
function othersAt(journal: Journal, settings: HostSettings, key: WaitKey): { others: string } {
  const waits = storedWaits(journal);
  if (kindOf(key) !== 'quota') return { others: '[]' };
  const askers = journal.all<Asker>("SELECT DISTINCT agent, overrides FROM turns WHERE state IN ('waiting', 'held')");
  const others = askers.filter((asker) => keyFor(settings, waits, 'quota', asker) !== key);
  return { others: JSON.stringify(others.map((asker) => [asker.agent, overridesOf(asker).model ?? null])) };
}

export function waitersAt(journal: Journal, settings: HostSettings, key: WaitKey): string[] {
  const sql = `SELECT name FROM turns WHERE ${inLine(kindOf(key))} ORDER BY seq`;
  return journal.all<{ name: string }>(sql, othersAt(journal, settings, key)).map(({ name }) => name);
}

/** The first that is able to run: one whose workspace another turn has would only keep the rest waiting. */
export function firstAt(journal: Journal, settings: HostSettings, key: WaitKey): string | null {
  const kind = kindOf(key);
  const sql = `SELECT name, agent, workspace, readOnly, placed, locked FROM turns WHERE ${inLine(kind)} AND stop IS NULL
    ORDER BY ${ORDER[SHARED_WAITS[kind].triesFirst]} LIMIT @most`;
  const isAble = (turn: StoredTurn): boolean =>
    !writes(settings, turn) ||
    turn.locked === 1 ||
    !writersAtWork(journal).some((writer) => overlap(settings, writer.workspace, turn.workspace));
  const among = (most: number): StoredTurn[] => journal.all(sql, { ...othersAt(journal, settings, key), most });
  // It is nearly always the very first, and there may be thousands.
  return (among(1).find(isAble) ?? among(-1).find(isAble))?.name ?? null;
}
