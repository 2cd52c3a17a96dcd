import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters as plain } from 'node:util';
import stringWidth from 'string-width';
import { packageFile } from '../../../contract/home';
import type { Turnkeep } from '../../../index';
import { hang, httpError, patch, run, say } from '../../../testkit/moves';
import { latch, until } from '../../support/until';
import { CLI } from '../../support/command';
import { ENDLESS, IDLE, User, as, runsEndlessIn } from '../../support/user';

const CONFIG = `
agents:
  careful: { approvals: on-request, sandbox: read-only }
  builder: { handoffs: [reviewer] }
  reviewer: { sandbox: read-only }
`;
const ESCAPES = '\x1b]0;title\x07\x1b[2J\x9b1m\rover';

let user: User;
let turnkeep: Turnkeep;

beforeAll(async () => {
  user = await User.create(CONFIG);
  await user.json('up', '--detach');
  turnkeep = user.sdk();
});
afterEach(async () => {
  await turnkeep.stopAll();
  user.model.script = () => say('OK');
});
afterAll(() => user.leave());

const handoff = (to, purpose = 'Review it') =>
  `<turnkeep>${JSON.stringify({ handoffs: [{ to, brief: { purpose, context: 'c', acceptance: ['a'] } }] })}</turnkeep>`;
const asksToWrite =
  (file) =>
  ({ step }) =>
    step === 0 ? run(`echo made > ${file}`, { escalate: 'Need to write' }) : say('Over');

test('a folder keeps its conversation, and its first turn says what the agent may do', async () => {
  user.model.script = () => say('  Two\r\n\tlines ');
  const first = await user.run('ask', 'One');
  expect(first).toMatchObject({ code: 0, stdout: '  Two\r\n\tlines \n' });
  expect(first.stderr).toContain("Codex's own model, workspace-write, no network, approvals: never");
  expect((await user.run('ask', 'Two')).stderr).toMatch(/^Turn app-\w{8}\/\w+\n$/);
  expect(user.model.requests.at(-1).texts).toEqual(['One', 'Two']);
  for (const apart of [['--new'], ['--agent', 'reviewer'], ['--cd', user.folder('other/app')]]) {
    await user.run('ask', 'Three', ...apart);
    expect(user.model.requests.at(-1).texts).toEqual(['Three']);
  }
});

test('a pipe beside a text is left unread, and the user is told so', async () => {
  const { stdout, stderr } = await user.shell('echo diff | { turnkeep ask --new Review; cat; }').done;
  expect([stdout, user.model.requests.at(-1).texts]).toEqual(['OK\ndiff\n', ['Review']]);
  expect(stderr).toContain('The piped input is not sent');
});

test('ask loads nothing heavy', async () => {
  const spy = user.file(
    'spy.js',
    `process.on('exit', () => console.error(Object.keys(require.cache).join(), process.moduleLoadList.join()))`,
  );
  const { code, stderr } = await user.spawn(process.execPath, ['-r', spy, CLI, 'ask', 'Hi']).done;
  expect(code).toBe(0);
  expect([...new Set(stderr.match(/(?<=node_modules\/)[^/]+/g))].sort()).toEqual([
    'commander',
    'eventsource-parser',
    'ms',
    'picocolors',
  ]);
  expect(stderr).not.toMatch(/undici|dist\/worker/);
});

test('the package loads by import and by require, and a script ends by itself', async () => {
  const body = `(await (await (await Turnkeep.connect()).conversation('script').send('Hi', { workspace: '${user.cwd}' })).result()).answer`;
  for (const [type, head] of [
    ['module', `import { Turnkeep, startHost } from 'turnkeep';`],
    ['commonjs', `const { Turnkeep, startHost } = require('turnkeep');`],
  ]) {
    const source = `${head} (async () => console.log(typeof startHost, ${body}))()`;
    const script = user.spawn('sh', [
      '-c',
      'cd "$0" && exec "$@"',
      packageFile('.'),
      process.execPath,
      `--input-type=${type}`,
      '-e',
      source,
    ]);
    expect(await script.done).toEqual({ code: 0, stdout: 'function OK\n', stderr: '' });
  }
});

