import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { journalActivities } from '../../activities/journal/activities';
import { admit } from '../../activities/journal/requests/admission';
import { finish, rejoinQueue, release } from '../../activities/journal/queue/closing';
import { noteEdited, stop } from '../../activities/journal/runs/controls';
import { FORMAT_VERSION } from '../../activities/journal/store/format';
import { beginSharedWait, readSharedWaits, setScout } from '../../activities/journal/queue/shared-waits';
import { handOff } from '../../activities/journal/runs/handoffs';
import { Journal } from '../../activities/journal/store/journal';
import { changePart, reserveParts } from '../../activities/journal/replies/parts';
import { blockerOf, dueInLine } from '../../activities/journal/queue/queue';
import { checkTextRequest } from '../../activities/journal/requests/request';
import { endRun } from '../../activities/journal/runs/run-ending';
import { markSending, markStarted, reserveRun } from '../../activities/journal/runs/runs';
import { pause, plainStatus, take } from '../../activities/journal/queue/status';
import { countsOf } from '../../activities/journal/reading/counts';
import { noteWriter, othersWroteSince } from '../../activities/journal/queue/last-writers';
import { stopAll } from '../../activities/journal/runs/stop-all';
import { getTurn, openTurns } from '../../activities/journal/store/turns';
import { waitStamp } from '../../contract/temporal';
import { homeAt } from '../../contract/home';
import { parseSettings } from '../../worker/config/settings-file';
import { gotThrough } from '../../activities/journal/queue/got-through';
import { recordReading } from '../../activities/journal/queue/quota-readings';
import { hostSettings } from '../../activities/journal/host-settings';
import { HostEvents } from '../../activities/journal/host-events';
import { waitersAt } from '../../activities/journal/queue/waiters';

let home, settings, events, journal;
const open = () => Journal.open(home, 'test', events);

beforeEach(() => {
  home = homeAt(mkdtempSync(join(tmpdir(), 'turnkeep-journal-')));
  settings = hostSettings(parseSettings(home, 'agents: { default: { handoffs: [default] } }'), home);
  events = new HostEvents();
  journal = open();
});

afterEach(() => {
  journal.close();
  rmSync(home.dir, { recursive: true });
});

/** Every row of every table, through a connection of its own. */
function everything() {
  const db = new Sqlite(home.journal, { readonly: true });
  const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
  const rows = Object.fromEntries(tables.map((table) => [table, db.prepare(`SELECT * FROM "${table}"`).all()]));
  db.close();
  return rows;
}

function expectRefusal(write, refusal) {
  const before = everything();
  expect(write).toThrow(expect.objectContaining(refusal));
  expect(everything()).toEqual(before);
}

function ask(name, { text = 'go', readOnly = false, agent = undefined, workspace = `/${name.split('/')[0]}` } = {}) {
  const [conversation, id] = name.split('/');
  const request = checkTextRequest({ text, readOnly, agent });
  return admit(journal, settings, {
    conversation,
    id,
    request,
    origin: { type: 'local' },
    binding: { workspace, worktreeOf: null },
  });
}

const turn = (name = 'a/1') => getTurn(journal, name);
const COMPLETED = { standing: plainStatus('completed'), pendingHandoffs: 'block', tellsAudience: false } as const;
const close = (name = 'a/1') => journal.write(() => finish(journal, settings, turn(name), COMPLETED));
const rest = (name, state, reason) =>
  journal.write(() => pause(journal, settings, turn(name), { ...plainStatus(state), reason }, null));
const plan = (more = {}) => ({
  kind: 'first',
  n: 1,
  says: 'request',
  newThread: false,
  resumes: [],
  sendsBefore: 0,
  ...more,
});
const reserve = (more = {}) => reserveRun(journal, 'a/1', plan(more));
const mark = (more = {}) =>
  markSending(journal, settings, 'a/1', plan(more), { thread: 't', codex: 'c', login: 'l' }, null);
const send = () => (reserve(), mark());

function end(run, ending = {}, briefs = []) {
  const yielded = { tokens: {}, files: [], findings: null, remaining: null, commands: [], clientIds: [] };
  endRun(journal, settings, run, {
    ending: { outcome: 'crashed', trace: true, ...ending },
    ...yielded,
    prose: null,
    briefs,
    messages: [],
    question: null,
  });
  return run;
}

