import {
  answered,
  DAY,
  end,
  HOUR,
  hold,
  look,
  lost,
  MINUTE,
  NOW,
  ran,
  resumed,
  run,
  table,
  TAKE,
  times,
  wait,
} from './situations';

const cut = ran('first', 'crashed');
const cutOpen = ran('first', 'crashed', { openCalls: 1 });
const inspected = ran('inspect', 'completed');
const note = { says: 'cut_short' };
const spent = hold('retries_exhausted');
const live = (more = {}) => ({ live: { watched: true, silent: false, approval: null, ...more } });

table('a live run', { past: [{ kind: 'first', ending: null }] }, [
  ['is watched', live(), { do: 'follow' }],
  ['is rejoined when out of sight', live({ watched: false }), { do: 'follow' }],
  ['takes its permit back first, after a wait', { ...live({ watched: false }), state: 'waiting' }, { do: 'take' }],
  ['is interrupted when silent', live({ silent: true }), { do: 'interrupt' }],
  ['holds for an approval, with its id', live({ approval: { id: 'q7' } }), hold('approval', 'q7')],
  ['is not silent while it asks', live({ approval: { id: 'q7' }, silent: true }), hold('approval')],
  ['runs again once answered', { ...live(), state: 'held', reason: 'approval' }, TAKE],
]);

table('a run that ended', {}, [
  ['none yet: the request goes', {}, run('first', { n: 1, says: 'request', newThread: false })],
  ['with an answer completes the turn', { past: [answered()] }, end('completed')],
  [
    'with an answer outside the schema',
    { past: [answered('first', { schemaMismatch: 'x' })] },
    end('failed', 'schema_mismatch'),
  ],
  [
    'before it began goes under the same key',
    { past: [lost('first')] },
    run('first', { n: 1, says: 'request', sendsBefore: 1 }),
  ],
  ['a continue that never began too', { past: [cut, lost('continue')] }, run('continue', { n: 1, ...note })],
  [
    'not found, with unreadable evidence, may have begun',
    { past: [ran('first', 'not_found', { trace: null, openCalls: null })] },
    run('inspect'),
  ],
  [
    'before the thread took the request sends it',
    { past: [ran('first', 'provider', { trace: false, output: false })] },
    run('first', { says: 'request' }),
  ],
  [
    'with no answer but a trace never sends it again',
    { past: [ran('first', 'provider', { output: false })] },
    run('continue', note),
  ],
  ...['crashed', 'stalled', 'usage_limit', 'login', 'provider', 'too_large'].flatMap((outcome) => [
    [`${outcome}, every call ended`, { past: [ran('first', outcome)] }, run('continue', note)],
    [
      `${outcome}, a call open`,
      { past: [ran('first', outcome, { openCalls: 1 })] },
      run('inspect', { says: 'inspect' }),
    ],
    [`${outcome}, evidence missing`, { past: [ran('first', outcome, { openCalls: null })] }, run('inspect')],
  ]),
  [
    'with a background command that Codex still has',
    { past: [ran('first', 'provider', { background: 1 })] },
    run('continue'),
  ],
  [
    'with one whose Codex has died',
    { past: [ran('first', 'provider', { background: 1 })], codex: 'new' },
    run('inspect'),
  ],
  [
    'refused fails, with the reason',
    { past: [ran('first', 'refused', { error: 'policy' })] },
    end('failed', 'refused', 'policy'),
  ],
  [
    'refused before it took the request too',
    { past: [ran('first', 'refused', { trace: false })] },
    end('failed', 'refused'),
  ],
]);