test('every command has help with an example', async () => {
  const commands = (await user.run('--help')).stdout
    .split('Commands:')[1]
    .split('Example')[0]
    .match(/(?<=^ {2})(?!help)\w+/gm);
  expect(commands).toEqual(expect.arrayContaining(['ask', 'ls', 'demo']));
  for (const command of commands) {
    expect(await user.run(command, '--help')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`\n  turnkeep ${command}`),
    });
  }
});

describe('exit codes', () => {
  test('1 for a failure, with its cause', async () => {
    user.model.script = () => httpError(400, { error: { code: 'invalid_prompt', message: 'Not that' } });
    const failure = { code: 1, stdout: '', stderr: expect.stringMatching(/fails\/1 failed[^]*Not that/) };
    expect(await user.run('ask', 'Hi', ...as('fails/1'))).toEqual(failure);
    expect(await user.run('wait', 'fails/1')).toEqual(failure);
    expect(await user.run('wait', '--all')).toMatchObject({ code: 0, stdout: '' });
    expect(await user.run('wait', '--all', '--since', '1h')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/fails\/1 +failed/),
    });
    expect(await user.run('wait', 'fails/1', '--since', '1h')).toMatchObject({ code: 2 });
  });

  test('4 for a timeout, 130 for Ctrl-C, and the turn goes on until it is stopped', async () => {
    user.model.script = () => hang();
    const asking = user.start('ask', 'Hang on', ...as('slow/1'));
    await asking.shows('Turn slow/1');
    await user.model.waitForRequest(({ lastText }) => lastText === 'Hang on');
    asking.child.kill('SIGINT');
    expect(await asking.done).toMatchObject({
      code: 130,
      stderr: expect.stringMatching(/turnkeep wait slow\/1[^]*turnkeep stop slow\/1/),
    });

    const waited = await user.run('wait', 'slow/1', '--timeout', '0.1s', '--json');
    expect([waited.code, JSON.parse(waited.stdout).state]).toEqual([4, 'running']);
    expect(await user.run('wait', '--all', '--since', '2020-01-31T22:00Z', '--timeout', '0.1s')).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('Return to them: turnkeep wait --all --since 2020-01-31T22:00:00.000Z'),
      stdout: expect.stringMatching(/slow\/1 +running/),
    });
    await expect(turnkeep.turn('slow/1').result({ timeoutMs: 1 })).rejects.toMatchObject({ name: 'TimeoutError' });

    const behind = await user.run('send', 'Next', ...as('slow/2'));
    expect(behind).toEqual({
      code: 0,
      stdout: 'slow/2\n',
      stderr: expect.stringMatching(/queued[^]*slow\/1[^]*--new --worktree/),
    });
    const advice = await until(async () => (await turnkeep.turn('slow/2').show()).next);
    expect(advice).toMatch(/--new --worktree.*--new --read-only/);
    expect(await user.json('stop', '--all')).toMatchObject([{ state: 'stopped' }, { state: 'stopped' }]);
    expect(await user.run('wait', 'slow/1')).toMatchObject({ code: 1 });
  });

  test('3 for a hold, also for those who were already waiting behind it', async () => {
    const model = latch();
    user.model.script = (request) =>
      model.opened.then(() => (request.lastText === 'Write' ? asksToWrite('held.txt')(request) : say('OK')));
    await user.run('send', 'Write', '--agent', 'careful', ...as('held/1'));
    await user.run('send', 'Second', ...as('held/2'));
    const third = user.start('ask', 'Third', ...as('held/3'));
    await third.shows('queued');
    model.open();
    expect(await third.done).toMatchObject({ code: 3, stderr: expect.stringContaining('held/1') });
    expect(await user.run('wait', 'held/1')).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/(?=[^]*echo made)[^]*turnkeep approve held\/1/),
    });
    expect((await user.run('ask', 'Fourth', ...as('held/4'))).stderr).toMatch(/^Turn held\/4\nheld\/4 queued/);
    expect(await user.run('wait', '--all')).toMatchObject({ code: 3 });
    expect(await user.run('ls', '--limit', '1')).toMatchObject({
      stdout: expect.stringMatching(/^TURN.*\nheld\/1 +held: approval .* Write\n$/),
      stderr: 'These are the first 1. For more: --limit 10\n',
    });

    expect(await user.run('approve', 'held/1', 'another-id')).toMatchObject({ code: 2 });
    const { approval } = await turnkeep.turn('held/1').show();
    await turnkeep.turn('held/1').approve(approval.id);
    expect(await turnkeep.turn('held/1').wait()).toMatchObject({ state: 'completed' });
    expect(await user.run('wait', '--all')).toMatchObject({ code: 0 });
    expect(readFileSync(join(user.cwd, 'held.txt'), 'utf8')).toBe('made\n');
  });
});