describe('a write out of phase changes nothing', () => {
  const briefs = [{ to: 'default', brief: '{}', wellFormed: true }];
  const hand = () => journal.write(() => handOff(journal, settings, turn(), 0, false));
  const next = { kind: 'continue', sendsBefore: 1 };

  test.each([
    ['sending a run that is not reserved', () => null, () => mark()],
    ['sending a run twice', send, () => mark()],
    ['sending beside a live run', () => (send(), reserve(next)), () => mark(next)],
    ['sending a run again that began', () => end(send()), () => mark({ sendsBefore: 1 })],
    ['or that may have', () => end(send(), { outcome: 'not_found', trace: null }), () => mark({ sendsBefore: 1 })],
    ['sending on a stale plan', () => end(send(), { outcome: 'not_found', trace: false }), () => mark()],
    ['or on one from before a restart', () => reserve(), () => mark({ hostEpoch: journal.epoch - 1 })],
    ['sending after a stop', () => (reserve(), stop(journal, 'a/1')), () => mark()],
    ['sending after an edit', () => (reserve(), noteEdited(journal, 'a/1')), () => mark()],
    ['sending without a permit', () => (reserve(), rest('a/1', 'waiting', 'quota')), () => mark()],
    ['reserving after the end', () => close(), () => reserve()],
    ['ending a run twice', () => end(send()), (run) => end(run)],
    ['starting a run that has ended', () => end(send()), (run) => markStarted(journal, run, 'native')],
    ['giving up the place of a live run', send, () => release(journal, settings, turn())],
    ['ending a turn with a live run', send, () => close()],
    ['ending a turn twice', () => close(), () => close()],
    ['rejoining without a refusal of images', () => null, () => rejoinQueue(journal, settings, turn())],
    ['handing off twice', () => (end(send(), {}, briefs), hand()), hand],
    ['handing off after a stop', () => (end(send(), {}, briefs), stop(journal, 'a/1')), hand],
  ])('%s', (_, prepare, write) => {
    ask('a/1');
    const prepared = prepare();
    expectRefusal(() => write(prepared), { rule: 'out_of_phase' });
  });

  test('while a run that provably never began goes again under its key', () => {
    ask('a/1');
    end(send(), { outcome: 'not_found', trace: false });
    expect(reserve()).toBe('first-1');
    expect(mark({ sendsBefore: 1 })).toMatchObject({ key: 'first-1', sends: 2 });
  });

  test('a step that was decided on an older record is dropped', async () => {
    const basis = { turn: 'a/1', version: ask('a/1').turn.version };
    stop(journal, 'a/1');
    const before = everything();
    await journalActivities(
      journal,
      () => settings,
      () => null,
    ).finish(basis, COMPLETED);
    expect(everything()).toEqual(before);
  });

  test('and so is a handoff, if its request has led to another meanwhile', async () => {
    ask('a/1');
    end(send(), {}, [...briefs, { ...briefs[0], brief: '[]' }]);
    hand();
    const second = (seen) =>
      journalActivities(
        journal,
        () => settings,
        () => null,
      ).handOff({ turn: 'a/1', version: turn().version }, 1, false, seen);
    await second(0);
    expect(openTurns(journal)).toHaveLength(2);
    await second(1);
    expect(openTurns(journal)).toHaveLength(3);
  });
});

describe('records', () => {
  test('the same value under a known key changes nothing, and another is refused', () => {
    journal.append('a/1', 'key', 'note', { n: 1 });
    expect(journal.append('a/1', 'key', 'note', { n: 1 })).toBeNull();
    expectRefusal(() => journal.append('a/1', 'key', 'note', { n: 2 }), { rule: 'different_value' });
    expectRefusal(() => journal.append('a/1', 'key', 'other', { n: 1 }), { rule: 'different_value' });
    expect(everything().records).toMatchObject([{ key: 'key', data: '{"n":1}' }]);
  });

  test('the same request under a known id is the same turn, and another is a conflict', () => {
    expect([ask('a/1').created, ask('a/1').created]).toEqual([true, false]);
    expectRefusal(() => ask('a/1', { text: 'other' }), { code: 'conflict' });
  });

  test.each([
    ["UPDATE records SET data = '{}'", 'never rewritten'],
    ['DELETE FROM records', 'never deleted'],
  ])('`%s` is refused', (sql, why) => {
    ask('a/1');
    expectRefusal(() => journal.run(sql), { message: expect.stringContaining(why) });
  });

  test('a transaction that fails writes nothing and announces nothing', () => {
    const heard = [];
    events.on('record', ({ key }) => heard.push(key));
    const twice = () => [1, 2].forEach((n) => journal.append('a/1', 'key', 'note', { n }));
    expectRefusal(() => journal.write(twice), { rule: 'different_value' });
    journal.append('a/1', 'later', 'note', {});
    expect(heard).toEqual(['later']);
  });

  test('a host that was replaced can no longer write', () => {
    ask('a/1');
    reserve();
    const successor = open();
    for (const write of [
      () => ask('a/2'),
      () => mark(),
      () => stop(journal, 'a/1'),
      () => journal.run('DELETE FROM runs'),
    ]) {
      expectRefusal(write, { rule: 'replaced_host' });
    }
    journal.close();
    journal = successor;
    expect(mark().sends).toBe(1);
  });

  test('a newer format is refused, and left as it is', () => {
    journal.close();
    const db = new Sqlite(home.journal);
    db.pragma(`user_version = ${FORMAT_VERSION + 1}`);
    db.close();
    const before = readFileSync(home.journal);
    expect(open).toThrow(/journal\.db was written by a newer Turnkeep.*Upgrade Turnkeep/);
    expect(() => Journal.read(home)).toThrow('newer Turnkeep');
    expect(readFileSync(home.journal).equals(before)).toBe(true);
  });
});

