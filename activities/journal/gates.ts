/** The failures that all turns of a host wait out together: a dead login, a usage limit, a provider that is down. */
import type { Gate, Gates, QuotaGate, QuotaReading } from '../../contract/facts';
import { type Journal, stored } from './journal';
import { nextSeq } from './places';

export type GateKind = keyof Gates;
type Derived = 'first' | 'attended';
type StoredGate = Omit<Gate, Derived> & Partial<Omit<QuotaGate, keyof Gate>> & { sentAt: number };

/** Who waits at each gate. An outage rotates its tries, so that a thread that always fails cannot keep the gate shut. */
const WAITERS: Record<GateKind, { where: string; order: string }> = {
  login: { where: "state = 'held' AND reason = 'login'", order: 'seq' },
  quota: { where: "state IN ('waiting', 'held') AND reason IN ('quota', 'usage_limit')", order: 'seq' },
  // An obstacle and a step that keeps failing show the same reason, and neither could try the provider for the rest.
  provider: {
    where: `state = 'waiting' AND reason = 'provider' AND obstacle IS NULL AND
      (SELECT ending ->> 'outcome' FROM runs WHERE turn = name ORDER BY seq DESC LIMIT 1) IN ('provider', 'too_large')`,
    order: 'since, seq',
  },
};
export const GATE_KINDS = Object.keys(WAITERS) as GateKind[];

function storedGates(journal: Journal): Map<GateKind, StoredGate> {
  const rows = journal.all<{ kind: GateKind; gate: string }>('SELECT * FROM gates');
  return new Map(rows.map(({ kind, gate }) => [kind, stored<StoredGate>(gate)]));
}

function save(journal: Journal, kind: GateKind, gate: StoredGate): void {
  journal.run('INSERT OR REPLACE INTO gates VALUES (?, ?)', kind, JSON.stringify(gate));
}

export function waitersAt(journal: Journal, kind: GateKind): string[] {
  return journal.all<{ name: string }>(`SELECT name FROM turns WHERE ${WAITERS[kind].where}`).map(({ name }) => name);
}

/** The first that is able to run: one whose workspace another turn has would only keep the rest waiting. */
export function firstAt(journal: Journal, kind: GateKind): string | null {
  const { where, order } = WAITERS[kind];
  const sql = `SELECT name FROM turns t WHERE ${where} AND stop IS NULL AND (readOnly OR NOT placed OR NOT EXISTS
    (SELECT 1 FROM turns w WHERE w.locked = 1 AND w.workspace = t.workspace AND w.name != t.name)) ORDER BY ${order} LIMIT 1`;
  return journal.get<{ name: string }>(sql)?.name ?? null;
}

export function readGates(journal: Journal): Gates {
  const gates: Gates = { login: null, quota: null, provider: null };
  for (const [kind, gate] of storedGates(journal)) {
    const first = firstAt(journal, kind);
    const isOpen = journal.get('SELECT 1 FROM turns WHERE name = ? AND endedAt IS NULL', gate.failedTurn) !== undefined;
    const scouting = journal.get("SELECT 1 FROM turns WHERE name = ? AND state = 'running' AND permit", gate.scout);
    const blank = { account: null, resetAt: null, recorded: null, latest: null, readings: 0, sawBlocked: false };
    gates[kind] = { ...blank, ...gate, scout: scouting ? gate.scout : null, first, attended: isOpen || first !== null };
  }
  return gates;
}

export interface Failure {
  turn: string;
  sentAt: number;
  login: string;
  account?: string | null;
  resetAt: number | null;
}

/** A new failure replaces the record. Runs that were under way together count as one failure. */
export function closeGate(journal: Journal, kind: GateKind, { turn, sentAt, login, account, resetAt }: Failure): void {
  const before = storedGates(journal).get(kind);
  const together = before !== undefined && sentAt <= before.failedAt;
  if (together && kind !== 'quota') return;
  const failures = (before?.failures ?? 0) + (together ? 0 : 1);
  // A run from before a new login may fail last, and must not make that login look untried.
  const latest = before && before.sentAt > sentAt ? before : { sentAt, login, account };
  save(journal, kind, {
    failedAt: Date.now(),
    seq: nextSeq(journal),
    failedTurn: turn,
    failures,
    sentAt: latest.sentAt,
    login: latest.login,
    account: latest.account,
    scout: null,
    resetAt,
    // A run that was under way met the same limit, so the backend's word on that one still counts.
    sawBlocked: together && before.sawBlocked,
  });
}

export function setScout(journal: Journal, turn: string): void {
  for (const [kind, gate] of storedGates(journal)) save(journal, kind, { ...gate, scout: turn });
}

export function clearScout(journal: Journal, turn: string): void {
  for (const [kind, gate] of storedGates(journal)) {
    if (gate.scout === turn) save(journal, kind, { ...gate, scout: null });
  }
}

/** The provider accepted a request of a run that was sent at `sentAt`, which ends every failure from before that. */
export function gotThrough(journal: Journal, turn: string, sentAt: number): void {
  const other = journal.gotThrough.find((entry) => entry.turn !== turn);
  journal.gotThrough.splice(0, 2, { turn, at: Date.now() }, ...(other ? [other] : []));
  for (const [kind, gate] of storedGates(journal)) {
    if (gate.failedAt <= sentAt) journal.run('DELETE FROM gates WHERE kind = ?', kind);
  }
}

export function othersGotThrough(journal: Journal, turn: string, since: number): boolean {
  return journal.gotThrough.some((entry) => entry.turn !== turn && entry.at > since);
}

/** A reading that was begun before the latest failure says nothing about it. */
export function recordReading(journal: Journal, turn: string, failedAt: number, reading: QuotaReading): void {
  journal.write(() => {
    const gate = storedGates(journal).get('quota');
    if (gate?.failedAt !== failedAt) return;
    const good = reading.result === 'read' ? reading : null;
    if (good && !gate.recorded) journal.append(turn, `quota/${failedAt}`, 'quota_recorded', good);
    save(journal, 'quota', {
      ...gate,
      recorded: gate.recorded ?? good,
      latest: reading,
      readings: (gate.readings ?? 0) + 1,
      sawBlocked: gate.sawBlocked === true || good?.allowed === false,
    });
  });
}