test('when stop returns, the command is dead', async () => {
  user.model.script = ({ step }) => (step === 0 ? run(ENDLESS) : hang());
  const workspace = user.folder('stopped');
  await user.run('send', 'Sleep', '--cd', workspace, ...as('stopped/1'));
  await until(() => runsEndlessIn(workspace));
  expect(await turnkeep.turn('stopped/1').stop()).toMatchObject({ state: 'stopped' });
  expect(runsEndlessIn(workspace)).toBe(false);
  expect((await user.run('show', 'stopped/1')).stdout.split(ENDLESS)).toHaveLength(2);
  expect(await user.run('stop', 'stopped/1')).toMatchObject({ code: 0, stderr: 'stopped/1 is stopped.\n' });
});

describe('the examples', () => {
  const example = (name, ...args) => user.spawn(process.execPath, [packageFile(`examples/${name}`), ...args]);

  test('a plain Temporal client starts a turn, feeds it and stops it, and then its command is dead', async () => {
    user.model.script = ({ lastText, step }) => {
      if (lastText === 'Begin plainly') return IDLE;
      return step === 0 ? run(ENDLESS) : hang();
    };
    const script = example('temporal-client.mjs', (await user.run('status', '--json')).stdout, 'Begin plainly');
    await user.model.waitForRequest(({ lastText }) => lastText === 'Begin plainly');
    const [{ workspace }] = await turnkeep.list({ conversation: 'example' });
    script.child.stdin.write(' Now sleep\t\n');
    await until(() => runsEndlessIn(workspace));
    expect(user.model.requests.at(-1).texts).toEqual(['Begin plainly', ' Now sleep\t']);

    script.child.stdin.end();
    await script.shows('Ended as stopped');
    expect(runsEndlessIn(workspace)).toBe(false);
    expect(await script.done).toMatchObject({ code: 0, stdout: expect.stringContaining('that is running') });
  });

  test('the SDK prints an answer', async () => {
    expect(await example('sdk.mjs', 'Hi').done).toMatchObject({ code: 0, stdout: 'OK\n' });
  });
});

test('steer reaches the running turn exactly, and becomes the next turn when it is late', async () => {
  user.model.script = ({ lastText }) => (lastText === 'Begin' ? IDLE : say('OK'));
  await user.run('send', 'Begin', ...as('steered/1'));
  await user.model.waitForRequest(({ lastText }) => lastText === 'Begin');
  expect(await user.run('steer', 'steered/1', ' Left\r\n')).toMatchObject({ code: 0 });
  expect(await user.run('wait', 'steered/1')).toMatchObject({ code: 0, stdout: 'OK\n' });
  expect(await user.run('steer', 'steered/1', 'Late', '--id', '2')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('steered/2'),
  });
  await user.run('wait', 'steered/2');
  expect(user.model.requests.at(-1).texts).toEqual(['Begin', ' Left\r\n', 'Late']);
});

test('ask prints the answers of handed-on turns, and show draws the tree', async () => {
  user.model.script = ({ lastText }) => say(lastText === 'Build' ? `Built.\n${handoff('reviewer')}` : 'Reviewed.');
  expect(await user.run('ask', 'Build', '--agent', 'builder', ...as('built/1'))).toMatchObject({
    code: 0,
    stdout: 'Built.\nReviewed.\n',
  });
  expect((await user.run('show', 'built/1')).stdout).toMatch(/└─ reviewer +\S+\/\S+ +completed/);

  user.model.script = () => say(`Built.\n${handoff('reviewer', 'A purpose to pass on')}`);
  expect(await user.run('ask', 'Build', ...as('barred/1'))).toMatchObject({
    stdout: 'Built.\n',
    stderr: expect.stringContaining('blocked'),
  });
  expect((await user.run('show', 'barred/1')).stdout).toMatch(/└─ reviewer +blocked[^]*A purpose to pass on/);
});

