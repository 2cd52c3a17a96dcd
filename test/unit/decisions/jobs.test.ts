import { answered, DAY, end, hold, MINUTE, NOW, ran, resumed, run, SECOND, table, times, wait } from './situations';

/** A try of the check, just after the entry of `past` at that position. */
const tried = (after, exitCode, { at = NOW - MINUTE, changed = true, outcome = 'exited' } = {}) => ({
  seq: after + 0.5,
  changed,
  ending: { outcome, exitCode, at },
});
const killed = (after) => tried(after, null, { outcome: 'killed' });
const job = (tries, more = {}) => ({
  job: { started: tries.length, live: null, setup: null, check: { maxRounds: 2, tries, hasDraft: true, ...more } },
});
const CHECK = { do: 'run_command', kind: 'check' };
const fixed = answered('fix');

table('a check', { past: [answered()], replies: 0 }, [
  ['runs after the answer', job([]), CHECK],
  ['takes no try from a shared wait', { ...job([]), cleared: false }, { do: 'take', withoutModel: true }],
  ['lets the answer out once it has passed', job([tried(1, 0)]), { do: 'publish' }],
  ['and the turn then completes', job([tried(1, 0)], { hasDraft: false }), end('completed')],
  ['does not count for a later run', { ...job([tried(1, 0)]), past: [answered(), answered('continue')] }, CHECK],
  ...[1, 74, 76, 125, 128].map((code) => [`goes back with ${code}`, job([tried(1, code)]), run('fix')]),
  ['that timed out goes back', job([tried(1, null, { outcome: 'timed_out' })]), run('fix')],
  ['that could not start is broken', job([tried(1, null, { outcome: 'unstartable' })]), hold('check_broken')],
  ['killed four times runs again', job(times(4, killed(1))), CHECK],
  ['killed five times is broken', job(times(5, killed(1))), hold('check_broken')],
]);

const notKnown = (firstMs, lastMs) => job([firstMs, lastMs].map((ms) => tried(1, 75, { at: NOW - ms })));
table('a result that is not known yet', { past: [answered()] }, [
  ['backs off', notKnown(MINUTE, SECOND), wait('check', { until: NOW + 63 * SECOND })],
  ['is tried when that is over', notKnown(DAY - 1 + 5 * MINUTE, 5 * MINUTE), CHECK],
  ['is given up after a day', notKnown(DAY + 5 * MINUTE, 5 * MINUTE), hold('check_failing', 'a day')],
  ['is tried at once after a resume', { ...notKnown(MINUTE, SECOND), past: [answered(), resumed('check')] }, CHECK],
]);

const idle = { changed: false };
table('rounds', { past: [answered(), fixed, fixed] }, [
  ['run out', job([tried(1, 1), tried(2, 1), tried(3, 1)]), hold('check_failing', '2 rounds')],
  ['go on below the limit', job([tried(1, 1), tried(2, 1, idle), tried(3, 1)], { maxRounds: 3 }), run('fix')],
  [
    'end when two change nothing',
    job([tried(2, 1, idle), tried(3, 1, idle)], { maxRounds: 9 }),
    hold('check_failing', 'no file'),
  ],
  [
    'are not spent by a crash, or by a run that the model never saw',
    {
      ...job([tried(4, 1)]),
      past: [answered(), ran('fix', 'usage_limit', { trace: false }), ran('fix', 'crashed'), answered('continue')],
    },
    run('fix', { n: 3 }),
  ],
  [
    'are not renewed by a resume from a wait',
    { ...job([tried(4, 1)]), past: [answered(), fixed, resumed('quota'), fixed] },
    hold('check_failing'),
  ],
]);

const budget = (more) => ({
  budget: { timeMs: 0, maxTimeMs: MINUTE, tokens: 0, maxTokens: 100, repeats: null, isCutOff: false, ...more },
});
const live = { live: { watched: true, silent: false, approval: null } };
table('limits', { past: [answered()] }, [
  [
    'are not reached just below',
    { ...live, ...budget({ timeMs: MINUTE - 1, tokens: 99, repeats: { command: 'x', count: 24 } }) },
    { do: 'follow' },
  ],
  ['on time', { ...live, ...budget({ timeMs: MINUTE }) }, { do: 'cut_off', limit: 'time' }],
  ['on tokens', { ...live, ...budget({ tokens: 100 }) }, { do: 'cut_off', limit: 'tokens' }],
  ['on repeats', { ...live, ...budget({ repeats: { command: 'x', count: 25 } }) }, { do: 'cut_off', limit: 'loop' }],
  ['on tokens let the check run', { ...job([]), ...budget({ tokens: 100 }) }, CHECK],
  ['and no fix', { ...job([tried(1, 1)]), ...budget({ tokens: 100, isCutOff: true }) }, hold('limit', '--max-tokens')],
  ['keep back no answer that is there', budget({ timeMs: MINUTE }), end('completed')],
]);
