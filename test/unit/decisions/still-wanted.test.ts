import { answered, DAY, end, hold, look, NOW, ran, run, table, wait } from './situations';

const cut = ran('first', 'crashed');
const stop = (cause = 'stop', halted = false) => ({ stop: { cause, halted } });
const chat = (source) => ({ source: null, seen: { source } });
const withdraw = (cause) => ({ do: 'withdraw', cause });
const live = { past: [{ kind: 'first', ending: null }], live: { watched: true, silent: false, approval: null } };
const reply = { key: 'reply/1', kind: 'reply' };
const notice = { key: 'notice/quota', kind: 'notice' };
const deliver = ({ key }) => ({ do: 'deliver', key });
const CLOSE = { do: 'close' };

table('a stop', {}, [
  ['ends a turn that has sent nothing', stop(), end('stopped')],
  ['first ends a live run', { ...stop(), ...live }, { do: 'halt' }],
  ['and what an ended run left behind', { ...stop(), past: [cut] }, { do: 'halt' }],
  ['then ends the turn', { ...stop('stop', true), past: [cut] }, end('stopped')],
  ['lets no answer out', { ...stop('stop', true), past: [answered()], outbox: [reply] }, end('stopped')],
  ['by a recall is a withdrawal', stop('deleted'), end('withdrawn', 'deleted')],
  ['by a loss of access too', stop('forbidden'), end('withdrawn', 'forbidden')],
]);

table('before a run, the source', {}, [
  ['is asked', chat(undefined), look('source')],
  ['may say yes', chat('current'), run('first')],
  ['is waited for, and never taken for a yes', chat('unreachable'), wait('source')],
  ['may have lost the message', chat('deleted'), withdraw('deleted')],
  ['may no longer allow the sender', chat('forbidden'), withdraw('forbidden')],
  ['may show an edit', chat('edited'), end('withdrawn', 'edited')],
  ['cannot take an edit back', { ...chat('current'), edited: true }, end('withdrawn', 'edited')],
  ['is asked before a continue too', { ...chat(undefined), past: [cut] }, look('source')],
  ['stops a live run when access is lost', { ...live, source: 'forbidden' }, withdraw('forbidden')],
  ['lets a live run finish after an edit', { ...live, edited: true }, { do: 'follow' }],
]);

table('a reply', { past: [answered()], outbox: [reply], placed: false }, [
  ['does not keep the conversation waiting', { placed: true }, { do: 'release' }],
  ['needs the source to be asked', chat(undefined), look('source')],
  ['goes out', chat('current'), deliver(reply)],
  ['also after an edit', chat('edited'), deliver(reply)],
  ['and the turn is then completed', { edited: true, outbox: [] }, end('completed', 'edited')],
  ['does not go out after a recall', chat('deleted'), withdraw('deleted')],
  ['nor to a sender who lost access', chat('forbidden'), withdraw('forbidden')],
  ['waits for its source, and reruns nothing', chat('unreachable'), wait('source')],
]);

table('a notice', { outbox: [notice] }, [
  ['goes out first', { ...chat('current'), ...live }, deliver(notice)],
  ['holds nothing up while its source is away', { ...chat('unreachable'), ...live }, { do: 'follow' }],
  ['of an ending is still owed', { ...chat('current'), state: 'failed' }, deliver(notice)],
  ['and waited for', { ...chat('unreachable'), state: 'failed' }, wait('source')],
  ['unless the message is gone', { ...chat('deleted'), state: 'failed' }, CLOSE],
  ['is the last thing that a turn does', { outbox: [], state: 'failed' }, CLOSE],
]);

const model = (supported, storedAsFrozen = true) => ({ seen: { images: { supported, model: 'm', storedAsFrozen } } });
const images = (more = {}) => ({ images: { refusedAt: null, rejoined: false, reservations: 0, ...more } });

table('images', images(), [
  ['need a look at the model', {}, look('images')],
  ['once it is their turn', { blocker: { reason: 'conversation', by: 'c/0', hold: null } }, { do: 'queue' }],
  ['go to one that takes them', model(true), run('first')],
  ['are refused by one that does not', model(false), { do: 'refuse_images', model: 'm' }],
  ['fail at once in a group', { ...model(false), audience: 'group' }, end('failed', 'images_unsupported')],
  ['do not go if they have changed', model(true, false), end('failed', 'images_changed')],
  [
    'are checked again if the thread never took them',
    { past: [ran('first', 'provider', { trace: false })] },
    look('images'),
  ],
  [
    'go whole after a rejoin',
    { ...images({ refusedAt: NOW, rejoined: true }), ...model(true) },
    run('first', { says: 'request' }),
  ],
  [
    'get no second chance',
    { ...images({ refusedAt: NOW, rejoined: true }), ...model(false) },
    end('failed', 'images_unsupported'),
  ],
]);

const REJOIN = { do: 'rejoin_queue' };

table('refused images', { ...images({ refusedAt: NOW }), ...model(true), placed: false }, [
  ['are held while the model takes none', model(false), hold('images_unsupported')],
  ['rejoin once it does', {}, REJOIN],
  ['until the seventh day is over', { now: NOW + 7 * DAY - 1 }, REJOIN],
  ['and not after', { now: NOW + 7 * DAY }, end('failed', 'images_expired')],
  ['not beside a reservation', images({ refusedAt: NOW, reservations: 1 }), end('failed', 'images_dispatched')],
  ['not if they have changed', model(true, false), end('failed', 'images_changed')],
  ['not without asking the source', { source: null }, look('source')],
  ['not after an edit', chat('edited'), end('withdrawn', 'edited')],
  ['not after a loss of access', chat('forbidden'), withdraw('forbidden')],
  ['not while the source is away', chat('unreachable'), wait('source')],
  ['not after a stop', stop(), end('stopped')],
]);