test('stop reaches the turn that a finished one handed on', async () => {
  user.model.script = ({ lastText }) => (lastText === 'Build' ? say(`Built.\n${handoff('reviewer')}`) : hang());
  await user.run('send', 'Build', '--agent', 'builder', ...as('passed/1'));
  const { handoffs } = await turnkeep.turn('passed/1').result();
  expect(await turnkeep.turn('passed/1').stop()).toMatchObject({ state: 'completed' });
  expect(await turnkeep.turn(handoffs[0].turn).show()).toMatchObject({ state: 'stopped' });
});

test('a reader that closes the pipe early causes no noise', async () => {
  user.model.script = () => say('line\n'.repeat(100_000));
  const { stdout, stderr } = await user.shell(
    'turnkeep ask Hi -c long --id 1 2>/dev/null | head -1; turnkeep journal long/1 | head -c 1',
  ).done;
  expect({ stdout, stderr }).toEqual({ stdout: 'line\n{', stderr: '' });
});

test("a bad edit of the config is shown, and the host's last good one stays", async () => {
  user.configure(`${CONFIG}maxRuningTurns: 3\n`);
  await until(async () => (await turnkeep.status()).configError);
  expect(await user.run('ask', 'Hi', '--agent', 'reviewer')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('maxRuningTurns'),
  });
  user.configure(CONFIG);
  await until(async () => (await turnkeep.status()).configError === null);
});