describe('blobs', () => {
  test('text travels inline up to 64 KiB, counted in bytes', () => {
    const most = 'é'.repeat(32 * 1024);
    expect(journal.blobs.carry(most)).toBe(most);
    const carried = journal.blobs.carry(`${most}.`);
    expect(carried).toMatchObject({ bytes: 64 * 1024 + 1 });
    expect(journal.blobs.text(carried)).toBe(`${most}.`);
  });

  test('one is stored once, under its hash, for its owner to read', () => {
    const hash = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';
    for (let count = 0; count < 2; count++)
      expect(journal.blobs.put(Buffer.from('abc'))).toEqual({ blob: hash, bytes: 3 });
    expect(readdirSync(home.blobs)).toEqual([hash]);
    expect(statSync(join(home.blobs, hash)).mode & 0o777).toBe(0o400);
  });

  test('a damaged or missing one is never given out, and storing it again mends it', () => {
    const ref = journal.blobs.put(Buffer.from('abc'));
    const path = join(home.blobs, ref.blob);
    chmodSync(path, 0o600);
    writeFileSync(path, 'abd');
    expect(() => journal.blobs.get(ref)).toThrow('damaged');
    expect(journal.blobs.isWhole(ref)).toBe(false);
    journal.blobs.put(Buffer.from('abc'));
    expect(journal.blobs.isWhole(ref)).toBe(true);
    rmSync(path);
    expect(journal.blobs.isWhole(ref)).toBe(false);
  });
});

