import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { isAlive } from '../../../client/local-host';
import { logIn, run, say, usageLimit } from '../../../testkit';
import { latch, until } from '../../support/until';
import { ENDLESS, User, as, runsEndlessIn } from '../../support/user';

// These tests follow one home through its life, in order.
let user: User;

beforeAll(async () => {
  user = await User.create();
});
afterAll(() => user.leave());

const pidsOf = ({ host, codex, temporal }) => [host.pid, codex.pid, temporal.pid];
const hostFileExists = () => existsSync(join(user.home, 'host.json'));

test('in an empty home, reading and bad input start nothing', async () => {
  expect(await user.json('ls')).toEqual([]);
  expect(await user.run('show', 'no/such')).toMatchObject({ code: 2 });
  expect(await user.run('stop', 'no/such')).toMatchObject({ code: 2 });
  expect(await user.run('ask', ' ')).toMatchObject({ code: 2 });
  expect(await user.run('wait', '--all')).toMatchObject({ code: 0 });
  expect(await user.run('down')).toMatchObject({ code: 0 });
  expect(pidsOf(await user.json('status'))).toEqual([null, null, null]);
});

test('a bad config and a port in use are refused with their cause', async () => {
  user.configure('timings: { retry: 1s }\nmaxRuningTurns: 3\n');
  expect(await user.run('ask', 'Hi')).toMatchObject({ code: 2, stderr: expect.stringContaining('maxRunningTurns') });
  const other = createServer().listen(0, '127.0.0.1');
  await once(other, 'listening');
  user.configure(`listen: ${other.address().port}`);
  const refused = await user.run('ask', 'Hi');
  other.close();
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('another program is using that port') });
  expect(await user.json('ls')).toEqual([]);
});

test('first commands that race share one host, which says how to log in and then goes on by itself', async () => {
  user.configure('timings: { retry: 200ms, recheck: 300ms }');
  rmSync(join(user.env.CODEX_HOME, 'auth.json'));
  const starts = user.file('starts', '');
  const note = `if (require('worker_threads').isMainThread && process.argv[1]?.endsWith('/worker/main.js'))
    require('fs').appendFileSync('${starts}', '.')`;
  user.env.NODE_OPTIONS = `--require ${user.file('note-start.js', note)}`;
  const answers = await Promise.all(['a', 'b', 'c', 'd'].map((id) => user.run('ask', id, ...as(`race/${id}`))));
  delete user.env.NODE_OPTIONS;
  expect(readFileSync(starts, 'utf8')).toBe('.');
  expect(answers).toMatchObject(Array(4).fill({ code: 3, stdout: '', stderr: expect.stringContaining('codex login') }));
  const log = readFileSync(join(user.home, 'logs', 'host.log'), 'utf8');
  expect(log.match(/The host is up/g)).toHaveLength(1);
  expect(user.model.requests).toEqual([]);

  logIn(user.env.CODEX_HOME);
  const turnkeep = user.sdk();
  for (const id of 'abcd') expect(await turnkeep.turn(`race/${id}`).result()).toMatchObject({ answer: 'OK' });
  expect(user.model.requests).toHaveLength(4);
  expect(user.model.requests.at(-1).texts.sort()).toEqual(['a', 'b', 'c', 'd']);
});

test.each(['host', 'codex', 'temporal'] as const)(
  'ask and wait ride through a killed %s, and each prints the answer once',
  async (part) => {
    const model = latch();
    const text = `Outlive ${part}`;
    user.model.script = () => model.opened.then(() => say('Survived'));
    const asking = user.start('ask', text, ...as(`${part}/1`));
    const { threadId } = await user.model.waitForRequest(({ lastText }) => lastText === text);
    const waiting = user.onTerminal(['wait', `${part}/1`]);
    await waiting.shows(`Waiting for ${part}/1`);
    await user.kill(part);
    model.open();
    expect(await asking.done).toMatchObject({ code: 0, stdout: 'Survived\n' });
    const waited = await waiting.done;
    expect([waited.code, waited.stdout.match(/Survived/g)]).toEqual([0, ['Survived']]);
    const requests = user.model.requests.filter((request) => request.threadId === threadId);
    expect(requests.map(({ lastText }) => lastText)).toEqual(
      part === 'codex' ? [text, expect.stringMatching(/^\[Turnkeep\]/)] : [text],
    );
  },
);

test('a Codex that dies inside a command holds the turn, and resume gives the model a note exactly', async () => {
  const note = ' It did run.\r\n';
  user.model.script = ({ texts, lastText }) => {
    if (lastText === 'Migrate') return run(ENDLESS);
    return say(texts.includes(note) ? 'Went on' : 'It is half done');
  };
  const workspace = user.folder('cut');
  const asking = user.start('ask', 'Migrate', '--cd', workspace, ...as('cut/1'));
  await until(() => runsEndlessIn(workspace));
  await user.kill('codex');
  expect(await asking.done).toMatchObject({
    code: 3,
    stdout: '',
    stderr: expect.stringMatching(/held: unknown_effect[^]*It is half done[^]*turnkeep resume cut\/1/),
  });
  expect(await user.pipe(note, 'resume', 'cut/1', '-')).toMatchObject({ code: 0 });
  expect(await user.run('wait', 'cut/1')).toMatchObject({ code: 0, stdout: 'Went on\n' });
  expect(await user.run('resume', 'cut/1')).toMatchObject({ code: 2, stderr: expect.stringContaining('completed') });
});

