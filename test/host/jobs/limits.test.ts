/** What a turn may spend, what it may be given for one request, and what can be seen of it. */
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { hang, patch, run, say, useTokens } from '../../../testkit';
import { turnkeep } from '../../support/command';
import { all, repositoryAt } from '../../support/repository';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';
import { ENDLESS, runsEndlessIn } from '../../support/user';

const agents = { thrifty: { maxTokens: 1000 }, asking: { approvals: 'on-request' } };
let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { timings: QUICK, agents } })));
afterAll(() => rig.close());

const cli = (...args) => turnkeep(rig.host, args);

describe('limits', () => {
  test('working time interrupts the run and ends its commands, and a resume allows as much again', async () => {
    const story = rig.story(run(ENDLESS, { yieldMs: 30_000 }), say('Done'));
    const turn = await story.send('Work', { maxTime: '4s' });
    expect((await reaches(turn, 'held', 'limit')).detail).toContain('working time, 4s');
    expect(runsEndlessIn(story.workspace)).toBe(false);
    await turn.resume();
    const view = await until(async () => ((await turn.show()).replies.length > 0 ? turn.result() : null));
    expect([runsOf(view), story.requests.at(-1)!.lastText]).toEqual([
      ['first:limit', 'continue:completed'],
      expect.stringContaining('stopped at a limit'),
    ]);
  });

  test("an agent's limit on tokens counts no cached input, and the count is live", async () => {
    const more = latch();
    const story = rig.story(
      [useTokens(1000), run('true')],
      () => more.opened.then(() => [useTokens(500), run('true')]),
      hang(),
    );
    const turn = await story.send('Work', { agent: 'thrifty' });
    await until(async () => (await turn.show()).tokens.input === 1000);
    expect(await turn.show()).toMatchObject({ state: 'running', tokens: { cachedInput: 20, output: 10 } });
    more.open();
    expect((await reaches(turn, 'held', 'limit')).detail).toContain('1480 tokens');
    await turn.stop();
  });

  test.each([
    ['fails', 'exit 2', 'exit 2, 2'],
    ['the sandbox refuses', 'touch /etc/never', 'refused by the sandbox'],
  ])('a command that %s 25 times in a row is a loop', async (_, command, shown) => {
    const story = rig.story(({ step }) => (step < 27 ? run(command) : hang()));
    repositoryAt(story.workspace);
    const turn = await story.send();
    expect((await reaches(turn, 'held', 'limit')).detail).toContain(`with no file changed (${command})`);
    expect(story.requests.length).toBeGreaterThanOrEqual(25);
    expect((await cli('show', turn.name)).stdout).toContain(`$ ${command}  ${shown}`);
    await turn.stop();
  });

  test('one that changes a file each time is not', async () => {
    const story = rig.story(({ step }) => (step < 28 ? run('echo x >> progress; exit 2') : say('Done')));
    repositoryAt(story.workspace);
    expect(runsOf(await (await story.send()).result())).toEqual(['first:completed']);
  });
});

describe('the log', () => {
  test('has what a turn did, live, later, and with the host down', async () => {
    const answer = latch();
    const story = rig.story(
      [say('Looking', { phase: 'commentary' }), run('printf "\\033[2Jseen\\n"; seq 20000; exit 4')],
      patch('*** Begin Patch\n*** Add File: new.txt\n+added line\n*** End Patch'),
      () => answer.opened.then(() => say('Done')),
      say('Done'),
    );
    const turn = await story.send('Look around', { until: 'echo checked' });
    const following = cli('log', '-f', story.name);
    await story.request(3);
    await until(async () => /seq 20000; exit 4 +exit 4/.test((await cli('show', turn.name)).stdout));
    await turn.steer('And this');
    answer.open();
    const { stdout } = await following;
    expect(stdout).toMatch(
      /Look around[^]*Looking[^]*characters left out[^]*20000\n +\[exit 4\][^]*patch: new.txt\n +added line[^]*And this[^]*check \$ echo checked\n +checked[^]*completed/,
    );
    expect(stdout).not.toContain('\x1b');
    await rig.host.kill('host');
    expect(
      (await cli('log', String((await cli('ls', '--json').then((it) => JSON.parse(it.stdout)))[0].number))).stdout,
    ).toBe(stdout);
    await rig.host.up();
  });

  test('names a denied command, and the model gets the note with the denial', async () => {
    const story = rig.story(run('touch /etc/asked', { escalate: 'Please' }), say('Without it'));
    const turn = await story.send('Work', { agent: 'asking' });
    await reaches(turn, 'held', 'approval');
    expect((await cli('deny', 'last', 'Use another folder')).code).toBe(0);
    await turn.result();
    expect(story.requests.map(({ texts }) => texts)).toEqual([['Work'], ['Work', 'Use another folder']]);
    expect((await cli('show', turn.name)).stdout).toMatch(/\$ touch \/etc\/asked {2}denied[^]*running again/);
  });
});

