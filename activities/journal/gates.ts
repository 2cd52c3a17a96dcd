/** The failures that all turns of a host wait out together: a dead login, a usage limit, a provider that is down. */
import type { Bucket, Gate, Gates, QuotaGate, QuotaReading } from '../../contract/facts';
import { type Journal, stored } from './journal';
import { nextSeq } from './places';
import type { StoredTurn } from './turns';

export type GateKind = keyof Gates;
/** A model that has a limit of its own has a gate of its own. */
export type GateKey = GateKind | `quota/${string}`;
type Derived = 'first' | 'attended';
type StoredGate = Omit<Gate, Derived> & Partial<Omit<QuotaGate, keyof Gate>> & { sentAt: number };
type StoredGates = Map<GateKey, StoredGate>;
type Waiter = Pick<StoredTurn, 'name' | 'agent'>;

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
const GATE_KINDS = Object.keys(WAITERS) as GateKind[];

function storedGates(journal: Journal): StoredGates {
  const rows = journal.all<{ kind: GateKey; gate: string }>('SELECT * FROM gates');
  return new Map(rows.map(({ kind, gate }) => [kind, stored<StoredGate>(gate)]));
}

function save(journal: Journal, key: GateKey, gate: StoredGate): void {
  journal.run('INSERT OR REPLACE INTO gates VALUES (?, ?)', key, JSON.stringify(gate));
}

export function openGate(journal: Journal, key: GateKey): void {
  journal.run('DELETE FROM gates WHERE kind = ?', key);
}

/** The gate of that kind which is in an agent's way, if it is closed. */
function keyFor(journal: Journal, gates: StoredGates, kind: GateKind, agent: string): GateKey {
  const model = journal.settings().agents.get(agent)?.model ?? null;
  const isIts = ({ bucket }: StoredGate): boolean => (model === null ? !!bucket?.isDefault : bucket?.model === model);
  return (kind === 'quota' ? [...gates].find(([, gate]) => isIts(gate))?.[0] : undefined) ?? kind;
}

export function gateKeyOf(journal: Journal, kind: GateKind, agent: string): GateKey {
  return keyFor(journal, storedGates(journal), kind, agent);
}

/** Every gate that is closed, or that a turn could be waiting at. */
export function gateKeys(journal: Journal): GateKey[] {
  return [...new Set([...GATE_KINDS, ...storedGates(journal).keys()])];
}

function lineAt(key: GateKey): { where: string; order: string } {
  const kind = key.split('/')[0] as GateKind;
  const { where, order } = WAITERS[kind];
  return { where: `${where} AND agent NOT IN (SELECT value FROM json_each(@others))`, order };
}

/** The agents whose turns wait at another gate of the same kind. */
function othersAt(journal: Journal, key: GateKey): { others: string } {
  const gates = storedGates(journal);
  const agents = key.startsWith('quota') ? [...journal.settings().agents.keys()] : [];
  return { others: JSON.stringify(agents.filter((agent) => keyFor(journal, gates, 'quota', agent) !== key)) };
}

export function waitersAt(journal: Journal, key: GateKey): string[] {
  const sql = `SELECT name FROM turns WHERE ${lineAt(key).where} ORDER BY seq`;
  return journal.all<{ name: string }>(sql, othersAt(journal, key)).map(({ name }) => name);
}

/** The first that is able to run: one whose workspace another turn has would only keep the rest waiting. */
function firstAt(journal: Journal, key: GateKey): string | null {
  const { where, order } = lineAt(key);
  const sql = `SELECT name FROM turns t WHERE ${where} AND stop IS NULL AND (readOnly OR NOT placed OR NOT EXISTS
    (SELECT 1 FROM turns w WHERE w.locked = 1 AND w.workspace = t.workspace AND w.name != t.name)) ORDER BY ${order} LIMIT 1`;
  return journal.get<{ name: string }>(sql, othersAt(journal, key))?.name ?? null;
}

/** Null while it is open. */
export function readGate(journal: Journal, key: GateKey): QuotaGate | null {
  const gate = storedGates(journal).get(key);
  if (!gate) return null;
  const first = firstAt(journal, key);
  const isOpen = journal.get('SELECT 1 FROM turns WHERE name = ? AND endedAt IS NULL', gate.failedTurn) !== undefined;
  const scouting = journal.get("SELECT 1 FROM turns WHERE name = ? AND state = 'running' AND permit", gate.scout);
  const blank = { account: null, resetAt: null, recorded: null, latest: null, readings: 0, sawBlocked: false };
  return { ...blank, ...gate, scout: scouting ? gate.scout : null, first, attended: isOpen || first !== null };
}

/** The gates that are in the way of an agent's turns. */
export function readGates(journal: Journal, agent: string): Gates {
  const gates = storedGates(journal);
  const read = (kind: GateKind): QuotaGate | null =>
    gates.size === 0 ? null : readGate(journal, keyFor(journal, gates, kind, agent));
  return { login: read('login'), quota: read('quota'), provider: read('provider') };
}

