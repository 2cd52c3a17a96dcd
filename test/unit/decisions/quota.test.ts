import { expectedResetAt, nextReadingAt, onlyATryCanTell, quotaIsBack } from '../../../workflows/decisions/quota';
import { DAY, gate, HOUR, MINUTE, NOW, SECOND, timings } from './situations';

const SHORT = NOW + 5 * HOUR;
const LONG = NOW + 6 * DAY;
const short = (usedPercent, resetsAt = SHORT) => ({ id: 'short', usedPercent, resetsAt });
const long = (usedPercent, resetsAt = LONG) => ({ id: 'long', usedPercent, resetsAt });
const reading = (windows, more = {}) => ({
  at: NOW + MINUTE,
  result: 'read',
  account: 'a',
  allowed: null,
  windows,
  ...more,
});
const record = (windows, more = {}) => gate({ failedAt: NOW, recorded: reading(windows, { at: NOW }), ...more });

const one = record([short(100), long(40)]);
const both = record([short(100), long(100)]);
const neither = record([short(99), long(40)]);
const blocked = record([long(100)], { sawBlocked: true });
const fresh = short(0, SHORT + 5 * HOUR);

test.each([
  ['the window is replaced', one, reading([fresh, long(40)])],
  ['it is replaced by one that resets sooner', record([long(100)]), reading([long(0, NOW + DAY)])],
  ['its reset has just come', one, reading([short(100), long(40)], { at: SHORT })],
  ['both exhausted windows have rolled over', both, reading([fresh, long(0, LONG + DAY)])],
  ['none read exhausted, and the first rolls over', neither, reading([fresh, long(40)])],
  ['the account changed', one, reading([short(10), long(40)], { account: 'b' })],
  ['the verdict went from blocked to allowed, six days early', blocked, reading([long(100)], { allowed: true })],
  ['the reset moved by more than five minutes', one, reading([short(3, SHORT + 5 * MINUTE + 1)])],
  [
    'the first reading came only after the reset that the failure named',
    gate({ failedAt: NOW - DAY, resetAt: NOW - HOUR, recorded: reading([fresh]) }),
    reading([fresh]),
  ],
  ['there are no windows, and that reset has come', record([], { resetAt: SHORT }), reading([], { at: SHORT })],
])('the wait ends when %s', (_, quota, latest) => {
  expect(quotaIsBack({ ...quota, latest })).toBe(true);
});

test.each([
  ['nothing changed', one, reading([short(100), long(40)])],
  ['a small balance shows', one, reading([short(99), long(40)])],
  ['the whole balance shows, in the same window', one, reading([short(0), long(40)])],
  ['the reset drifts later', one, reading([short(99, SHORT + 40 * SECOND)])],
  ['the reset drifts earlier', one, reading([short(99, SHORT - 40 * SECOND)])],
  ['the reset moved by just five minutes', one, reading([short(3, SHORT + 5 * MINUTE)])],
  ['the reset is a moment away', one, reading([short(99)], { at: SHORT - 1 })],
  ['the window is missing from the reading', one, reading([long(40)])],
  ['only a window that was not exhausted rolls over', one, reading([short(99), long(0, LONG + DAY)])],
  ['one of two exhausted windows rolls over', both, reading([fresh, long(99)])],
  ['none read exhausted, and none rolls over', neither, reading([short(50), long(10)])],
  ['the new window is exhausted too', one, reading([short(100, SHORT + 5 * HOUR)])],
  ['another window is exhausted by now', one, reading([fresh, long(100)])],
  ['the reset has passed but the verdict is blocked', one, reading([fresh], { at: SHORT, allowed: false })],
  ['the new account is blocked too', one, reading([fresh], { account: 'b', allowed: false })],
  ['the account is unknown', one, reading([short(99)], { account: null })],
  ['the verdict went from blocked to null', blocked, reading([long(99)])],
  ['the verdict is allowed and never was blocked', one, reading([short(99)], { allowed: true })],
  ['the reading failed, after the reset', one, { at: LONG, result: 'failed' }],
  ['there is only the reading that made the record', neither, neither.recorded],
  [
    'there are no windows, and the named reset is still to come',
    record([], { resetAt: SHORT }),
    reading([], { at: SHORT - 1 }),
  ],
])('the wait goes on when %s', (_, quota, latest) => {
  expect(quotaIsBack({ ...quota, latest })).toBe(false);
});

test.each([
  ["the exhausted window's", one, SHORT],
  ['the later of two exhausted ones', both, LONG],
  ['the first, if none is exhausted', neither, SHORT],
  ["the failure's, without a reading", gate({ resetAt: LONG }), LONG],
  ['unknown without either', gate(), null],
])('the expected reset is %s', (_, quota, at) => {
  expect(expectedResetAt(quota)).toBe(at);
});

test('readings come at intervals that double, up to five times the first', () => {
  const after = (readings) => (nextReadingAt({ ...one, latest: one.recorded, readings }, timings) - NOW) / MINUTE;
  expect([1, 2, 3, 4, 5, 5000].map(after)).toEqual([1, 2, 4, 5, 5, 5]);
});

test.each([
  ['is met on time', SHORT - SECOND, SHORT],
  ['is not asked about again and again once it has passed', SHORT, SHORT + 5 * MINUTE],
])('a known reset %s', (_, at, next) => {
  expect(nextReadingAt({ ...one, latest: { at, result: 'failed' }, readings: 9 }, timings)).toBe(next);
});

describe('a limit that the verdict does not cover', () => {
  const still = (more) => reading([long(100)], { allowed: false, capped: false, ...more });
  test.each([
    ['credits came', { sawNoCredits: true }, still({ credits: true }), true],
    ['credits were there all along', {}, still({ credits: true }), false],
    ['credits came under a cap', { sawNoCredits: true }, still({ credits: true, capped: true }), false],
    ['the cap was lifted', { sawCap: true }, still({}), true],
    ['the reading does not say', { sawCap: true }, still({ capped: null }), false],
    ['the verdict turned, under a cap', { sawCap: true }, still({ allowed: true, capped: true }), false],
  ])('%s', (_, saw, latest, isBack) => expect(quotaIsBack({ ...blocked, ...saw, latest })).toBe(isBack));
});

describe('a 429 that no reading bears out', () => {
  const allowedAt = (at, windows = [long(40)]) => reading(windows, { at, allowed: true });
  const stray = record([long(40)], { resetAt: NOW + MINUTE, neverBlocked: true });

  test('ends at its own reset time, unless a reading showed a block', () => {
    expect(expectedResetAt(stray)).toBe(NOW + MINUTE);
    expect(quotaIsBack({ ...stray, latest: allowedAt(NOW + MINUTE - 1) })).toBe(false);
    expect(quotaIsBack({ ...stray, latest: allowedAt(NOW + MINUTE) })).toBe(true);
    expect(quotaIsBack({ ...stray, neverBlocked: false, latest: allowedAt(NOW + MINUTE) })).toBe(false);
  });

  test('is tried ever more rarely, and only if nothing else could end it', () => {
    const blind = record([], { neverBlocked: true, failures: 5 });
    const tries = (more, at) => onlyATryCanTell({ ...blind, latest: allowedAt(at, []), ...more }, timings);
    expect([tries({}, NOW + 16 * MINUTE - 1), tries({}, NOW + 16 * MINUTE)]).toEqual([false, true]);
    const others = [{ resetAt: LONG }, { recorded: allowedAt(NOW) }, { neverBlocked: false }];
    expect(others.map((more) => tries(more, NOW + DAY))).toEqual([false, false, false]);
  });
});