describe('places', () => {
  const blocker = (name) => blockerOf(journal, settings, turn(name));
  const shared = { workspace: '/shared' };

  /** Ends the running turns one by one, and lets in those that are due. Returns the order in which they ran. */
  function drain(after = () => undefined) {
    const order = [];
    for (let running; (running = openTurns(journal).find(({ state }) => state === 'running'));) {
      order.push(running.name);
      close(running.name);
      after(running.name);
      for (const name of dueInLine(journal, settings))
        expect(journal.write(() => take(journal, settings, turn(name)))).toBe(true);
    }
    return order;
  }

  test('a conversation runs in order of admission, also behind a hold', () => {
    for (const name of ['a/z', 'a/y', 'a/x']) ask(name);
    rest('a/z', 'held', 'unknown_effect');
    expect(blocker('a/x')).toEqual({ reason: 'conversation', by: 'a/y', hold: 'a/z' });
    expect(dueInLine(journal, settings)).toEqual([]);
    take(journal, settings, turn('a/z'));
    expect(drain()).toEqual(['a/z', 'a/y', 'a/x']);
  });

  test('one turn writes in a workspace, beside readers and other workspaces', () => {
    const asked = [ask('a/1', shared), ask('b/1', shared), ask('c/1', { ...shared, readOnly: true }), ask('d/1')];
    expect(asked.map((each) => each.turn.state)).toEqual(['running', 'queued', 'running', 'running']);
    expect(blocker('b/1')).toMatchObject({ reason: 'workspace', by: 'a/1' });
    expect(take(journal, settings, turn('b/1'))).toBe(false);
  });

  test.each([
    ['/app', '/app/web', 'queued'],
    ['/app/web/src', '/app', 'queued'],
    ['/', '/app', 'queued'],
    ['/app/web', '/app/api', 'running'],
    ['/app', '/app-web', 'running'],
    ['HOME/..', 'HOME/worktrees/b', 'running'],
    ['HOME/workspaces/a', 'HOME/..', 'running'],
    ['HOME/worktrees', 'HOME/worktrees/b', 'queued'],
    ['HOME/worktrees/a', 'HOME/worktrees/a/web', 'queued'],
  ])('beside a writer in %s, one in %s is %s', (one, other, state) => {
    const at = (path) => ({ workspace: join(path.replace('HOME', home.dir)) });
    ask('a/1', at(one));
    expect(ask('b/1', at(other)).turn.state).toBe(state);
    expect(ask('c/1', { ...at(other), readOnly: true }).turn.state).toBe('running');
  });

  test('a turn that waits for a whole tree is not overtaken for ever in its parts', () => {
    const folders = { 'web/1': '/app/web', 'all/1': '/app', 'api/1': '/app/api', 'other/1': '/other' };
    for (const [name, workspace] of Object.entries(folders)) ask(name, { workspace });
    rest('web/1', 'held', 'approval');
    expect(blocker('api/1')).toEqual({ reason: 'workspace', by: 'all/1', hold: 'web/1' });
    close('other/1');
    take(journal, settings, turn('web/1'));
    expect(drain()).toEqual(['web/1', 'all/1', 'api/1']);
  });

  test('of two nested turns that become free together, one is let in', () => {
    const folders = { 'a/1': '/app', 'b/1': '/app/web', 'c/1': '/app/web/src', 'd/1': '/app/api' };
    for (const [name, workspace] of Object.entries(folders)) ask(name, { workspace });
    close('a/1');
    expect(dueInLine(journal, settings)).toEqual(['b/1', 'd/1']);
    expect(take(journal, settings, turn('c/1'))).toBe(false);
  });

  test.each([
    ['/app', '/app/web', true],
    ['/app/web', '/app', true],
    ['/app/web', '/app/api', false],
  ])('a turn that was held in %s is told of a writer in %s: %s', (own, other, isTold) => {
    noteWriter(journal, settings, ask('a/1', { workspace: own }).turn);
    rest('a/1', 'held', 'unknown_effect');
    noteWriter(journal, settings, ask('b/1', { workspace: other }).turn);
    expect(othersWroteSince(journal, { ...turn('a/1'), locked: 1, startedAt: 1 })).toBe(isTold);
  });

  test.each([
    ['its workspace', 8, () => shared],
    ['a part of its workspace', 8, (n) => ({ workspace: `/shared/${n}` })],
    ['its permit', 1, () => ({})],
  ])('an approval reads each turn that waits for %s a few times, however many there are', (_, permits, where) => {
    settings.maxRunningTurns = permits;
    ask('a/1', shared);
    journal.write(() => Array.from({ length: 199 }, (_, n) => ask(`c${n}/1`, where(n))));
    const [all, touched] = [jest.spyOn(journal, 'all'), new Set()];
    events.on('touched', (name) => touched.add(name));
    rest('a/1', 'held', 'approval');
    expect([...touched].map((name) => blocker(name).hold)).toEqual(Array(199).fill('a/1'));
    expect(all.mock.results.flatMap(({ value }) => value).length).toBeLessThan(5 * 199);
  });

  test.each([
    ['waiting', 'quota', ['c/1']],
    ['held', 'unknown_effect', ['b/1']],
    ['held', 'approval', []],
  ])('%s: %s lets in %j, of a turn that needs its workspace and one that needs its permit', (state, reason, due) => {
    settings.maxRunningTurns = 1;
    ask('a/1', shared);
    ask('b/1', shared);
    ask('c/1');
    rest('a/1', state, reason);
    expect(dueInLine(journal, settings)).toEqual(due);
  });

  test('the last permit is given out, and no more', () => {
    settings.maxRunningTurns = 2;
    expect(['a/1', 'b/1', 'c/1'].map((name) => ask(name).turn.reason)).toEqual([null, null, 'capacity']);
  });

  test.each([
    ['permits', 1, {}],
    ['a workspace', 8, shared],
  ])('conversations take turns at %s, however long the queue of one is', (_, permits, where) => {
    settings.maxRunningTurns = permits;
    for (const name of ['a/1', 'a/2', 'a/3', 'a/4', 'b/1', 'b/2', 'c/1']) ask(name, where);
    expect(drain()).toEqual(['a/1', 'b/1', 'c/1', 'a/2', 'b/2', 'a/3', 'a/4']);
  });

  test('a newcomer does not take the permit that an older turn is about to get', () => {
    settings.maxRunningTurns = 1;
    ask('a/1');
    ask('b/1');
    expect(drain((ended) => ended === 'a/1' && ask('c/1'))).toEqual(['a/1', 'b/1', 'c/1']);
  });
});

