/** The embedded Temporal freezes, or cannot use its database. */
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { isAlive } from '../../../client/local-host';
import { homeAt } from '../../../contract/home';
import { httpError, logIn, run, say } from '../../../testkit';
import { findTemporal, programLeftBy } from '../../../worker/temporal/server/find-program';
import { doctor, turnkeep } from '../../support/command';
import { startHost } from '../../support/host';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

/** A silent Temporal is then named after two seconds, and replaced after five. */
const timings = { ...QUICK, stall: '100s' };
const YEARLY = { cron: '0 0 29 2 *', timeZone: 'Europe/Berlin', text: 'Leap' };

let rig: Rig;
let real: string;
/** While this file is there, no server can start. */
let barrier: string;
beforeAll(async () => {
  real = await findTemporal(null, console.error);
  rig = await Rig.start({}, ({ host }) => {
    barrier = join(host.dir, 'barrier');
    const temporal = join(host.dir, 'temporal');
    writeFileSync(temporal, `#!/bin/sh\n[ -e '${barrier}' ] && exit 1\nexec '${real}' "$@"\n`, { mode: 0o755 });
    host.configure({ timings, programs: { temporal } });
  });
});
afterAll(() => rig.close());

const asideFiles = () => readdirSync(rig.host.home).filter((name) => name.includes('set-aside'));
const json = async (...args) => JSON.parse((await turnkeep(rig.host, [...args, '--json'])).stdout);

test('a frozen Temporal is named wherever a turn is shown, and is replaced', async () => {
  const [answer, named] = [latch(), latch()];
  const story = rig.story(run('echo once >> effects'), () => answer.opened.then(() => say('Done')));
  const turn = await story.send();
  await story.request(2);
  const { pid, address, namespace } = (await rig.turnkeep.status()).temporal;
  const guest = await startHost({
    config: { timings },
    env: { TEMPORAL_ADDRESS: address!, TEMPORAL_NAMESPACE: namespace! },
  });
  const statuses = [];
  const following = (async () => {
    for await (const event of turn.events()) if (event.type === 'status' && statuses.push(event)) named.open();
  })();
  await turn.show();

  writeFileSync(barrier, '');
  process.kill(pid!, 'SIGSTOP');
  try {
    await named.opened;
    const asked = rig.story(say('Asked'));
    const asking = turnkeep(rig.host, ['ask', '-c', asked.name, '--cd', asked.workspace, 'Hello']);
    await until(async () => (await rig.turnkeep.list({ conversation: asked.name })).length > 0);
    await until(async () => (await turn.show()).detail?.includes('cannot be started again'));
    expect(isAlive(pid!)).toBe(false);
    const waiting = { state: 'waiting', reason: 'temporal' };
    expect(await json('show', turn.name)).toMatchObject(waiting);
    expect(await json('ls', '--state', 'waiting')).toMatchObject([waiting, waiting]);
    expect(await rig.turnkeep.list({ states: ['running', 'queued'] })).toEqual([]);
    expect((await turnkeep(rig.host, ['status'])).stdout).toMatch(/Problem +The embedded Temporal is down/);
    expect(await doctor(rig.host)).toMatchObject({
      code: 1,
      host: { state: 'failure' },
      temporal: { state: 'failure', detail: expect.stringContaining('does not run') },
    });
    expect(await until(async () => (await guest.turnkeep.status()).problems![0])).toMatchObject({
      reason: 'temporal',
      detail: expect.stringContaining(`Temporal at ${address} does not answer`),
    });

    rmSync(barrier);
    expect(await asking).toMatchObject({ code: 0, stdout: 'Asked\n', stderr: expect.stringContaining('Temporal') });
    await until(() => statuses.at(-1).state === 'running');
    await until(async () => (await guest.turnkeep.status()).problems!.length === 0);
  } finally {
    rmSync(barrier, { force: true });
    answer.open();
    await guest.close();
  }
  await following;
  expect(statuses[0]).toMatchObject({ reason: 'temporal', detail: 'The embedded Temporal does not answer.' });
  expect([runsOf(await turn.result()), story.lines('effects')]).toEqual([['first:completed'], ['once']]);
  expect([(await rig.turnkeep.status()).problems, asideFiles()]).toEqual([[], []]);
}, 240_000);

