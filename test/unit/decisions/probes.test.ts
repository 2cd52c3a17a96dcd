import { asStepFailure } from '../../../activities/step-failure';
import { afterFailedStep, nextLookAt } from '../../../workflows/decisions/back-off';
import { keepsProbes, overtakes } from '../../../workflows/decisions/probes';
import { hold, NOW, SECOND, situation, wait } from './situations';

/** The seconds between the looks of one pause. */
function intervals(pause, count) {
  const probes = [NOW];
  for (let reason = null; probes.length <= count; { reason } = pause) {
    probes.push(nextLookAt(pause, situation({ now: probes.at(-1), since: NOW, reason })));
  }
  return probes.slice(1).map((at, index) => (at - probes[index]) / SECOND);
}

test.each([
  ['a hold', hold('login'), [60, 120, 240, 300, 300]],
  ['a wait for the source', wait('source'), [5, 10, 20, 40, 80, 160, 300, 300]],
  ['a wait with a time of its own', wait('quota', { until: NOW + 7 * SECOND }), [7]],
  ['a queued turn, in case its wake is lost', { do: 'queue', reason: 'capacity' }, [1800, 1800]],
  ['a turn that follows another, for the same reason', wait('quota', { follows: true }), [1800, 1800]],
])('the looks of %s', (_, pause, seconds) => {
  expect(intervals(pause, seconds.length)).toEqual(seconds);
});

test('a new reason starts again at the first interval', () => {
  expect(nextLookAt(hold('login'), situation({ reason: 'quota', since: 0 }))).toBe(NOW + 60 * SECOND);
});

test.each([
  ...['look', 'read_quota', 'take', 'release'].map((step) => [step, true]),
  ...['run', 'follow', 'deliver', 'hand_off', 'keep_original', 'rejoin_queue'].map((step) => [step, false]),
])('what was seen before `%s` is still good after it: %s', (step, keeps) => {
  expect(keepsProbes({ do: step })).toBe(keeps);
});

const stop = { cause: 'stop', halted: false };

test.each([
  ['run', {}, false],
  ['run', { stop }, true],
  ['follow', { stop }, true],
  ['halt', { stop }, false],
  ['deliver', { stop }, false],
  ['halt', { hostEpoch: 2 }, true],
  ['run', { hostEpoch: 2 }, true],
])('`%s` is given up on the news %j: %s', (step, news, givenUp) => {
  expect(overtakes({ do: step }, situation(), situation(news))).toBe(givenUp);
});

test('a step that fails is shown from its third failure in a row, and tried less and less often', () => {
  const timings = { retryMs: 5000, recheckMs: 60_000, stallMs: 1 };
  const after = (inARow) => afterFailedStep(inARow, { message: 'Broken' }, timings);
  const pause = { do: 'hold', reason: 'host_error', why: 'Broken' };
  expect([2, 3, 4, 40].map(after)).toEqual([
    { ms: 250, pause: null },
    { ms: 5000, pause },
    { ms: 10_000, pause },
    { ms: 300_000, pause },
  ]);
  const failing = (code) => asStepFailure(Object.assign(new Error('database or disk is full'), { code }));
  expect(
    ['SQLITE_FULL', 'SQLITE_IOERR_WRITE', 'ENOSPC', 'EROFS'].map(
      (code) => afterFailedStep(3, failing(code), timings).pause,
    ),
  ).toMatchObject([
    { do: 'wait', reason: 'disk', why: 'A step failed, since the disk is full.' },
    { do: 'wait', reason: 'disk' },
    { do: 'wait', reason: 'disk' },
    { do: 'hold', reason: 'host_error', why: expect.stringContaining('is read-only') },
  ]);
});