export interface Failure {
  turn: string;
  sentAt: number;
  login: string;
  /** Codex itself wrote that login while it failed, so it is the latest that was tried. */
  renewed?: boolean;
  account?: string | null;
  resetAt: number | null;
  retryAt?: number;
  bucket?: Bucket;
}

/** A new failure replaces the record. Runs that were under way together count as one failure. */
export function closeGate(journal: Journal, kind: GateKind, failure: Failure): void {
  const { turn, sentAt, login, account, resetAt, retryAt, bucket } = failure;
  const key: GateKey = bucket ? `quota/${bucket.model}` : kind;
  const before = storedGates(journal).get(key);
  const together = before !== undefined && sentAt <= before.failedAt;
  if (together && kind !== 'quota') {
    const latest = Math.max(retryAt ?? 0, before.retryAt ?? 0) || undefined;
    save(journal, key, { ...before, login: failure.renewed ? login : before.login, retryAt: latest });
    return;
  }
  // A run from before a new login may fail last, and must not make that login look untried.
  const latest = before && before.sentAt > sentAt ? before : { sentAt, login, account };
  // A run that was under way met the same limit, so what the backend said of that one still counts.
  const { sawBlocked = false, sawNoCredits, sawCap, neverBlocked } = together ? before : {};
  save(journal, key, {
    failedAt: Date.now(),
    seq: nextSeq(journal),
    failedTurn: turn,
    failures: (before?.failures ?? 0) + (together ? 0 : 1),
    sentAt: latest.sentAt,
    login: latest.login,
    account: latest.account,
    scout: null,
    resetAt,
    retryAt,
    bucket: bucket && { ...bucket, isDefault: bucket.isDefault || !!before?.bucket?.isDefault },
    ...{ sawBlocked, sawNoCredits, sawCap, neverBlocked },
  });
}

function gatesOf(journal: Journal, agent: string): [GateKey, StoredGate][] {
  const gates = storedGates(journal);
  const keys = GATE_KINDS.map((kind) => keyFor(journal, gates, kind, agent));
  return [...gates].filter(([key]) => keys.includes(key));
}

export function setScout(journal: Journal, { name, agent }: Waiter): void {
  for (const [key, gate] of gatesOf(journal, agent)) save(journal, key, { ...gate, scout: name });
}

export function clearScout(journal: Journal, turn: string): void {
  for (const [key, gate] of storedGates(journal)) {
    if (gate.scout === turn) save(journal, key, { ...gate, scout: null });
  }
}

/** The provider accepted a request of a run that was sent at `sentAt`, which ends the failures from before that. */
export function gotThrough(journal: Journal, { name, agent }: Waiter, sentAt: number, model?: string): void {
  const other = journal.gotThrough.find((entry) => entry.turn !== name);
  journal.gotThrough.splice(0, 2, { turn: name, at: Date.now() }, ...(other ? [other] : []));
  for (const [key, gate] of gatesOf(journal, agent)) {
    if (gate.failedAt > sentAt) continue;
    // Codex's default has become another model, which says nothing about this one's bucket.
    if (gate.bucket && gate.bucket.model !== model) noteDefaultModel(journal, model);
    else openGate(journal, key);
  }
}

export function noteDefaultModel(journal: Journal, model: string | undefined): void {
  for (const [key, { bucket, ...gate }] of storedGates(journal)) {
    const isDefault = bucket?.model === model;
    if (bucket && bucket.isDefault !== isDefault) save(journal, key, { ...gate, bucket: { ...bucket, isDefault } });
  }
}

export function othersGotThrough(journal: Journal, turn: string, since: number): boolean {
  return journal.gotThrough.some((entry) => entry.turn !== turn && entry.at > since);
}

/** A reading that was begun before the latest failure says nothing about it. */
export function recordReading(journal: Journal, turn: Waiter, failedAt: number, reading: QuotaReading): void {
  journal.write(() => {
    const key = gateKeyOf(journal, 'quota', turn.agent);
    const gate = storedGates(journal).get(key);
    if (gate?.failedAt !== failedAt) return;
    const good = reading.result === 'read' ? reading : null;
    if (good && !gate.recorded) journal.append(turn.name, `quota/${failedAt}`, 'quota_recorded', good);
    const showsBlock = good?.allowed === false || good?.capped || good?.windows.some((each) => each.usedPercent >= 100);
    save(journal, key, {
      ...gate,
      recorded: gate.recorded ?? good,
      latest: reading,
      readings: (gate.readings ?? 0) + 1,
      failedReadings: reading.result === 'failed' ? (gate.failedReadings ?? 0) + 1 : 0,
      sawBlocked: gate.sawBlocked === true || good?.allowed === false,
      // Credits may have been bought while no reading could be had.
      sawNoCredits: gate.sawNoCredits === true || (good ? !good.credits : !gate.recorded),
      sawCap: gate.sawCap === true || good?.capped === true,
      neverBlocked: good ? (gate.neverBlocked ?? !gate.recorded) && !showsBlock : gate.neverBlocked,
    });
  });
}