describe('for one request', () => {
  test('a model, an effort, a folder and a variable, whose value is never shown', async () => {
    const [added, secret] = [rig.host.workspace('added'), 'a-secret-value'];
    const story = rig.story(
      run(`echo "$TOKEN" | tee ${added}/token; sleep 1`),
      say('Done'),
      run(`echo "[$TOKEN]"; touch ${added}/later; sleep 1`),
      say('Again'),
    );
    const flags = [
      '--model',
      'gpt-5.5',
      '--effort',
      'low',
      '--add-dir',
      added,
      '--env',
      'TOKEN',
      '--until',
      'echo $TOKEN',
      '--events',
    ];
    const asked = await turnkeep(rig.host, ['ask', '-c', story.name, '--cd', story.workspace, ...flags, 'Work'], {
      TOKEN: secret,
    });
    const events = asked.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(events.map(({ type }) => type)).toEqual(
      expect.arrayContaining(['state', 'command_ended', 'check', 'reply']),
    );
    expect(events.at(-1)).toMatchObject({ type: 'view', view: { state: 'completed', check: { output: '$TOKEN\n' } } });
    expect(story.requests[0]).toMatchObject({ model: 'gpt-5.5', body: { reasoning: { effort: 'low' } } });
    expect(readFileSync(join(added, 'token'), 'utf8')).toBe(`${secret}\n`);
    const turn = rig.turnkeep.turn(events.at(-1).view.turn);
    const history = await (await rig.temporal()).handle(turn.name).fetchHistory();
    const payloads = JSON.stringify(history, (_, value) =>
      typeof value === 'string' ? Buffer.from(value, 'base64').toString() : value,
    );
    expect(payloads).toContain('$TOKEN');
    expect(JSON.stringify([asked, await turn.journal(), await all(turn.log()), payloads])).not.toContain(secret);

    const verbose = await cli('ask', '-c', story.name, '--verbose', 'Again');
    expect(verbose).toMatchObject({ stdout: 'Again\n', stderr: expect.stringContaining('$ echo') });
    expect([story.requests.at(-1)!.model === 'gpt-5.5', existsSync(join(added, 'later'))]).toEqual([false, false]);
    expect(story.requests.at(-1)!.toolOutputs.at(-1)).toContain('[]');
  });

  test.each(['local', '*', 'example.com'])("the network %s does not reach this machine's ports", async (network) => {
    const { url } = (await rig.turnkeep.status()).host;
    const ask = (flags) => `curl -s -m 5 -o /dev/null -w '[%{http_code}]' ${flags} ${url}/v1/status`;
    const story = rig.story(run(`${ask('--noproxy "*"')}; ${ask('--noproxy ""')}`), say('Done'));
    await (await story.send('Work', { network })).result();
    // The host would answer 401.
    expect(story.requests.at(-1)!.toolOutputs.at(-1)).toMatch(/\[000\]\[(000|403)\]|blocked/);
  });

  test.each([
    [['--max-time', 'soon'], 'duration such as'],
    [['--max-rounds', '101'], '0 to 100'],
    [['--until', ' '], 'shell command'],
    [['--network', 'localhost'], 'never reached'],
    [['--network', 'https://example.com'], 'no scheme'],
    [['--env', 'NOT_SET_ANYWHERE'], 'not set here'],
    [['--add-dir', '/no/such/folder'], 'does not exist'],
    [['--after', 'nothing/1'], 'nothing/1'],
    [['--base', 'main'], 'needs --worktree'],
  ])('%j is refused, and nothing is stored', async (flags, words) => {
    expect(await cli('send', '-c', 'refused', ...flags, 'Work')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
    expect(await rig.turnkeep.list({ conversation: 'refused' })).toEqual([]);
  });
});

describe('handing over', () => {
  test('status lists what a turn left running, and stop ends it', async () => {
    const story = rig.story(run(ENDLESS, { yieldMs: 500 }), say('It is up'));
    const turn = await story.send();
    await turn.result();
    await until(() => runsEndlessIn(story.workspace));
    expect((await cli('status')).stdout).toContain(`left by ${turn.name}`);
    expect(await rig.turnkeep.leftRunning()).toMatchObject([{ turn: turn.name, command: ENDLESS }]);
    expect((await cli('stop', story.name)).stderr).toContain('Ended what was left running');
    expect([runsEndlessIn(story.workspace), await rig.turnkeep.leftRunning()]).toEqual([false, []]);
  });

  test('open frees the thread at once for another Codex, and the next turn knows what was said there', async () => {
    const story = rig.story(say('Done'));
    await (await story.send('First')).result();
    const { thread, program, workspace } = JSON.parse((await cli('open', story.name, '--json')).stdout);
    const args = ['exec', '--skip-git-repo-check', '-C', workspace, 'resume', thread, 'By hand'];
    const child = promisify(execFile)(program, args, { env: rig.host.env });
    child.child.stdin!.end();
    await child;
    await (await story.send('Last')).result();
    expect(story.requests.at(-1)!.texts).toEqual(['First', 'By hand', 'Last']);
  });
});