test('a host that starts beside a frozen Temporal replaces it', async () => {
  const { pid } = (await rig.turnkeep.status()).temporal;
  await rig.host.kill('host');
  process.kill(pid!, 'SIGSTOP');
  expect(await turnkeep(rig.host, ['up', '--detach'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Waiting for the embedded Temporal'),
  });
  expect(isAlive(pid!)).toBe(false);
});

describe('a database that Temporal cannot use is set aside, and the turns and schedules go on', () => {
  const file = () => homeAt(rig.host.home).temporalDb;
  const withDatabase = (use) => {
    const db = new Database(file());
    try {
      return use(db);
    } finally {
      db.close();
    }
  };
  const spoilTable = (name) => {
    const [page, size] = withDatabase((db) => [
      db.prepare('SELECT rootpage FROM sqlite_master WHERE name = ?').pluck().get(name),
      db.pragma('page_size', { simple: true }),
    ]);
    writeFileSync(file(), readFileSync(file()).fill(0xff, (page - 1) * size, page * size));
  };

  beforeAll(async () => {
    for (const name of ['kept', 'paused', 'removed']) await rig.turnkeep.schedules.add(name, YEARLY);
    const { client, taskQueue } = await rig.temporal();
    await client.schedule.getHandle(`${taskQueue}/paused`).pause();
    await rig.turnkeep.schedules.remove('removed');
  });

  test.each([
    [
      'no database at all',
      () => (withDatabase((db) => db.pragma('user_version')), writeFileSync(file(), 'x'.repeat(9999))),
    ],
    ['a page that only a turn needs', () => spoilTable('history_node')],
    [
      'tables of another version',
      () => withDatabase((db) => db.exec('DROP TABLE executions; CREATE TABLE executions (other)')),
    ],
  ])('%s', async (_, spoil) => {
    const story = rig.story(httpError(401));
    const turn = await story.send();
    await reaches(turn, 'held', 'login');
    await rig.host.kill('host', 'temporal');
    spoil();
    story.responses = [say('Done')];
    logIn(rig.host.codexHome);
    await rig.host.up();

    expect((await turn.result()).answer).toBe('Done');
    expect(story.requests.at(-1)!.texts.filter((text) => text === 'Do the work')).toHaveLength(1);
    const { problems } = await rig.turnkeep.status();
    expect(problems).toEqual([expect.objectContaining({ reason: 'temporal_reset' })]);
    expect(problems![0].detail).toContain(asideFiles()[0]);
    // Nobody has asked Turnkeep for them yet.
    const { client, taskQueue } = await rig.temporal();
    await until(() =>
      client.schedule
        .getHandle(`${taskQueue}/paused`)
        .describe()
        .catch(() => null),
    );
    expect(await rig.turnkeep.schedules.list()).toMatchObject([
      { name: 'kept', ...YEARLY, nextAt: expect.any(String) },
      { name: 'paused', ...YEARLY, nextAt: null },
    ]);
    for (const name of asideFiles()) rmSync(join(rig.host.home, name));
    expect((await rig.turnkeep.status()).problems).toEqual([]);
  });

  test('without a copy of the schedules, the notice says that they are gone', async () => {
    await rig.host.kill('host', 'temporal');
    writeFileSync(join(rig.host.home, 'schedules.json'), '');
    spoilTable('namespaces');
    await rig.host.up();
    expect(await doctor(rig.host)).toMatchObject({
      code: 0,
      'temporal database': { state: 'warning', detail: expect.stringContaining('any that you had are gone') },
    });
  });
});

test('a download that came whole is kept though its server was slow to start, and a part of one is not', async () => {
  const failure = () => Promise.reject(new Error('The server did not start within 5s'));
  const [whole, part] = [rig.host.workspace('whole'), rig.host.workspace('part')];
  symlinkSync(real, join(whole, 'temporal-sdk'));
  writeFileSync(join(part, 'temporal-sdk.downloading'), '');
  expect(existsSync(await programLeftBy(failure(), whole))).toBe(true);
  await expect(programLeftBy(failure(), part)).rejects.toThrow('within 5s');
});
