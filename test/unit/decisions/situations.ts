/** Facts for the decisions to read. The defaults are a turn that has its place and may run at once. */
import { decide } from '../../../workflows/decisions/decide';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const NOW = Date.UTC(2030, 0, 20);
export const TURN = 'c/1';
export const timings = { retryMs: 5 * SECOND, recheckMs: MINUTE, stallMs: 10 * MINUTE };

/** A run that is over. Unless it says otherwise, the model had answered an hour ago, and no call is open. */
export function ran(kind, outcome, more = {}) {
  const evidence = { trace: true, output: true, progress: false, openCalls: 0, background: 0, codex: 'codex' };
  const rest = { at: NOW - HOUR, error: null, gotThrough: false, othersGotThrough: false, answer: null, repair: null };
  return { kind, ending: { outcome, ...evidence, ...rest, ...more } };
}

export function answered(kind = 'first', answer = {}, more = {}) {
  const plain = { finalAnswers: 1, schemaMismatch: null, reportProblem: null, unfinished: null };
  return ran(kind, 'completed', { answer: { ...plain, ...answer }, ...more });
}

export const lost = (kind, sends = 1) => ({ ...ran(kind, 'not_found', { trace: false, output: false }), sends });
export const resumed = (reason, hasText = false) => ({ reason, hasText });
export const times = (count, entry) => Array.from({ length: count }, () => entry);

export function gate(more = {}) {
  const failure = { failedAt: NOW - HOUR, seq: 0, failedTurn: TURN, failures: 1, login: 'old' };
  const quota = { resetAt: null, recorded: null, latest: null, readings: 0, sawBlocked: false };
  return { ...failure, ...quota, scout: null, first: null, attended: true, ...more };
}

/** `past` holds the turn's runs and resumes, in the order of the journal. */
export function situation({ past = [], gates = {}, seen = {}, ...more } = {}) {
  const entries = past.map((entry, index) => ({ ...entry, seq: index + 1 }));
  const runs = entries.filter(({ kind }) => kind).map((run) => ({ sends: 1, thread: 'thread', ...run }));
  return {
    ...{ turn: TURN, now: NOW, version: 1, hostEpoch: 1, codex: 'codex', timings, onUnknownEffect: 'hold' },
    ...{ state: 'running', reason: null, since: NOW, stop: null, placed: true, cleared: true, blocker: null },
    ...{ obstacle: null, live: null, audience: 'private', source: 'current', edited: false, outbox: [] },
    ...{ images: null, laterIdenticalRequest: false, inputAfterAnswer: false, handoffs: [], original: null },
    lineage: { depth: 0, handedOn: 0 },
    replies: runs.filter(({ ending }) => ending?.answer).length,
    runs: runs.map((run, index) => ({ ...run, n: runs.slice(0, index + 1).filter((r) => r.kind === run.kind).length })),
    resumes: entries.filter(({ kind }) => !kind),
    gates: { login: null, quota: null, provider: null, ...gates },
    seen,
    ...more,
  };
}

export const run = (kind, more = {}) => ({ do: 'run', plan: { kind, ...more } });
export const look = (at) => ({ do: 'look', at });
export const wait = (reason, more = {}) => ({ do: 'wait', reason, ...more });
const because = (why) => (why ? { why: expect.stringContaining(why) } : {});
export const hold = (reason, why?) => ({ do: 'hold', reason, ...because(why) });
export const end = (state, reason = null, why?) => ({ do: 'finish', state, reason, ...because(why) });
export const block = (why, index = 0) => ({ do: 'block_handoff', index, ...because(why) });
export const TAKE = { do: 'take' };

/** Each row is a name, what differs from `base`, and the step that has to follow. */
export function table(name: string, base, rows: [string, object, object][]) {
  describe(name, () =>
    test.each(rows)('%s', (_, facts, step) => {
      const seen = { ...base.seen, ...facts.seen };
      expect(decide(situation({ ...base, ...facts, seen }))).toMatchObject(step);
    }),
  );
}