describe('on a terminal', () => {
  test('ask shows the link, commands, files and the answer as they happen, and show tells the same story', async () => {
    const rest = latch();
    const deltas = (async function* () {
      yield 'First half,';
      await rest.opened;
      yield ' second half.';
    })();
    const moves = [
      run('echo $((6 * 7)); exit 3'),
      patch('*** Begin Patch\n*** Add File: new.txt\n+new\n*** End Patch'),
      say('First half, second half.', { deltas }),
    ];
    user.model.script = ({ step }) => moves[step];
    const asking = user.onTerminal(['ask', 'Do things', ...as('seen/1')]);
    await asking.shows('First half,');
    rest.open();
    const { code, stdout } = await asking.done;
    expect(code).toBe(0);
    expect(plain(stdout)).toContain((await turnkeep.turn('seen/1').show()).link);
    // A shell's start-up files may print lines of their own.
    expect(plain(stdout)).toMatch(
      /\$ echo \$\(\(6 \* 7\)\); exit 3\r\n(?: {2}.*\r\n)* {2}42\r\n {2}exit 3\r\n~ new.txt\r\nFirst half, second half.\r\n$/,
    );
    expect((await user.run('show', 'seen/1')).stdout).toMatch(
      /^seen\/1 {2}completed[^]*Tokens +\d[^]*Temporal +http[^]*Do things[^]*Codex began[^]*; exit 3 {2}exit 3[^]*Changed files\n {2}new.txt[^]*second half/,
    );
  });

  test.each([
    ['y', true],
    ['n', false],
  ])('answering %s to an approval', async (key, isMade) => {
    user.model.script = asksToWrite(`${key}.txt`);
    const asking = user.onTerminal(['ask', 'Write', '--new', '--agent', 'careful']);
    await asking.shows('[y/n]');
    asking.child.stdin.write(`\n${key}\n`);
    expect(await asking.done).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/echo made[^]*Need to write[^]*Over/),
    });
    expect(existsSync(join(user.cwd, `${key}.txt`))).toBe(isMade);
  });

  test('an approval that is answered elsewhere ends the question', async () => {
    user.model.script = asksToWrite('elsewhere.txt');
    const asking = user.onTerminal(['ask', 'Write', '--agent', 'careful', ...as('elsewhere/1')]);
    await asking.shows('[y/n]');
    expect(await user.run('deny', 'elsewhere/1')).toMatchObject({ code: 0 });
    expect(await asking.done).toMatchObject({ code: 0 });
  });

  test('escape codes from anywhere are shown, never obeyed, while a pipe gets the answer exactly', async () => {
    const moves = [
      [say(`Note ${ESCAPES}`, { phase: 'commentary' }), run(`printf %s '${ESCAPES}'`)],
      patch('*** Begin Patch\n*** Add File: \x1b[2J.txt\n+new\n*** End Patch'),
      say(`Answer ${ESCAPES}`, { deltas: [...`Answer ${ESCAPES}`] }),
    ];
    user.model.script = ({ step, lastText }) =>
      lastText === 'Fail' ? httpError(400, { error: { code: 'invalid_prompt', message: ESCAPES } }) : moves[step];
    for (const args of [
      ['ask', `Title ${ESCAPES}`, ...as('escapes/1')],
      ['ask', 'Fail', ...as('escapes/2')],
      ['wait', 'escapes/1'],
      ['show', 'escapes/1'],
      ['show', 'escapes/2'],
      ['show', 'escapes/1', '--json'],
      ['journal', 'escapes/1'],
      ['ls', '-c', 'escapes'],
      ['ask', 'Hi', '--image', ESCAPES],
      [ESCAPES],
    ]) {
      const { stdout } = await user.onTerminal(args, { columns: 300, env: { NO_COLOR: '1' } }).done;
      expect(stdout).toContain(']0;title');
      expect(stdout.replaceAll('\r\n', '')).not.toMatch(/\p{Cc}/u);
    }
    expect((await user.run('wait', 'escapes/1')).stdout).toBe(`Answer ${ESCAPES}\n`);
  });

  test('ls has colour and fits the width; into a pipe it has neither', async () => {
    await user.run('ask', '漢字'.repeat(30), ...as('wide/1'));
    const { stdout } = await user.onTerminal(['ls', '-c', 'wide'], { columns: 50 }).done;
    expect(stdout).toContain('\x1b[32mcompleted');
    expect(stdout).toContain('漢字');
    expect(Math.max(...stdout.split('\r\n').map((line) => stringWidth(line)))).toBeLessThanOrEqual(50);
    expect((await user.run('ls', '-c', 'wide', '--since', '1h', '--state', 'completed,failed')).stdout).toMatch(
      /\nwide\/1 +completed +\d+ +- +- +\d+s +(漢字){30}\n$/,
    );
    expect(await user.json('ls', '-c', 'wide', '--state', 'open')).toEqual([]);
  });

  test('ls --watch shows a turn that comes later, and gives the screen back', async () => {
    const watching = user.onTerminal(['ls', '--watch', '-c', 'watched']);
    await watching.shows('Ctrl-C leaves');
    await user.run('ask', 'Hi', ...as('watched/1'));
    await watching.shows('completed');
    watching.child.stdin.write('\x03');
    expect((await watching.done).stdout.endsWith('\x1b[?1049l')).toBe(true);
  });
});

test('a list leaves the answers out only when asked to', async () => {
  user.model.script = () => say('A long answer');
  await user.run('ask', 'Hi', ...as('listed/1'));
  const [whole] = await user.json('ls', '-c', 'listed');
  expect(whole).toMatchObject({ answer: 'A long answer', replies: ['A long answer'] });
  expect(await turnkeep.list({ conversation: 'listed', answers: false })).toEqual([
    { ...whole, answer: null, replies: [] },
  ]);
});

test("bash completes commands, options, states and turns' names", async () => {
  await user.run('ask', 'Hi', ...as('tabbed/1'));
  const lines = [
    'sched',
    'schedule r',
    'send --unt',
    'ls --state he',
    'show --json tab',
    'ask -c tab',
    'steer last tab',
  ];
  const script = `turnkeep() { '${process.execPath}' '${CLI}' "$@"; }
    source <(turnkeep completion bash)
    for line in "$@"; do
      COMP_WORDS=(turnkeep $line); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _turnkeep; echo "\${COMPREPLY[*]}"
    done`;
  const { stdout } = await user.spawn('bash', ['-c', script, '-', ...lines]).done;
  expect(stdout.split('\n')).toEqual(['schedule', 'rm', '--until', 'held', 'tabbed tabbed/1', 'tabbed', '', '']);
  expect(await user.run('completion', 'csh')).toMatchObject({ code: 2, stderr: expect.stringContaining('bash, zsh') });
});