test('twenty jobs from a script, over three repositories, complete once through a usage limit and a kill', async () => {
  let limit = 'to come';
  const working = latch();
  const resetsAt = Math.floor(Date.now() / 1000) + 3600;
  user.model.script = async ({ texts, toolOutputs }) => {
    await working.opened;
    if (limit === 'in force') return usageLimit({ resetsAt });
    if (toolOutputs.length > 0) return say(`Did ${texts[0]}`);
    if (texts[0] === 'job-7' && limit === 'to come') {
      limit = 'in force';
      user.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
      return usageLimit({ resetsAt });
    }
    return run(`echo ${texts[0]} >> done.txt`);
  };
  const script = user.shell(`
    set -e
    for repo in 0 1 2; do
      git init -q repo$repo
      git -C repo$repo -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m Start
    done
    for job in $(seq 20); do
      turnkeep send --new --cd repo$((job % 3)) $([ $job -le 10 ] || echo --worktree) --id $job job-$job >&2
    done
    turnkeep wait --all --json`);
  await script.shows('Waiting for 20 turns');
  working.open();
  const turnkeep = user.sdk();
  await until(async () => (await turnkeep.list({ states: ['waiting'] })).some(({ reason }) => reason === 'quota'));
  // An early end of the limit shows only against a reading that said blocked. A second read means one is on record.
  const reads = user.model.quotaReads;
  await until(() => user.model.quotaReads >= reads + 2);
  await user.kill('host');
  limit = 'lifted';
  user.model.quota = { allowed: true };

  const { code, stdout } = await script.done;
  const views = JSON.parse(stdout);
  const jobs = Array.from({ length: 20 }, (_, index) => `job-${index + 1}`).sort();
  expect(views.map(({ state, answer }) => `${state}: ${answer}`).sort()).toEqual(
    jobs.map((job) => `completed: Did ${job}`),
  );
  expect(code).toBe(0);
  const workspaces = [...new Set(views.map(({ workspace }) => workspace))];
  expect(workspaces).toHaveLength(13);
  expect(workspaces.flatMap((path) => readFileSync(join(path, 'done.txt'), 'utf8').trim().split('\n')).sort()).toEqual(
    jobs,
  );
  for (const { texts } of user.model.requests)
    expect(texts.filter((text) => /^job-\d+$/.test(text)).length).toBeLessThan(2);
});

test('down lets the running turn finish and ends everything; a waiter leaves it down, and reading does not wake it', async () => {
  const model = latch();
  user.model.script = () => model.opened.then(() => say('OK'));
  const pids = pidsOf(await user.json('status'));
  await user.run('send', 'Running', '-c', 'drain', '--id', '1');
  await user.model.waitForRequest(({ lastText }) => lastText === 'Running');
  const text = '\uFEFF Queued\r\n';
  const queued = user.start('ask', text, '-c', 'drain', '--id', '2');
  await queued.shows('queued');
  // Its answer shows that the host has begun to drain, which the command does not tell.
  expect(await user.http('POST', '/v1/down')).toMatchObject({ status: 200 });
  const down = user.start('down');
  model.open();
  expect(await down.done).toMatchObject({ code: 0 });
  expect(pids.map(isAlive)).toEqual([false, false, false]);

  await queued.shows('The host is not up');
  expect(await user.json('ls', '-c', 'drain')).toMatchObject([{ state: 'queued' }, { state: 'completed' }]);
  expect(await user.run('show', 'drain/2')).toMatchObject({ code: 0, stderr: expect.stringContaining('turnkeep up') });
  expect(await user.run('journal', 'drain/1')).toMatchObject({ code: 0, stdout: expect.stringContaining('"Running"') });
  expect(await user.run('wait', 'drain/1')).toMatchObject({ code: 0, stdout: 'OK\n' });
  expect(hostFileExists()).toBe(false);

  const up = user.start('up');
  expect(await queued.done).toMatchObject({ code: 0, stdout: 'OK\n' });
  expect(user.model.requests.at(-1).texts).toEqual(['Running', text]);
  await up.shows('Ctrl-C');
  expect(await user.run('up')).toMatchObject({ code: 2, stderr: expect.stringContaining('already running') });

  const later = pidsOf(await user.json('status'));
  up.child.kill('SIGTERM');
  expect(await up.done).toMatchObject({ code: 0 });
  expect(later.map(isAlive)).toEqual([false, true, true]);
  expect(await user.run('down')).toMatchObject({ code: 0 });
  expect(later.map(isAlive)).toEqual([false, false, false]);
});
