/** The failures that all turns of a host wait out together: a dead login, a usage limit, a provider that is down. */
import type { Bucket, SharedWait, SharedWaits, QuotaWait, QuotaReading } from '../../../contract/facts';
import { type Journal, stored } from '../store/journal';
import { nextSeq } from './queue';
import type { StoredTurn } from '../store/turns';

export type WaitKind = keyof SharedWaits;
/** A model that has a limit of its own has a gate of its own. */
export type WaitKey = WaitKind | `quota/${string}`;
type Derived = 'first' | 'attended';
type StoredWait = Omit<SharedWait, Derived> & Partial<Omit<QuotaWait, keyof SharedWait>> & { sentAt: number };
type StoredWaits = Map<WaitKey, StoredWait>;
type Waiter = Pick<StoredTurn, 'name' | 'agent'>;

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
const WAIT_KINDS = Object.keys(WAITERS) as WaitKind[];

function storedWaits(journal: Journal): StoredWaits {
  const rows = journal.all<{ kind: WaitKey; gate: string }>('SELECT * FROM gates');
  return new Map(rows.map((row) => [row.kind, stored<StoredWait>(row.gate)]));
}

function save(journal: Journal, key: WaitKey, shared: StoredWait): void {
  journal.run('INSERT OR REPLACE INTO gates VALUES (?, ?)', key, JSON.stringify(shared));
}

export function endSharedWait(journal: Journal, key: WaitKey): void {
  journal.run('DELETE FROM gates WHERE kind = ?', key);
}

/** The gate of that kind which is in an agent's way, if it is closed. */
function keyFor(journal: Journal, gates: StoredWaits, kind: WaitKind, agent: string): WaitKey {
  const model = journal.settings().agents.get(agent)?.model ?? null;
  const isIts = ({ bucket }: StoredWait): boolean => (model === null ? !!bucket?.isDefault : bucket?.model === model);
  return (kind === 'quota' ? [...gates].find(([, shared]) => isIts(shared))?.[0] : undefined) ?? kind;
}

export function waitKeyOf(journal: Journal, kind: WaitKind, agent: string): WaitKey {
  return keyFor(journal, storedWaits(journal), kind, agent);
}

/** Every gate that is closed, or that a turn could be waiting at. */
export function waitKeys(journal: Journal): WaitKey[] {
  return [...new Set([...WAIT_KINDS, ...storedWaits(journal).keys()])];
}

function lineAt(key: WaitKey): { where: string; order: string } {
  const kind = key.split('/')[0] as WaitKind;
  const { where, order } = WAITERS[kind];
  return { where: `${where} AND agent NOT IN (SELECT value FROM json_each(@others))`, order };
}

/** The agents whose turns wait at another gate of the same kind. */
function othersAt(journal: Journal, key: WaitKey): { others: string } {
  const gates = storedWaits(journal);
  const agents = key.startsWith('quota') ? [...journal.settings().agents.keys()] : [];
  return { others: JSON.stringify(agents.filter((agent) => keyFor(journal, gates, 'quota', agent) !== key)) };
}

export function waitersAt(journal: Journal, key: WaitKey): string[] {
  const sql = `SELECT name FROM turns WHERE ${lineAt(key).where} ORDER BY seq`;
  return journal.all<{ name: string }>(sql, othersAt(journal, key)).map(({ name }) => name);
}

/** The first that is able to run: one whose workspace another turn has would only keep the rest waiting. */
function firstAt(journal: Journal, key: WaitKey): string | null {
  const { where, order } = lineAt(key);
  const sql = `SELECT name FROM turns t WHERE ${where} AND stop IS NULL AND (readOnly OR NOT placed OR NOT EXISTS
    (SELECT 1 FROM turns w WHERE w.locked = 1 AND w.workspace = t.workspace AND w.name != t.name)) ORDER BY ${order} LIMIT 1`;
  return journal.get<{ name: string }>(sql, othersAt(journal, key))?.name ?? null;
}

