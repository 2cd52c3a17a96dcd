import { LOGIN_IN_RENEWAL } from '../../../contract/policy';
import {
  gate,
  HOUR,
  hold,
  look,
  MINUTE,
  NOW,
  ran,
  resumed,
  run,
  SECOND,
  table,
  TAKE,
  times,
  TURN,
  wait,
} from './situations';

const OTHER = 'd/1';
const follows = { follows: true };
const READ = { do: 'read_quota' };
const reading = (allowed, at = NOW) => ({
  at,
  result: 'read',
  account: 'a',
  allowed,
  windows: [{ id: 'w', usedPercent: 100, resetsAt: NOW + HOUR }],
});
const quota = (more = {}) =>
  gate({ recorded: reading(false, NOW - HOUR), latest: reading(false), readings: 1, sawBlocked: true, ...more });
const back = (more = {}) => quota({ latest: reading(true), ...more });
const limited = ran('first', 'usage_limit');

table('a usage limit', { past: [limited] }, [
  ['is read at once', { gates: { quota: gate() } }, READ],
  [
    'is waited out, showing the next check and the reset',
    { gates: { quota: quota() } },
    wait('quota', { until: NOW + MINUTE, expectedResetAt: NOW + HOUR }),
  ],
  ['is not read before the interval is over', { gates: { quota: quota() }, now: NOW + MINUTE - 1 }, wait('quota')],
  ['is read when it is', { gates: { quota: quota() }, now: NOW + MINUTE }, READ],
  [
    'is read by one turn for all',
    { gates: { quota: quota({ first: OTHER }) }, now: NOW + HOUR },
    wait('quota', follows),
  ],
  ['is not over just because the reset has come', { gates: { quota: quota() }, now: NOW + 2 * HOUR }, READ],
  [
    'makes a turn that has sent nothing wait too',
    { past: [], gates: { quota: quota({ failedTurn: OTHER }) } },
    wait('quota'),
  ],
  ['once over, lets the oldest claim the try', { gates: { quota: back({ first: TURN }) } }, TAKE],
  ['and make it', { gates: { quota: back({ scout: TURN }) } }, run('continue')],
  ['as `first` if it has sent nothing', { past: [], gates: { quota: back({ scout: TURN }) } }, run('first')],
  ['while younger ones wait', { gates: { quota: back({ first: OTHER }) } }, wait('quota', follows)],
  ['until that one gets through', { gates: { quota: back({ first: TURN, scout: OTHER }) } }, wait('quota', follows)],
  ['is tried after a resume', { past: [limited, resumed('quota')], gates: { quota: quota({ first: OTHER }) } }, TAKE],
  [
    'once',
    { past: [limited, resumed('quota'), ran('continue', 'usage_limit')], gates: { quota: quota() } },
    wait('quota'),
  ],
  [
    'is not tried after a resume of something else',
    { past: [limited, resumed('login')], gates: { quota: quota() } },
    wait('quota'),
  ],
]);

const blind = (resetAt, more = {}) => ({
  gates: { quota: gate({ latest: { at: NOW, result: 'impossible' }, resetAt, ...more }) },
});

table('a usage limit that cannot be read', { past: [limited], seen: { login: 'old' } }, [
  [
    'waits for the reset that came with it',
    blind(NOW + 1),
    wait('quota', { until: NOW + 1, expectedResetAt: NOW + 1 }),
  ],
  ['is tried then', blind(NOW), TAKE],
  ['by one turn', blind(NOW, { first: OTHER }), wait('quota', follows)],
  ['holds without a reset time', blind(null), hold('usage_limit')],
  ['or with one that had already passed', blind(NOW - HOUR), hold('usage_limit')],
  ['is tried after a resume', { ...blind(null), past: [limited, resumed('usage_limit')] }, TAKE],
  ['or with another key', { ...blind(NOW + HOUR), seen: { login: 'new' } }, TAKE],
  ['holds no new turn once nobody waits', { ...blind(null, { attended: false }), past: [] }, TAKE],
  ['unless its reset is still to come', { ...blind(NOW + HOUR, { attended: false }), past: [] }, wait('quota')],
]);

const loggedOut = ran('first', 'login');

