import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { httpError, logIn, say } from '../../../testkit';
import { startChatServer } from '../../chat/servers';
import { QUICK, reaches, Rig } from '../../support/rig';
import { latch, until } from '../../support/until';

let rig: Rig;
let inbox: string;
const ARGUMENT = '$(touch shelled); `touch shelled` *';

/** Each run leaves one file: its argument, then its input. */
const recorder = () => [
  'sh',
  '-c',
  '{ echo "$2"; cat; } > "$1/.$$" && mv "$1/.$$" "$1/$$"',
  'recorder',
  inbox,
  ARGUMENT,
];
const notifyWith = (notify: string[]) => rig.host.configure({ timings: QUICK, notify });
const runs = () =>
  readdirSync(inbox)
    .filter((name) => !name.startsWith('.'))
    .map((name) => readFileSync(join(inbox, name), 'utf8').split('\n'))
    .map(([argument, json]) => ({ argument, ...JSON.parse(json) }));
const told = (turn: { name: string }, state: string) =>
  until(() => runs().find((run) => run.turn === turn.name && run.state === state));
const logged = () =>
  readFileSync(join(rig.host.home, 'logs', 'host.log'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function scrape(token = readFileSync(join(rig.host.home, 'token'), 'utf8')) {
  const { host } = await rig.turnkeep.status();
  const response = await fetch(`${host.url}/v1/metrics`, { headers: { authorization: `Bearer ${token}` } });
  const samples = [...(await response.text()).matchAll(/^turnkeep_(\S+) (\S+)$/gm)];
  return { status: response.status, ...Object.fromEntries(samples.map(([, name, value]) => [name, Number(value)])) };
}

beforeAll(async () => {
  rig = await Rig.start({ env: { TEMPORAL_CODEC_AUTH: 'hush-hush' } }, ({ host }) => {
    mkdirSync((inbox = join(host.dir, 'inbox')));
  });
});
beforeEach(() => notifyWith(recorder()));
afterAll(() => rig.close());

test('an ending is told once, with the turn on stdin and no shell in between, also across a restart', async () => {
  const story = rig.story(say('All "done" $(touch shelled)'));
  const first = await story.send();
  const view = await first.result();
  expect(await told(first, 'completed')).toEqual({ argument: ARGUMENT, ...view });

  await rig.restart();
  const second = await story.send();
  await told(second, 'completed');
  expect(
    runs()
      .map(({ turn }) => turn)
      .sort(),
  ).toEqual([first.name, second.name].sort());
  expect(existsSync(join(rig.host.home, 'shelled'))).toBe(false);
});

test('a dead login with three turns queued is told once, and the metrics show who waits for what', async () => {
  const [one, other] = [rig.story(httpError(401)), rig.story(httpError(401))];
  const before = await scrape();
  const first = await one.send();
  await reaches(first, 'held', 'login');
  const turns = [first, await one.send(), await other.send()];
  await reaches(turns[2], 'held', 'login');

  const during = await scrape();
  expect(during).toMatchObject({
    'turns{state="held",reason="login"}': 2,
    'turns{state="queued",reason="conversation"}': 1,
    'turns{state="running",reason=""}': 0,
    config_valid: 1,
  });
  expect(during.queue_age_seconds).toBeGreaterThan(0);
  expect(await scrape('wrong')).toEqual({ status: 401 });

  one.responses = other.responses = [say('Back')];
  logIn(rig.host.codexHome);
  for (const turn of turns) await told(turn, 'completed');
  expect(runs().filter(({ state }) => state !== 'completed')).toMatchObject([
    { turn: first.name, state: 'held', reason: 'login' },
  ]);
  const completed = 'turns_ended_total{state="completed"}';
  expect(await scrape()).toMatchObject({ [completed]: before[completed] + 3, queue_age_seconds: 0 });
});

test('a command that hangs, fails or is missing blocks no turn and no later notice', async () => {
  const story = rig.story(say('Done'));
  const [seen, release] = [join(rig.host.dir, 'environment'), join(rig.host.dir, 'release')];
  const failures = () => logged().filter(({ msg }) => msg === 'The notify command failed.');

  notifyWith([
    'sh',
    '-c',
    'env > "$0.new"; mv "$0.new" "$0"; until [ -e "$1" ] || [ ! -e "$0" ]; do sleep 0.2; done',
    seen,
    release,
  ]);
  await (await story.send()).result();
  await until(() => existsSync(seen));
  expect(readFileSync(seen, 'utf8')).not.toContain('hush-hush');

  for (const [command, words] of [
    [['sh', '-c', 'exit 7'], 'ended with 7'],
    [['no-such-program'], 'ENOENT'],
  ] as const) {
    notifyWith([...command]);
    const turn = await story.send();
    const failure = await until(() => failures().find((line) => line.turn === turn.name));
    expect(failure).toMatchObject({ level: 'warn', err: { message: expect.stringContaining(words) } });
  }
  notifyWith(recorder());
  await told(await story.send(), 'completed');
  writeFileSync(release, '');
});

test('an ending that a killed host had yet to tell is told by the next', async () => {
  const story = rig.story(say('Done'));
  const turn = await story.send();
  await told(turn, 'completed');
  const { seq } = (await turn.journal()).findLast(({ type }) => type === 'notice')!;
  await rig.host.kill('host');
  // As a kill between the ending and its notice leaves it.
  writeFileSync(join(rig.host.home, 'notified'), String(seq - 1));
  await rig.host.up();
  await until(() => runs().filter((run) => run.turn === turn.name).length === 2);
});

test('the metrics show a reply that a chat does not have yet, and one whose fate is unknown', async () => {
  const chat = await startChatServer('telegram');
  try {
    const secrets = Object.entries(chat.secrets).map(([name, value]) => `${name}=${value}\n`);
    writeFileSync(join(rig.host.home, 'secrets.env'), secrets.join(''), { mode: 0o600 });
    rig.host.configure({ timings: QUICK, sources: { me: chat.source() } });
    await until(async () => (await rig.turnkeep.status()).sources[0]?.connected);
    const { open, opened } = latch();
    chat.beforeSend = () => opened;
    chat.faults.push('lose_answer');
    chat.post(`Answer ${rig.story(say('Done')).name}`);

    const unknown = 'doubtful_parts{state="unknown"}';
    await until(async () => (await scrape()).undelivered_age_seconds > 0);
    expect(await scrape()).toMatchObject({ undelivered_messages: 1, [unknown]: 0 });
    open();
    await until(async () => (await scrape()).undelivered_messages === 0);
    expect(await scrape()).toMatchObject({ undelivered_age_seconds: 0, [unknown]: 1 });
  } finally {
    await chat.down();
  }
});