describe('stopping every turn', () => {
  const crowd = () => journal.write(() => Array.from({ length: 120 }, (_, n) => ask(`c${n >> 1}/${n}`).turn.name));

  test('ends those that have sent nothing, and leaves those with a run to their workflows', async () => {
    ask('a/1');
    send();
    const names = crowd();
    const touched = [];
    events.on('touched', (name, by) => touched.push(`${name} ${by}`));
    events.on('committed', () => expect(dueInLine(journal, settings)).toEqual([]));
    expect(await stopAll(journal, () => settings)).toEqual(['a/1', ...names]);
    expect(openTurns(journal)).toMatchObject([{ name: 'a/1', stop: 'stop', locked: 1 }]);
    expect(names.filter((name) => turn(name).state !== 'stopped')).toEqual([]);
    expect(touched).toEqual(expect.arrayContaining(['a/1 stop', ...names.map((name) => `${name} later`)]));
    expect(touched.filter((touch) => !touch.endsWith('later'))).toHaveLength(settings.maxRunningTurns);
  });

  test('is on record for all at once, and lets in other work while it ends them', async () => {
    const names = crowd();
    const stopping = stopAll(journal, () => settings);
    expect(names.filter((name) => turn(name).stop === null)).toEqual([]);
    await new Promise(setImmediate);
    expect(ask('new/1').turn.stop).toBeNull();
    expect(openTurns(journal).length).toBeGreaterThan(1);
    await stopping;
    expect(openTurns(journal).map(({ name }) => name)).toEqual(['new/1']);
  });

  test('does not pass a withdrawal off as a stop', async () => {
    ask('a/1');
    stop(journal, 'a/1', 'deleted');
    await stopAll(journal, () => settings);
    expect(turn()).toMatchObject({ stop: 'deleted', endedAt: null });
  });
});

describe('gates', () => {
  const fail = (kind, sentAt = Date.now() + 1) =>
    beginSharedWait(journal, kind, { turn: 'a/1', sentAt, login: 'l', resetAt: null });
  const gate = (kind = 'quota') => readSharedWaits(journal, settings, { agent: 'default' })[kind];
  const [a, b] = ['a/1', 'b/1'].map((name) => ({ name, agent: 'default' }));
  const blocked = { at: 1, result: 'read', account: 'a', allowed: false, windows: [] };

  test('the first good reading is the record, until a new failure replaces it', () => {
    fail('quota');
    for (const reading of [{ at: 0, result: 'failed' }, blocked, { ...blocked, at: 2, allowed: null }]) {
      recordReading(journal, settings, a, gate().failedAt, reading);
    }
    expect(gate()).toMatchObject({ recorded: blocked, latest: { at: 2 }, readings: 3, sawBlocked: true });
    fail('quota');
    recordReading(journal, settings, a, gate().failedAt - 1, blocked);
    expect(gate()).toMatchObject({ recorded: null, latest: null, readings: 0, sawBlocked: false });
  });

  test('only a run that was sent after the failure opens the gate', () => {
    fail('quota');
    const { failedAt } = gate();
    gotThrough(journal, settings, b, failedAt - 1);
    expect(gate()).not.toBeNull();
    gotThrough(journal, settings, b, failedAt + 1);
    expect(gate()).toBeNull();
  });

  test('runs that were under way together count as one failure', () => {
    fail('provider');
    fail('provider', 0);
    expect(gate('provider').failures).toBe(1);
    fail('provider');
    expect(gate('provider').failures).toBe(2);
  });

  test('the oldest that is able to run goes first, and keeps nobody waiting once it rests', () => {
    ask('a/1', { workspace: '/shared' });
    rest('a/1', 'held', 'usage_limit');
    for (const name of ['b/1', 'c/1']) {
      ask(name, { workspace: name === 'b/1' ? '/shared' : '/other' });
      rest(name, 'waiting', 'quota');
    }
    fail('quota');
    expect(gate().first).toBe('b/1');
    take(journal, settings, turn('b/1'));
    setScout(journal, settings, b);
    expect(gate()).toMatchObject({ scout: 'b/1', first: 'c/1' });
    rest('b/1', 'held', 'thread_lost');
    expect(gate()).toMatchObject({ scout: null, first: 'a/1' });
  });

  test("a read-only agent's turn is able to run, whoever has its workspace", () => {
    settings = hostSettings(parseSettings(home, 'agents: { default: {}, reader: { sandbox: read-only } }'), home);
    ask('a/1', { workspace: '/shared' });
    rest('a/1', 'waiting', 'disk');
    ask('b/1', { workspace: '/shared', agent: 'reader' });
    rest('b/1', 'waiting', 'quota');
    fail('quota');
    expect([turn('a/1').locked, gate().first]).toEqual([1, 'b/1']);
  });
});

