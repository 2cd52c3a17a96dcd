import { readFileSync } from 'node:fs';
import { packageFile } from '../../../contract/home';
import { RUN_KINDS, STATES } from '../../../contract/states';
import { closingOf } from '../../../workflows/decisions/ending';
import { noticeOf } from '../../../workflows/decisions/notices';
import { finish } from '../../../workflows/decisions/situation';
import { ENDING_WORDS, statusOfEnding } from '../../../workflows/decisions/wording/endings';
import { PAUSE_WORDS, statusOfPause } from '../../../workflows/decisions/wording/pauses';
import { gate, hold, HOUR, NOW, ran, situation, TURN, wait } from './situations';

const all = (pattern, text) => [...text.matchAll(pattern)].map((match) => match[1]);
const ENDINGS = Object.keys(ENDING_WORDS);

/** What each has to tell the user to type or change. */
const PAUSES = {
  queue: { conversation: '--new', workspace: '--worktree', capacity: 'maxRunningTurns', dependency: 'turnkeep stop' },
  wait: {
    quota: `turnkeep resume ${TURN}`,
    provider: `turnkeep resume ${TURN}`,
    thread_busy: 'Close it',
    source: 'turnkeep doctor',
    disk: 'Free some space',
    check: `turnkeep resume ${TURN}`,
    host: `turnkeep resume ${TURN}`,
  },
  hold: {
    login: 'codex login',
    approval: `turnkeep approve ${TURN} WHY`,
    images_unsupported: 'turnkeep.yaml',
    unknown_effect: `turnkeep resume ${TURN}`,
    unsettled_effect: `turnkeep resume ${TURN}`,
    retries_exhausted: `turnkeep resume ${TURN}`,
    usage_limit: `turnkeep resume ${TURN}`,
    thread_lost: `turnkeep resume ${TURN}`,
    host_error: 'turnkeep doctor',
    dependency: `turnkeep resume ${TURN}`,
    check_failing: `turnkeep resume ${TURN}`,
    check_broken: `turnkeep resume ${TURN}`,
    setup_failed: `turnkeep resume ${TURN}`,
    limit: `turnkeep resume ${TURN}`,
    sandbox: 'apparmor_restrict_unprivileged_userns',
    question: `turnkeep resume ${TURN} TEXT`,
  },
};
const STATE_OF = { queue: 'queued', wait: 'waiting', hold: 'held' };
const pauses = Object.keys(PAUSES).flatMap((step) =>
  Object.keys(PAUSES[step]).map((reason) => [STATE_OF[step], reason, step]),
);
const standing = (pause) => statusOfPause({ hold: null, blockedBy: null, ...pause }, situation(), NOW + HOUR);

test('that is every reason for a pause', () => {
  expect([...new Set(pauses.map(([, reason]) => reason))].sort()).toEqual(Object.keys(PAUSE_WORDS).sort());
});

test.each(pauses)('%s: %s says what happened and what to type', (state, reason, step) => {
  expect(standing({ do: step, reason, why: 'WHY' })).toMatchObject({
    state,
    reason,
    detail: expect.stringMatching(/\w/),
    next: expect.stringContaining(PAUSES[step][reason]),
  });
});

test('a quota wait shows the next check and the expected reset', () => {
  expect(standing(wait('quota', { expectedResetAt: NOW + 2 * HOUR }))).toMatchObject({
    nextCheckAt: '2030-01-20T01:00:00.000Z',
    expectedResetAt: '2030-01-20T02:00:00.000Z',
  });
});

test('a turn behind a hold is told which turn needs attention', () => {
  expect(standing({ do: 'queue', reason: 'conversation', blockedBy: 'c/b', hold: 'c/a' })).toMatchObject({
    blockedBy: 'c/b',
    next: expect.stringContaining('turnkeep show c/a'),
  });
});

// A question has its own field, and a detail would be one more message in a chat.
test.each([...ENDINGS.filter((reason) => reason !== 'question'), null])(
  'an ending for the reason %s says what happened and what to do',
  (reason) => {
    const { detail, next } = statusOfEnding({ do: 'finish', state: reason ? 'failed' : 'stopped', reason, why: 'WHY' });
    expect([detail, next]).toEqual([expect.stringMatching(/\w/), expect.stringMatching(/\w/)]);
  },
);

test('a plain completion needs no words', () => {
  const plain = { reason: null, detail: null, next: null };
  expect(statusOfEnding({ do: 'finish', state: 'completed', reason: null, why: null })).toMatchObject(plain);
});

describe('notices', () => {
  const keyOf = (pause, past = []) => noticeOf(pause, situation({ past }))?.key;
  const later = [ran('first', 'crashed')];

  test('a wait is told once, however often it returns', () => {
    expect(keyOf(wait('quota'))).toBeDefined();
    expect(keyOf(wait('quota'), later)).toBe(keyOf(wait('quota')));
  });

  test('a hold is told each time, and an approval for each id', () => {
    expect(keyOf(hold('unknown_effect'), later)).not.toBe(keyOf(hold('unknown_effect')));
    expect(keyOf({ ...hold('approval'), why: 'q1' })).not.toBe(keyOf({ ...hold('approval'), why: 'q2' }));
  });

  test('a dead login is news only from the turn that met it', () => {
    const repeats = (failedTurn) =>
      noticeOf(hold('login'), situation({ gates: { login: gate({ failedTurn }) } })).repeat;
    expect([repeats(TURN), repeats('d/1')]).toEqual([false, true]);
  });

  test('a queue is told only behind a hold, and a source that is away is told nothing', () => {
    const queue = (held) => keyOf({ do: 'queue', reason: 'conversation', hold: held });
    expect([queue('c/0'), queue(null), keyOf(wait('source'))]).toEqual([expect.any(String), undefined, undefined]);
  });
});

test('docs/states.md has a row for every state, reason and kind of run', () => {
  const rows = all(/^\|([^|]+)\|/gm, readFileSync(packageFile('docs/states.md'), 'utf8')).flatMap((cell) =>
    all(/`(\w+)`/g, cell),
  );
  const names = [...STATES, ...RUN_KINDS, ...pauses.map(([, reason]) => reason), ...ENDINGS];
  expect(names.filter((name) => !rows.includes(name))).toEqual([]);
});

test.each([
  [finish('completed'), null, 'block', false],
  [finish('stopped'), 'stop', 'block', true],
  [finish('withdrawn', 'deleted'), 'deleted', 'block', false],
  [finish('withdrawn', 'forbidden'), 'forbidden', 'block', false],
  [finish('completed', 'original_not_kept', 'ENOSPC'), null, 'keep', true],
])('an ending is told only to an audience that is still there: %j', (step, cause, pendingHandoffs, tellsAudience) => {
  const stop = cause && { cause, halted: true };
  expect(closingOf(step, { stop })).toMatchObject({ pendingHandoffs, tellsAudience });
});