table('an open call', {}, [
  ['holds after the inspection', { past: [cutOpen, inspected] }, hold('unknown_effect')],
  ['gets one inspection, even if that crashes', { past: [cutOpen, ran('inspect', 'crashed')] }, hold('unknown_effect')],
  [
    'goes on after a resume',
    { past: [cutOpen, inspected, resumed('unknown_effect')] },
    run('continue', { says: 'effect_unknown', resumes: [] }),
  ],
  [
    'passes on the text of the resume',
    { past: [cutOpen, inspected, resumed('unknown_effect', true)] },
    run('continue', { resumes: [3] }),
  ],
  ['is not excused by a resume of a wait', { past: [cutOpen, resumed('quota'), inspected] }, hold('unknown_effect')],
  ['nor by one of a wait after it', { past: [cutOpen, inspected, resumed('source')] }, hold('unknown_effect')],
  [
    'nor by the resume of an earlier crash',
    { past: [cutOpen, inspected, resumed('unknown_effect'), ran('continue', 'crashed', { openCalls: 1 }), inspected] },
    hold('unknown_effect'),
  ],
  [
    'that was resumed needs no second inspection',
    { past: [cutOpen, inspected, resumed('unknown_effect'), ran('continue', 'crashed')] },
    run('continue'),
  ],
  ['is inspected first under the opt-in', { past: [cutOpen], onUnknownEffect: 'continue' }, run('inspect')],
  ['and then continued', { past: [cutOpen, inspected], onUnknownEffect: 'continue' }, run('continue')],
  ...['usage_limit', 'login', 'provider'].map((outcome) => [
    `an inspection cut by ${outcome} comes back as one`,
    { past: [cutOpen, ran('inspect', outcome)] },
    run('inspect', { n: 2 }),
  ]),
]);

const unanswered = ran('continue', 'provider', { output: false });
const wordless = ran('continue', 'provider', { output: false, trace: false });

table('our note', {}, [
  ['is not said again while it stands unanswered', { past: [cut, unanswered] }, run('continue', { says: 'nothing' })],
  [
    'however many tries follow it',
    { past: [cut, unanswered, wordless, wordless] },
    run('continue', { says: 'nothing' }),
  ],
  ['is said if the thread never took it', { past: [cut, wordless] }, run('continue', note)],
  [
    'is said again once the model has spoken',
    { past: [cut, unanswered, ran('continue', 'provider')] },
    run('continue', note),
  ],
]);

const fruitless = ran('continue', 'crashed');
const fruitful = ran('continue', 'crashed', { progress: true });
const failedAt = (at, more = {}) => ran('continue', 'provider', { at, ...more });
const lastFailure = failedAt(NOW - HOUR);

table('budgets', {}, [
  ['a third continue without progress', { past: [cut, ...times(2, fruitless)] }, run('continue', { n: 3 })],
  ['but no fourth', { past: [cut, ...times(3, fruitless)] }, spent],
  [
    'the hold names the last error',
    { past: [cut, ...times(3, ran('continue', 'too_large', { error: '413' }))] },
    hold('retries_exhausted', '413'),
  ],
  [
    'progress starts the count again',
    { past: [cut, ...times(2, fruitless), fruitful, ...times(2, fruitless)] },
    run('continue'),
  ],
  [
    "an inspection's calls are no progress",
    {
      past: [cut, ...times(3, fruitless), ran('inspect', 'completed', { progress: true })],
      onUnknownEffect: 'continue',
    },
    spent,
  ],
  [
    'an inspection has a budget of its own',
    { past: [cut, ...times(3, fruitless), ran('continue', 'crashed', { openCalls: 1 })] },
    run('inspect'),
  ],
  ...['usage_limit', 'login', 'provider'].map((outcome) => [
    `60 runs that end in ${outcome} spend nothing`,
    { past: [cut, ...times(60, ran('continue', outcome))] },
    run('continue'),
  ]),
  [
    'a wait opens no new budget',
    { past: [cut, ...times(2, fruitless), ran('continue', 'usage_limit'), fruitless] },
    spent,
  ],
  [
    'failing while others get through spends it',
    { past: [cut, ...times(3, ran('continue', 'provider', { othersGotThrough: true }))] },
    spent,
  ],
  [
    'a resume of the hold opens a new one',
    { past: [cut, ...times(3, fruitless), resumed('retries_exhausted'), ...times(2, fruitless)] },
    run('continue'),
  ],
  [
    'of three again',
    { past: [cut, ...times(3, fruitless), resumed('retries_exhausted'), ...times(3, fruitless)] },
    spent,
  ],
  ['a resume of a wait does not', { past: [cut, ...times(2, fruitless), resumed('provider'), fruitless] }, spent],
  ['a 50th run', { past: [cut, ...times(48, fruitful)] }, run('continue')],
  ['but no 51st', { past: [cut, ...times(49, fruitful)] }, hold('retries_exhausted', '50')],
  ['failures over less than a day', { past: [cut, failedAt(NOW - HOUR - DAY + 1), lastFailure] }, run('continue')],
  ['and over a day', { past: [cut, failedAt(NOW - HOUR - DAY), lastFailure] }, hold('retries_exhausted', 'a day')],
  ['a day with the host off is not a day of failures', { past: [cut, failedAt(NOW - 3 * DAY)] }, run('continue')],
  [
    'nor is a day with progress in it',
    { past: [cut, failedAt(NOW - 2 * DAY), failedAt(NOW - DAY, { progress: true }), lastFailure] },
    run('continue'),
  ],
  ['a run that was lost four times goes again', { past: [lost('first', 4)] }, run('first')],
  ['one lost five times does not', { past: [lost('first', 5)] }, spent],
  ['until a resume', { past: [lost('first', 5), resumed('retries_exhausted')] }, run('first')],
]);