test('the parts that a turn left behind are counted as in doubt, as `show` has them', () => {
  ask('a/1');
  const message = { owner: 'a/1', message: 'reply/1', source: 'chat', recipient: '{}', loose: 0 } as const;
  const [confirmed, sent] = reserveParts(journal, message, () => Array(4).fill({ blocks: '[]' }));
  changePart(journal, confirmed.seq, { state: 'confirmed' });
  changePart(journal, sent.seq, { state: 'sent' });
  close();
  expect(countsOf(journal).doubtful).toEqual([
    { state: 'unknown', count: 1 },
    { state: 'failed', count: 2 },
  ]);
});

describe('whether the provider served another turn', () => {
  beforeEach(() => void jest.useFakeTimers());
  afterEach(() => void jest.useRealTimers());

  function start(name, more = {}) {
    jest.advanceTimersByTime(1000);
    ask(name);
    reserveRun(journal, name, plan(more));
    const run = markSending(journal, settings, name, plan(more), { thread: name, codex: 'c', login: 'l' }, null);
    jest.advanceTimersByTime(1000);
    return run;
  }
  const serve = (run) => (gotThrough(journal, settings, turn(run.turn), run.sentAt), run);

  function failAfterRestart(run) {
    journal.close();
    journal = open();
    end(run, { outcome: 'provider' });
    return journal.data(run.turn, `run/${run.key}/1/ended`, 'run_ended').othersGotThrough;
  }

  test.each([
    ['a run that is still live', () => serve(start('b/1')), true],
    ['a run that has failed since', () => end(serve(start('b/1'))), true],
    ['a run that completed unwatched', () => end(start('b/1'), { outcome: 'completed' }), true],
    ['not a run that was only sent', () => start('b/1'), false],
    ['not the turn itself', serve, false],
  ])('is known after a restart: %s', (_, meanwhile, expected) => {
    const run = start('a/1');
    meanwhile(run);
    expect(failAfterRestart(run)).toBe(expected);
  });

  test('counts from the end of the previous run', () => {
    const other = serve(start('b/1'));
    expect(failAfterRestart(start('a/1'))).toBe(false);
    jest.advanceTimersByTime(1000);
    end(other, { outcome: 'completed' });
    expect(failAfterRestart(start('a/1', { kind: 'continue', sendsBefore: 1 }))).toBe(true);
    expect(failAfterRestart(start('a/1', { kind: 'continue', n: 2, sendsBefore: 2 }))).toBe(false);
  });
});

test('a step reads the settings once', async () => {
  ask('a/1');
  ask('a/2');
  rest('a/1', 'waiting', 'quota');
  const current = jest.fn(() => settings);
  const waitsSeen = waitStamp(readSharedWaits(journal, settings, { agent: 'default' }));
  await journalActivities(journal, current, () => null).take({ turn: 'a/1', version: turn().version }, waitsSeen);
  expect(turn().state).toBe('running');
  expect(current).toHaveBeenCalledTimes(1);
});

test.each([
  ['held', 'login', ['login'], { permit: 0, locked: 0 }],
  ['held', 'usage_limit', ['quota'], { permit: 0, locked: 0 }],
  ['waiting', 'quota', ['quota'], { permit: 0, locked: 1 }],
  ['waiting', 'provider', ['provider'], { permit: 0, locked: 1 }],
  ['waiting', 'source', [], { permit: 0, locked: 1 }],
  ['held', 'approval', [], { permit: 1, locked: 1 }],
])('a turn that is %s for %s waits at %j, and keeps %j', (state, reason, lines, keeps) => {
  ask('a/1');
  end(send(), { outcome: 'provider' });
  rest('a/1', state, reason);
  const waitsAt = (['login', 'quota', 'provider'] as const).filter(
    (key) => waitersAt(journal, settings, key).length > 0,
  );
  expect(waitsAt).toEqual(lines);
  expect(turn()).toMatchObject(keeps);
});
