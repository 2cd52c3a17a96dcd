/**
 * A failure that every turn would meet closes a gate: a dead login, a usage limit or an outage. The turns line up at
 * it, the first in line makes the next try as the scout, and the rest follow once that one gets through.
 */
import type { Gate, Gates, QuotaGate } from '../../contract/facts';
import type { RunKind } from '../../contract/states';
import type { Pause, Step } from '../../contract/steps';
import { doubled } from './back-off';
import { endedInSharedWait } from './budget';
import { expectedResetAt, nextReadingAt, onlyATryCanTell, quotaIsBack, whatToKnow } from './quota';
import { freshResumes, hold, pastRuns, resumedFrom, type Situation } from './situation';

/** The failures that the host's turns wait out together. Null lets the run go. */
export function sharedWait(now: Situation, kind: RunKind): Step | null {
  const { login, quota } = now.gates;
  return (login && loginWait(now, login)) ?? (quota && quotaWait(now, quota, kind)) ?? providerWait(now);
}

/** Whether a run would be a try at some gate, which only one turn makes at a time. */
export function mustScout({ gates, turn }: Situation): boolean {
  return [gates.login, gates.quota, gates.provider].some((gate) => gate !== null && gate.scout !== turn);
}

/** The reasons that a turn shows at each gate, and for what it may meet after the gates. */
const STATIONS: Partial<Record<string, keyof Gates | 'beyond'>> = {
  login: 'login',
  quota: 'quota',
  usage_limit: 'quota',
  provider: 'provider',
  capacity: 'beyond',
  source: 'beyond',
};

/**
 * A turn that was held up elsewhere does not line up here again. As the oldest it would be let through at once, be
 * held up again, and so go back and forth without a pause.
 */
function othersGoFirst({ turn, reason, gates }: Situation, kind: keyof Gates): boolean {
  const { scout = null, first = null } = gates[kind] ?? {};
  if (scout !== null) return scout !== turn;
  const linesUp = (STATIONS[reason ?? ''] ?? kind) === kind;
  return linesUp && first !== null && first !== turn;
}

/** With nobody left waiting, an old failure is no reason to hold a new turn: it finds out for itself. */
function untilLoginChanges(now: Situation, gate: Gate, pause: Pause): Step | null {
  if (!gate.attended) return null;
  if (othersGoFirst(now, pause.reason === 'login' ? 'login' : 'quota')) return { ...pause, follows: true };
  if (now.seen.login === undefined) return { do: 'look', at: 'login' };
  return now.seen.login === gate.login ? pause : null;
}

function loginWait(now: Situation, gate: Gate): Step | null {
  // With no login at all a try fails before it becomes a run, so it is the failure that uses the resume up.
  const resumed = freshResumes(now).some(({ reason, seq }) => reason === 'login' && seq >= gate.seq);
  if (gate.scout === now.turn || resumed) return null;
  return untilLoginChanges(now, gate, hold('login'));
}

function quotaWait(now: Situation, gate: QuotaGate, kind: RunKind): Step | null {
  if (gate.scout === now.turn) return null;
  const mayForce = kind !== 'repair' || (gate.latest?.result === 'read' && gate.latest.allowed !== null);
  if (mayForce && resumedFrom(now, 'quota', 'usage_limit')) return null;
  if (gate.latest?.result === 'impossible') return blindQuotaWait(now, gate);

  const wait: Pause = { do: 'wait', reason: 'quota', expectedResetAt: expectedResetAt(gate), why: whatToKnow(gate) };
  const readAt = nextReadingAt(gate, now.timings);
  if (gate.latest === null) return { do: 'read_quota', readings: gate.readings };
  if (othersGoFirst(now, 'quota')) return { ...wait, follows: true };
  if (quotaIsBack(gate) || onlyATryCanTell(gate, now.timings)) return null;
  return now.now >= readAt ? { do: 'read_quota', readings: gate.readings } : { ...wait, until: readAt };
}

/** An API key has no quota to read, so the only evidence is the reset time that came with the failure. */
function blindQuotaWait(now: Situation, gate: QuotaGate): Step | null {
  const { resetAt } = gate;
  if (resetAt === null || resetAt <= gate.failedAt) return untilLoginChanges(now, gate, hold('usage_limit'));
  const wait: Pause = { do: 'wait', reason: 'quota', expectedResetAt: resetAt };
  if (now.now >= resetAt) return othersGoFirst(now, 'quota') ? { ...wait, follows: true } : null;
  const until = Math.min(resetAt, now.now + doubled(now.timings.recheckMs, Infinity, now.timings));
  return untilLoginChanges(now, { ...gate, attended: true }, { ...wait, until });
}

/** Only a turn that has itself failed backs off, so one thread that always fails keeps no other waiting. */
function providerWait(now: Situation): Step | null {
  const runs = pastRuns(now);
  const last = runs.at(-1)?.ending;
  const gate = now.gates.provider;
  if (last?.outcome !== 'provider' && last?.outcome !== 'too_large') return null;
  if (gate?.scout === now.turn || resumedFrom(now, 'provider', 'retries_exhausted')) return null;

  const wait: Pause = { do: 'wait', reason: 'provider', why: last.error };
  if (othersGoFirst(now, 'provider')) return { ...wait, follows: true };
  const streak = runs.slice(runs.findLastIndex(({ ending }) => ending.outcome !== last.outcome || ending.progress) + 1);
  const own = streak.filter(({ ending }) => ending.gotThrough || !endedInSharedWait(ending)).length;
  const until = Math.max(
    last.at + doubled(now.timings.retryMs, own, now.timings),
    gate ? gate.failedAt + doubled(now.timings.retryMs, gate.failures - 1, now.timings) : 0,
    last.retryAt ?? 0,
    gate?.retryAt ?? 0,
  );
  return now.now >= until ? null : { ...wait, until };
}
