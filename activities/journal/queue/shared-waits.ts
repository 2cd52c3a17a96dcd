/** The failures that all turns of a host wait out together: a dead login, a usage limit, a provider that is down. */
import type { Bucket, SharedWaits, QuotaWait } from '../../../contract/facts';
import type { Journal } from '../store/journal';
import { nextSeq } from './queue';
import type { StoredTurn } from '../store/turns';
import { type WaitKey, storedWaits, keyFor, saveWait, waitsOf } from './wait-store';
import { firstAt } from './waiters';
import type { HostSettings } from '../host-settings';
import type { WaitKind } from '../../../contract/policy';
import type { Asker } from '../requests/overrides';

/** Null while it is not in force. */
export function readSharedWait(journal: Journal, settings: HostSettings, key: WaitKey): QuotaWait | null {
  const shared = storedWaits(journal).get(key);
  if (!shared) return null;
  const first = firstAt(journal, settings, key);
  const isOpen = journal.get('SELECT 1 FROM turns WHERE name = ? AND endedAt IS NULL', shared.failedTurn) !== undefined;
  const scouting = journal.get("SELECT 1 FROM turns WHERE name = ? AND state = 'running' AND permit", shared.scout);
  const blank = { account: null, resetAt: null, recorded: null, latest: null, readings: 0, sawBlocked: false };
  return { ...blank, ...shared, scout: scouting ? shared.scout : null, first, attended: isOpen || first !== null };
}

/** The shared waits that apply to a turn. */
export function readSharedWaits(journal: Journal, settings: HostSettings, turn: Asker): SharedWaits {
  const waits = storedWaits(journal);
  const read = (kind: WaitKind): QuotaWait | null =>
    waits.size === 0 ? null : readSharedWait(journal, settings, keyFor(settings, waits, kind, turn));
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
    saveWait(journal, key, { ...before, login: failure.renewed ? login : before.login, retryAt: latest });
    return;
  }
  // A run from before a new login may fail last, and must not make that login look untried.
  const latest = before && before.sentAt > sentAt ? before : { sentAt, login, account };
  // A run that was under way met the same limit, so what the backend said of that one still counts.
  const { sawBlocked = false, sawNoCredits, sawCap, neverBlocked } = together ? before : {};
  saveWait(journal, key, {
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

/** Makes this turn the one that tries for all the others, at each shared wait that applies to it. */
export function setScout(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  for (const [key, shared] of waitsOf(journal, settings, turn)) saveWait(journal, key, { ...shared, scout: turn.name });
}

export function clearScout(journal: Journal, turn: string): void {
  for (const [key, shared] of storedWaits(journal)) {
    if (shared.scout === turn) saveWait(journal, key, { ...shared, scout: null });
  }
}

export function noteDefaultModel(journal: Journal, model: string | undefined): void {
  for (const [key, { bucket, ...shared }] of storedWaits(journal)) {
    const isDefault = bucket?.model === model;
    if (bucket && bucket.isDefault !== isDefault)
      saveWait(journal, key, { ...shared, bucket: { ...bucket, isDefault } });
  }
}
