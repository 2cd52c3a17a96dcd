/**
 * A failure that every turn would meet begins a shared wait: a dead login, a usage limit or an outage. The turns line up
 * at it, the first in line makes the next try (as `scout`), and the rest follow once that one gets through.
 */
import type { SharedWait, QuotaWait } from '../../contract/facts';
import type { RunKind } from '../../contract/states';
import type { Pause, Step } from '../../contract/steps';
import { doubled } from './back-off';
import { endedInSharedWait } from './budget';
import { expectedResetAt, nextReadingAt, onlyATryCanTell, quotaIsBack, whatToKnow } from './quota';
import { freshResumes, hold, pastRuns, resumedFrom, type FactsAndProbes } from './situation';
import { LOGIN_IN_RENEWAL, type WaitKind, pauseRule, SHARED_WAITS } from '../../contract/policy';

/** The failures that the host's turns wait out together. Null lets the run go. */
export function sharedWait(facts: FactsAndProbes, kind: RunKind): Step | null {
  const { login, quota } = facts.gates;
  return (login && loginWait(facts, login)) ?? (quota && quotaWait(facts, quota, kind)) ?? providerWait(facts);
}

/** Whether a run would be a try at some shared wait, which only one turn makes at a time. */
export function mustScout({ gates, turn }: FactsAndProbes): boolean {
  return [gates.login, gates.quota, gates.provider].some((shared) => shared !== null && shared.scout !== turn);
}

/**
 * A turn that was held up elsewhere does not line up here again. As the oldest it would be let through at once, be
 * held up again, and so go back and forth without a pause.
 */
function othersGoFirst({ turn, reason, gates }: FactsAndProbes, kind: WaitKind): boolean {
  const { scout = null, first = null } = gates[kind] ?? {};
  if (scout !== null) return scout !== turn;
  const rule = pauseRule(reason);
  const linesUp = !rule?.afterSharedWaits && (rule?.sharedWait ?? kind) === kind;
  return linesUp && first !== null && first !== turn;
}

/** With nobody left waiting, an old failure is no reason to hold a new turn: it finds out for itself. */
function untilLoginChanges(facts: FactsAndProbes, shared: SharedWait, pause: Pause): Step | null {
  if (!shared.attended) return null;
  if (othersGoFirst(facts, pause.reason === 'login' ? 'login' : 'quota')) return { ...pause, follows: true };
  if (facts.seen.login === undefined) return { do: 'look', at: 'login' };
  return [shared.login, LOGIN_IN_RENEWAL].includes(facts.seen.login) ? pause : null;
}

function loginWait(facts: FactsAndProbes, shared: SharedWait): Step | null {
  // With no login at all a try fails before it becomes a run, so it is the failure that uses the resume up.
  const resumed = freshResumes(facts).some(({ reason, seq }) => reason === 'login' && seq >= shared.seq);
  if (shared.scout === facts.turn || resumed) return null;
  return untilLoginChanges(facts, shared, hold('login'));
}

function quotaWait(facts: FactsAndProbes, shared: QuotaWait, kind: RunKind): Step | null {
  if (shared.scout === facts.turn) return null;
  const mayForce = kind !== 'repair' || (shared.latest?.result === 'read' && shared.latest.allowed !== null);
  if (mayForce && resumedFrom(facts, 'quota', 'usage_limit')) return null;
  if (shared.latest?.result === 'impossible') return blindQuotaWait(facts, shared);

  const wait: Pause = {
    do: 'wait',
    reason: 'quota',
    expectedResetAt: expectedResetAt(shared),
    why: whatToKnow(shared),
  };
  const readAt = nextReadingAt(shared, facts.timings);
  if (shared.latest === null) return { do: 'read_quota', readings: shared.readings };
  if (othersGoFirst(facts, 'quota')) return { ...wait, follows: true };
  if (quotaIsBack(shared) || onlyATryCanTell(shared, facts.timings)) return null;
  return facts.now >= readAt ? { do: 'read_quota', readings: shared.readings } : { ...wait, until: readAt };
}

/** An API key has no quota to read, so the only evidence is the reset time that came with the failure. */
function blindQuotaWait(facts: FactsAndProbes, shared: QuotaWait): Step | null {
  const { resetAt } = shared;
  if (resetAt === null || resetAt <= shared.failedAt) return untilLoginChanges(facts, shared, hold('usage_limit'));
  const wait: Pause = { do: 'wait', reason: 'quota', expectedResetAt: resetAt };
  if (facts.now >= resetAt) return othersGoFirst(facts, 'quota') ? { ...wait, follows: true } : null;
  const until = Math.min(resetAt, facts.now + doubled(facts.timings.recheckMs, Infinity, facts.timings));
  return untilLoginChanges(facts, { ...shared, attended: true }, { ...wait, until });
}

/** Only a turn that has itself failed backs off, so one thread that always fails keeps no other waiting. */
function providerWait(facts: FactsAndProbes): Step | null {
  const runs = pastRuns(facts);
  const last = runs.at(-1)?.ending;
  const shared = facts.gates.provider;
  if (!last || !SHARED_WAITS.provider.onlyAfter?.includes(last.outcome)) return null;
  if (shared?.scout === facts.turn || resumedFrom(facts, 'provider', 'host', 'retries_exhausted')) return null;

  const reason = last.cause === 'descriptors' ? 'host' : 'provider';
  const wait: Pause = { do: 'wait', reason, why: last.error, cause: last.cause };
  if (reason === 'provider' && othersGoFirst(facts, 'provider')) return { ...wait, follows: true };
  const streak = runs.slice(runs.findLastIndex(({ ending }) => ending.outcome !== last.outcome || ending.progress) + 1);
  const own = streak.filter(({ ending }) => ending.gotThrough || !endedInSharedWait(ending)).length;
  const until = Math.max(
    last.at + doubled(facts.timings.retryMs, own, facts.timings),
    shared ? shared.failedAt + doubled(facts.timings.retryMs, shared.failures - 1, facts.timings) : 0,
    last.retryAt ?? 0,
    shared?.retryAt ?? 0,
  );
  return facts.now >= until ? null : { ...wait, until };
}
