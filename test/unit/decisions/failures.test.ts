import { answered, end, gate, hold, MINUTE, NOW, ran, resumed, run, table, times, TURN, wait } from './situations';

const own = (more = {}) => ran('continue', 'provider', { providerWasUp: true, ...more });
const outage = ran('continue', 'provider');

table('a failure while the provider is up', {}, [
  ['three are not enough', { past: times(3, own({ progress: true, cause: 'content_filter' })) }, run('continue')],
  [
    'four hold the turn',
    { past: times(4, own({ progress: true, cause: 'content_filter' })) },
    hold('retries_exhausted'),
  ],
  ['an unknown one between steps of work holds nothing', { past: times(9, own({ progress: true })) }, run('continue')],
  ['an outage in between changes nothing', { past: [own(), own(), outage, own(), own()] }, hold('retries_exhausted')],
  ['a resume opens a new budget', { past: [...times(4, own()), resumed('retries_exhausted')] }, run('continue')],
  [
    'it binds an inspection too',
    { past: [ran('first', 'crashed', { openCalls: 1 }), ...times(4, { ...own(), kind: 'inspect' })] },
    hold('retries_exhausted'),
  ],
]);

const later = wait('provider', { until: NOW + 20 * MINUTE });
table('the time that the provider named', {}, [
  ['is kept to, past the cap', { past: [ran('first', 'provider', { retryAt: NOW + 20 * MINUTE })] }, later],
  [
    'binds the others that wait',
    { past: [ran('first', 'provider')], gates: { provider: gate({ retryAt: NOW + 20 * MINUTE, first: TURN }) } },
    later,
  ],
]);

const asked = ran('first', 'question', { progress: true });
const live = (asleep) => ({ past: [{ kind: 'first', ending: null }], live: { watched: true, silent: false, asleep } });
table('a question', {}, [
  ['a run that sleeps on it is interrupted', live(true), { do: 'interrupt' }],
  ['one that works on is not', live(false), { do: 'follow' }],
  ['holds the turn', { past: [asked] }, hold('question')],
  [
    'an earlier answer does not count',
    { past: [asked, resumed('question', true), { ...asked, kind: 'continue' }] },
    hold('question'),
  ],
  [
    'its answer goes along',
    { past: [asked, resumed('question', true)] },
    run('continue', { says: 'answered', resumes: [2] }),
  ],
  [
    'an open call is still inspected',
    { past: [ran('first', 'question', { openCalls: 1 }), resumed('question', true)] },
    run('inspect'),
  ],
  [
    'at the end of an answer bars the remainder',
    { past: [answered('first', { asks: true, unfinished: { effectsSettled: true } })] },
    end('completed', 'question'),
  ],
]);

const message = { outbox: [{ key: 'message/1', kind: 'message' }], source: null };
table('a message for a chat', message, [
  ['goes out while the run is live', { ...live(false), seen: { source: 'current' } }, { do: 'deliver' }],
  ['holds no run up while the chat is away', { ...live(false), seen: { source: 'unreachable' } }, { do: 'follow' }],
  ['is not dropped by the end of the turn', { past: [answered()], seen: { source: 'unreachable' } }, wait('source')],
]);
