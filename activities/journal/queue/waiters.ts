/** The turns that wait at a shared wait, and which of them tries next. */
import { type WaitKind, type WaitKey, storedWaits, keyFor } from './wait-store';
import type { Journal } from '../store/journal';
import type { HostSettings } from '../host-settings';

/** Who waits at each gate. An outage rotates its tries, so that a thread that always fails cannot keep the gate shut. */
const WAITERS: Record<WaitKind, { where: string; order: string }> = {
  login: { where: "state = 'held' AND reason = 'login'", order: 'seq' },
  quota: { where: "state IN ('waiting', 'held') AND reason IN ('quota', 'usage_limit')", order: 'seq' },
  // An obstacle and a step that keeps failing show the same reason, and neither could try the provider for the rest.
  provider: {
    where: `state = 'waiting' AND reason = 'provider' AND obstacle IS NULL AND
      (SELECT ending ->> 'outcome' FROM runs WHERE turn = name ORDER BY seq DESC LIMIT 1) IN ('provider', 'too_large')`,
    order: 'since, seq',
  },
};

function lineAt(key: WaitKey): { where: string; order: string } {
  const kind = key.split('/')[0] as WaitKind;
  const { where, order } = WAITERS[kind];
  return { where: `${where} AND agent NOT IN (SELECT value FROM json_each(@others))`, order };
}

/** The agents whose turns wait at another gate of the same kind. */
function othersAt(journal: Journal, settings: HostSettings, key: WaitKey): { others: string } {
  const gates = storedWaits(journal);
  const agents = key.startsWith('quota') ? [...settings.agents.keys()] : [];
  return { others: JSON.stringify(agents.filter((agent) => keyFor(journal, settings, gates, 'quota', agent) !== key)) };
}

export function waitersAt(journal: Journal, settings: HostSettings, key: WaitKey): string[] {
  const sql = `SELECT name FROM turns WHERE ${lineAt(key).where} ORDER BY seq`;
  return journal.all<{ name: string }>(sql, othersAt(journal, settings, key)).map(({ name }) => name);
}

/** The first that is able to run: one whose workspace another turn has would only keep the rest waiting. */
export function firstAt(journal: Journal, settings: HostSettings, key: WaitKey): string | null {
  const { where, order } = lineAt(key);
  const sql = `SELECT name FROM turns t WHERE ${where} AND stop IS NULL AND (readOnly OR NOT placed OR NOT EXISTS
    (SELECT 1 FROM turns w WHERE w.locked = 1 AND w.workspace = t.workspace AND w.name != t.name)) ORDER BY ${order} LIMIT 1`;
  return journal.get<{ name: string }>(sql, othersAt(journal, settings, key))?.name ?? null;
}