table('a dead login', { past: [loggedOut], gates: { login: gate() } }, [
  ['is looked at', {}, look('login')],
  ['holds while it is the same', { seen: { login: 'old' } }, hold('login')],
  [
    'holds while Codex renews it, whatever the record says by then',
    { seen: { login: LOGIN_IN_RENEWAL } },
    hold('login'),
  ],
  ['is tried once it has changed', { seen: { login: 'new' } }, TAKE],
  ['with a continue', { gates: { login: gate({ scout: TURN }) } }, run('continue')],
  [
    'holds other turns without a call',
    { past: [], gates: { login: gate({ first: OTHER }) } },
    { ...hold('login'), ...follows },
  ],
  ['holds nobody once nobody waits', { past: [], gates: { login: gate({ attended: false }) } }, TAKE],
  ['is tried after a resume', { past: [loggedOut, resumed('login')], gates: { login: gate({ seq: 2 }) } }, TAKE],
  [
    'once, also if the try never became a run',
    { past: [loggedOut, resumed('login')], gates: { login: gate({ seq: 3 }) }, seen: { login: 'old' } },
    hold('login'),
  ],
]);

const failed = ran('first', 'provider', { at: NOW });
const outage = (failures, more = {}) => ({ gates: { provider: gate({ failedAt: NOW, failures, ...more }) } });

table('an outage', { past: [failed] }, [
  ...[
    [1, 5],
    [2, 10],
    [6, 160],
    [7, 300],
    [2000, 300],
  ].map(([failures, seconds]) => [
    `failure ${failures} of the host waits ${seconds} s`,
    outage(failures),
    wait('provider', { until: NOW + seconds * SECOND }),
  ]),
  ['is not tried a moment early', { ...outage(1), now: NOW + 5 * SECOND - 1 }, wait('provider')],
  ['is tried on time', { ...outage(1), now: NOW + 5 * SECOND }, TAKE],
  ['by one turn', { ...outage(1, { first: OTHER }), now: NOW + HOUR }, wait('provider', follows)],
  ['is tried at once after a resume', { ...outage(9), past: [failed, resumed('provider')] }, TAKE],
  ['keeps no turn waiting that has not failed', { ...outage(9, { first: OTHER }), past: [] }, TAKE],
  [
    'of one thread alone backs off too',
    { past: [failed, ...times(2, ran('continue', 'provider', { at: NOW, othersGotThrough: true }))] },
    wait('provider', { until: NOW + 20 * SECOND }),
  ],
]);

const full = { blocker: { reason: 'capacity', by: OTHER, hold: null }, cleared: false };
const queued = (reason) => ({ do: 'queue', reason, blockedBy: OTHER });
const behind = (reason) => ({ blocker: { reason, by: OTHER, hold: null }, cleared: false });

table('the line', {}, [
  ...['conversation', 'workspace', 'capacity'].map((reason) => [
    `names who has the ${reason}`,
    behind(reason),
    queued(reason),
  ]),
  ['lets a turn take its permit before it runs', { cleared: false }, TAKE],
  [
    'comes before a wait, within a conversation',
    { ...behind('conversation'), gates: { quota: quota() } },
    queued('conversation'),
  ],
  ['does not keep a waiting turn competing for a permit', { ...full, gates: { quota: quota() } }, wait('quota')],
]);

table('a turn that was let through, and then held up', { gates: { quota: back({ first: OTHER }) } }, [
  ['by capacity stays in line', { ...full, state: 'queued', reason: 'capacity' }, queued('capacity')],
  ['by its source waits for that', { state: 'waiting', reason: 'source', source: 'unreachable' }, wait('source')],
  [
    'by another gate waits there',
    {
      state: 'waiting',
      reason: 'quota',
      gates: { login: gate({ first: OTHER }), quota: quota() },
      seen: { login: 'new' },
    },
    wait('quota'),
  ],
  [
    'still waits for one that is trying',
    { state: 'waiting', reason: 'source', gates: { quota: back({ scout: OTHER }) } },
    wait('quota', follows),
  ],
  [
    'still does not pass a limit that stands',
    { state: 'waiting', reason: 'source', gates: { quota: quota({ first: OTHER }) } },
    wait('quota'),
  ],
]);
