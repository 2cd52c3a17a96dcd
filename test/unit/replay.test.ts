import { endsPast, hasPast } from '../../client/cli/replay';

const waiting = (reason, minute) => ({ state: 'waiting', reason, nextCheckAt: `2026-01-01T05:0${minute}:00.000Z` });

test('a turn that the machine has kept from its first run has a past, and a new one has none', () => {
  expect(hasPast({ ...waiting('host', 1), runs: [] })).toBe(true);
  expect(hasPast({ state: 'running', reason: null, runs: [] })).toBe(false);
});

test('a later wait is news, though the known one was last checked without a record', () => {
  const known = waiting('quota', 5);
  const running = { state: 'running', reason: null, nextCheckAt: null };
  const events = [waiting('quota', 1), running, waiting('disk', 9), known];
  expect(events.map((event) => endsPast(event, known))).toEqual([false, false, true, true]);
});