/** Null while it is open. */
export function readSharedWait(journal: Journal, key: WaitKey): QuotaWait | null {
  const shared = storedWaits(journal).get(key);
  if (!shared) return null;
  const first = firstAt(journal, key);
  const isOpen = journal.get('SELECT 1 FROM turns WHERE name = ? AND endedAt IS NULL', shared.failedTurn) !== undefined;
  const scouting = journal.get("SELECT 1 FROM turns WHERE name = ? AND state = 'running' AND permit", shared.scout);
  const blank = { account: null, resetAt: null, recorded: null, latest: null, readings: 0, sawBlocked: false };
  return { ...blank, ...shared, scout: scouting ? shared.scout : null, first, attended: isOpen || first !== null };
}

/** The gates that are in the way of an agent's turns. */
export function readSharedWaits(journal: Journal, agent: string): SharedWaits {
  const gates = storedWaits(journal);
  const read = (kind: WaitKind): QuotaWait | null =>
    gates.size === 0 ? null : readSharedWait(journal, keyFor(journal, gates, kind, agent));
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
export function beginSharedWait(journal: Journal, kind: WaitKind, failure: Failure): void {
  const { turn, sentAt, login, account, resetAt, retryAt, bucket } = failure;
  const key: WaitKey = bucket ? `quota/${bucket.model}` : kind;
  const before = storedWaits(journal).get(key);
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

function waitsOf(journal: Journal, agent: string): [WaitKey, StoredWait][] {
  const gates = storedWaits(journal);
  const keys = WAIT_KINDS.map((kind) => keyFor(journal, gates, kind, agent));
  return [...gates].filter(([key]) => keys.includes(key));
}

export function setScout(journal: Journal, { name, agent }: Waiter): void {
  for (const [key, shared] of waitsOf(journal, agent)) save(journal, key, { ...shared, scout: name });
}

export function clearScout(journal: Journal, turn: string): void {
  for (const [key, shared] of storedWaits(journal)) {
    if (shared.scout === turn) save(journal, key, { ...shared, scout: null });
  }
}

/** The provider accepted a request of a run that was sent at `sentAt`, which ends the failures from before that. */
export function gotThrough(journal: Journal, { name, agent }: Waiter, sentAt: number, model?: string): void {
  const other = journal.gotThrough.find((entry) => entry.turn !== name);
  journal.gotThrough.splice(0, 2, { turn: name, at: Date.now() }, ...(other ? [other] : []));
  for (const [key, shared] of waitsOf(journal, agent)) {
    if (shared.failedAt > sentAt) continue;
    // Codex's default has become another model, which says nothing about this one's bucket.
    if (shared.bucket && shared.bucket.model !== model) noteDefaultModel(journal, model);
    else endSharedWait(journal, key);
  }
}

export function noteDefaultModel(journal: Journal, model: string | undefined): void {
  for (const [key, { bucket, ...shared }] of storedWaits(journal)) {
    const isDefault = bucket?.model === model;
    if (bucket && bucket.isDefault !== isDefault) save(journal, key, { ...shared, bucket: { ...bucket, isDefault } });
  }
}

export function othersGotThrough(journal: Journal, turn: string, since: number): boolean {
  return journal.gotThrough.some((entry) => entry.turn !== turn && entry.at > since);
}

/** A reading that was begun before the latest failure says nothing about it. */
export function recordReading(journal: Journal, turn: Waiter, failedAt: number, reading: QuotaReading): void {
  journal.write(() => {
    const key = waitKeyOf(journal, 'quota', turn.agent);
    const shared = storedWaits(journal).get(key);
    if (shared?.failedAt !== failedAt) return;
    const good = reading.result === 'read' ? reading : null;
    if (good && !shared.recorded) journal.append(turn.name, `quota/${failedAt}`, 'quota_recorded', good);
    const showsBlock = good?.allowed === false || good?.capped || good?.windows.some((each) => each.usedPercent >= 100);
    save(journal, key, {
      ...shared,
      recorded: shared.recorded ?? good,
      latest: reading,
      readings: (shared.readings ?? 0) + 1,
      failedReadings: reading.result === 'failed' ? (shared.failedReadings ?? 0) + 1 : 0,
      sawBlocked: shared.sawBlocked === true || good?.allowed === false,
      // Credits may have been bought while no reading could be had.
      sawNoCredits: shared.sawNoCredits === true || (good ? !good.credits : !shared.recorded),
      sawCap: shared.sawCap === true || good?.capped === true,
      neverBlocked: good ? (shared.neverBlocked ?? !shared.recorded) && !showsBlock : shared.neverBlocked,
    });
  });
}