function obstacle(reason, since = NOW) {
  const found = { reason, detail: 'the cause', since };
  return { obstacle: found, seen: { obstacle: found } };
}
const gone = obstacle('thread_lost');
const onNew = (entry) => ({ ...entry, thread: 'new' });

table('obstacles', { past: [cut] }, [
  ['a busy thread is waited for', obstacle('thread_busy'), wait('thread_busy')],
  ['a lost thread holds', gone, hold('thread_lost', 'the cause')],
  ['each is looked at again', { ...gone, seen: {} }, look('obstacle')],
  ['and clears by itself', { ...gone, seen: { obstacle: null } }, run('continue', { newThread: false })],
  ['a Codex that does not start is waited for', obstacle('codex_down', NOW - 10 * MINUTE + 1), wait('host')],
  ['for ten minutes', obstacle('codex_down', NOW - 10 * MINUTE), hold('host_error', 'the cause')],
  ['a mistake in its config needs a person at once', obstacle('host_error', NOW), hold('host_error', 'the cause')],
  ['a full disk is waited for', obstacle('disk', NOW - DAY), wait('disk')],
  ['a refusal fails the turn', obstacle('refused'), end('failed', 'refused', 'the cause')],
  ['so does a missing workspace', obstacle('workspace_missing'), end('failed', 'workspace_missing')],
  ['none matters to a turn that has its answer', { ...gone, past: [answered()] }, end('completed')],
  [
    'a resume gives the request to a new thread',
    { ...gone, past: [cut, resumed('thread_lost')] },
    run('continue', { says: 'request_again', newThread: true }),
  ],
  [
    'as `first` if nothing was sent',
    { ...gone, past: [resumed('thread_lost')] },
    run('first', { says: 'request', newThread: true }),
  ],
  [
    'not if the thread is back',
    { ...gone, seen: { obstacle: null }, past: [cut, resumed('thread_lost')] },
    run('continue', { ...note, newThread: false }),
  ],
  ['nor after a resume of something else', { ...gone, past: [cut, resumed('quota')] }, hold('thread_lost')],
  [
    'a new thread that never got the request gets it',
    { past: [cut, resumed('thread_lost'), onNew(lost('continue'))] },
    run('continue', { says: 'request_again', newThread: false }),
  ],
  ['one that got it does not', { past: [cut, resumed('thread_lost'), onNew(fruitless)] }, run('continue', note)],
]);

const gaps = (more = {}) => ({
  gaps: { request: false, steers: [], resumes: [], workOfRun: null, turns: [], ...more },
});
table('a thread that may have lost lines', { past: [cut], threadInDoubt: true }, [
  ['is read before a run', {}, look('gaps')],
  ['and given what it lacks', { seen: gaps({ request: true }) }, run('continue', gaps({ request: true }))],
  ['lost tool calls are inspected', { seen: gaps({ workOfRun: 1 }) }, run('inspect')],
  [
    'once',
    { past: [cut, ran('inspect', 'completed'), resumed('unknown_effect')], seen: gaps({ workOfRun: 1 }) },
    run('continue'),
  ],
  [
    'an earlier note is not relied on',
    { past: [cut, ran('continue', 'crashed', { output: false })], seen: gaps() },
    run('continue', { says: 'cut_short' }),
  ],
]);
