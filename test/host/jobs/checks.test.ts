/** `until`: a turn is done when its check says so. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { processesWithEnv } from '../../../activities/os/processes';
import { run, say, usageLimit } from '../../../testkit';
import { turnkeep } from '../../support/command';
import { all, repositoryAt } from '../../support/repository';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { until } from '../../support/until';
import { ENDLESS, runsEndlessIn } from '../../support/user';

const config = { timings: QUICK, agents: { lead: { handoffs: ['helper'] }, helper: {} } };
let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config })));
afterAll(() => rig.close());

const WAITS = 'echo ran >> checks; until [ -e go ]; do sleep 0.05; done';

test('a false claim goes back with the failure and without the request, and only the last answer goes out', async () => {
  const story = rig.story(say('All tests pass'), run('touch fixed'), say('Now they do'));
  const turn = await story.send('Make it work', { until: "test -e fixed || { echo 'not ok: ```'; exit 3; }" });
  const events = all(turn.events());
  const view = await turn.result();
  expect(view).toMatchObject({ state: 'completed', answer: 'Now they do', replies: ['Now they do'] });
  expect(view.check).toEqual({ command: expect.any(String), state: 'passed', rounds: 1, exitCode: 0, output: '' });
  expect(runsOf(view)).toEqual(['first:completed', 'fix:completed']);
  const [request, fix, ...others] = story.requests.at(-1)!.texts;
  expect([request, others]).toEqual(['Make it work', []]);
  expect(fix).toMatch(/^\[Turnkeep\].*exit code 3[^]*\n````\nnot ok: ```\n````\n/);
  const told = (await events).filter(({ type }) => type === 'reply' || type === 'check');
  expect(told.map((event) => event.exitCode ?? event.type)).toEqual(['check', 3, 'check', 0, 'reply']);
  expect((await events).filter((event) => event.phase === 'final_answer')).toEqual([]);
  const answers = (await all(turn.log())).filter(({ kind }) => kind === 'answer');
  expect(answers.map(({ outcome, text }) => `${outcome}: ${text}`)).toEqual([
    'draft: All tests pass',
    'draft: Now they do',
    'sent: Now they do',
  ]);
});

test('rounds run out, the last answer is shown, and a resume opens a new budget', async () => {
  const story = rig.story(({ step }) => (step === 0 ? run('echo x >> tries') : say('Surely now')));
  const turn = await story.send('Try', { until: '[ $(wc -l < tries) -ge 4 ]', maxRounds: 1 });
  const held = await reaches(turn, 'held', 'check_failing');
  expect(held).toMatchObject({ answer: 'Surely now', replies: [], check: { state: 'failed', rounds: 1, exitCode: 1 } });
  expect(await turnkeep(rig.host, ['wait', turn.name])).toMatchObject({
    code: 3,
    stdout: '',
    stderr: expect.stringContaining('Surely now'),
  });
  await turn.resume();
  await until(async () => (await turn.show()).check!.rounds === 2);
  await reaches(turn, 'held', 'check_failing');
  await turn.resume('A hint');
  expect(await turn.result()).toMatchObject({ state: 'completed', check: { state: 'passed', rounds: 3 } });
  expect(story.requests.at(-1)!.lastText).toBe('A hint');
});

test('--max-rounds without a check is warned of, and the turn runs all the same', async () => {
  const ask = (...flags) => {
    const story = rig.story(say('Done'));
    return turnkeep(rig.host, [
      'ask',
      '-c',
      story.name,
      '--cd',
      story.workspace,
      '--max-rounds',
      '2',
      ...flags,
      'Work',
    ]);
  };
  const warning = expect.stringContaining('no check, so --max-rounds does nothing');
  expect(await ask()).toEqual({ code: 0, stdout: 'Done\n', stderr: warning });
  const checked = await ask('--until', 'true');
  expect(checked).toMatchObject({ code: 0, stdout: 'Done\n' });
  expect(checked.stderr).not.toEqual(warning);
});

test.each(['a repository', 'a plain folder'])('two rounds that change no file hold the turn, in %s', async (kind) => {
  const story = rig.story(say('It passes'));
  if (kind === 'a repository') repositoryAt(story.workspace);
  const turn = await story.send('Try', { until: 'date +%N > written-by-the-check; test -e mended' });
  expect(await reaches(turn, 'held', 'check_failing')).toMatchObject({
    check: { rounds: 2 },
    detail: expect.stringContaining('changed no file'),
  });
  story.touch('mended');
  await turn.resume();
  expect([(await turn.result()).state, story.requests.length]).toEqual(['completed', 3]);
});

test('75 waits with no model call, and a usage limit spends no round', async () => {
  const resetsAt = Math.ceil(Date.now() / 1000) + 3600;
  const story = rig.story(say('Pushed'), usageLimit({ resetsAt }), run('touch fixed'), say('Fixed'));
  const turn = await story.send('Push', {
    until: 'echo ran >> checks; [ -e known ] || exit 75; test -e fixed',
    maxRounds: 1,
  });
  await reaches(turn, 'waiting', 'check');
  await until(() => story.lines('checks').length >= 3);
  expect([story.requests.length, (await turn.show()).check!.state]).toEqual([1, 'pending']);
  story.touch('known');
  await reaches(turn, 'waiting', 'quota');
  await turn.resume();
  const view = await turn.result();
  expect([runsOf(view), view.check!.rounds]).toEqual([['first:completed', 'fix:usage_limit', 'continue:completed'], 1]);
});

test.each([
  ['no-such-program', 127],
  ['touch plain; ./plain', 126],
  ['kill -9 $$', null],
])('the check %s is broken, and the agent is not asked to fix it', async (check, exitCode) => {
  const story = rig.story(say('Done'));
  const turn = await story.send('Work', { until: check });
  expect((await reaches(turn, 'held', 'check_broken')).check).toMatchObject({ state: 'failed', exitCode, rounds: 0 });
  expect([(await turn.stop()).state, story.requests.length]).toEqual(['stopped', 1]);
});

test('a check has the sandbox of its turn, and a loopback of its own', async () => {
  const outside = rig.host.workspace('outside');
  const { host } = await rig.turnkeep.status();
  const serves = `node -e "const s=require('net').createServer(c=>c.end()).listen(0,'127.0.0.1',()=>require('net').connect(s.address().port,'127.0.0.1').on('close',()=>s.close(()=>console.log('own port'))).resume())"`;
  const leaves = `node -e "require('net').connect(${new URL(host.url!).port},'127.0.0.1').on('connect',()=>{console.log('REACHED');process.exit()}).on('error',()=>{})"`;
  const check = `touch ${outside}/escaped; cat ${rig.host.home}/token; ${leaves}; ${serves}; touch inside`;
  const story = rig.story(say('Done'));
  const { output } = (await (await story.send('Work', { until: check })).result()).check!;
  expect(output).toContain('own port');
  expect(output).not.toMatch(new RegExp(`REACHED|${readFileSync(join(rig.host.home, 'token'), 'utf8').trim()}`));
  expect([existsSync(join(outside, 'escaped')), existsSync(join(story.workspace, 'inside'))]).toEqual([false, true]);
});

test('a check outlives the host and is rejoined, and one that is killed runs again', async () => {
  const story = rig.story(say('Done'));
  const turn = await story.send('Work', { until: WAITS });
  await story.made('checks');
  await rig.restart();
  const { host } = await rig.turnkeep.status();
  const { seq } = (await turn.journal()).find(({ type }) => type === 'command_started')!;
  const running = await processesWithEnv('TURNKEEP_COMMAND', `${host.name}-${seq}`);
  expect(story.lines('checks')).toEqual(['ran']);
  process.kill(Math.min(...running.map(({ pid }) => pid)), 'SIGKILL');
  await until(() => story.lines('checks').length === 2);
  await rig.host.kill('host');
  story.touch('go');
  await rig.host.up();
  expect(await turn.result()).toMatchObject({ state: 'completed', check: { rounds: 0 } });
  expect([story.lines('checks').length, story.requests.length]).toEqual([2, 1]);
});

test('a stop ends a check, and its answer never goes out', async () => {
  const story = rig.story(say('Done'));
  const turn = await story.send('Work', { until: ENDLESS });
  await until(() => runsEndlessIn(story.workspace));
  expect(await turn.stop()).toMatchObject({ state: 'stopped', replies: [], check: { state: 'pending' } });
  expect(runsEndlessIn(story.workspace)).toBe(false);
});

test('a stop also ends a check that has no sandbox and drops its environment', async () => {
  // Full access takes the mount from a host's Codex, so this has a host of its own.
  const own = await Rig.start({ config: { agents: { default: { sandbox: 'danger-full-access' } } } });
  try {
    const story = own.story(say('Done'));
    const turn = await story.send('Work', { until: `env -i /bin/sh -c '${ENDLESS}'` });
    await until(() => runsEndlessIn(story.workspace));
    await turn.stop();
    await until(() => !runsEndlessIn(story.workspace));
  } finally {
    await own.close();
  }
});

test('a check that prints without end meets its time limit, and only the end of its output is kept', async () => {
  rig.host.configure({ ...config, timings: { ...QUICK, check: '3s' } });
  const story = rig.story(say('Done'));
  const turn = await story.send('Work', { until: 'while :; do seq 20000; sleep 0.01; done', maxRounds: 0 });
  const { check, detail } = await reaches(turn, 'held', 'check_failing').finally(() => rig.host.configure(config));
  expect([check!.exitCode, check!.output!.length <= 16384, detail]).toEqual([
    null,
    true,
    expect.stringContaining('time limit'),
  ]);
  await turn.stop();
});

test('a handoff waits for the check, and has the last brief', async () => {
  const handing = (purpose) =>
    say(
      `Done<turnkeep>${JSON.stringify({ handoffs: [{ to: 'helper', brief: { purpose, context: 'c', acceptance: ['a'] } }] })}</turnkeep>`,
    );
  const story = rig.story(handing('too early'), run('touch fixed'), handing('in time'), say('Helped'));
  const view = await (await story.send('Work', { agent: 'lead', until: 'test -e fixed' })).result();
  expect(view.handoffs).toMatchObject([{ to: 'helper', state: 'sent' }]);
  expect((await rig.turnkeep.turn(view.handoffs[0]!.turn!).result()).title).toContain('in time');
});

test('a question holds the turn ahead of its check, and a steer answers it', async () => {
  const story = rig.story(say('Which one?<turnkeep>{"question": "Which one?"}</turnkeep>'), say('Done'));
  const turn = await story.send('Work', { until: 'echo ran >> checks' });
  expect(await reaches(turn, 'held', 'question')).toMatchObject({ question: 'Which one?', replies: [] });
  expect(story.lines('checks')).toEqual([]);
  await turn.steer('The first');
  expect([(await turn.result()).replies, story.requests.at(-1)!.lastText]).toEqual([['Done'], 'The first']);
});

test('a pass after deleted or edited tests is pointed out, and one after new tests is not', async () => {
  const files = { 'test/a.js': 'a', 'b.test.js': 'b', 'package.json': '{"scripts": {"test": "exit 1"}}' };
  const notesAfter = async (command) => {
    const story = rig.story(run(command), say('Done'));
    repositoryAt(story.workspace, files);
    return (await (await story.send('Work', { until: 'true' })).result()).notes.filter(({ kind }) => kind === 'tests');
  };
  expect(await notesAfter('rm test/a.js; echo c > b.test.js; sed -i "s/exit 1/true/" package.json')).toMatchObject([
    { text: expect.stringContaining('deleted test/a.js, and edited b.test.js, the script "test" in package.json') },
  ]);
  expect(await notesAfter('echo c > c.test.js; sed -i "s/^{/{\\"name\\": \\"n\\", /" package.json')).toEqual([]);
});

test('a Temporal start and a schedule take a check, and no result is cached', async () => {
  const story = rig.story(say('Done'));
  await (await story.send('Bind', { until: 'echo ran >> checks' })).result();
  const { client, taskQueue } = await rig.temporal();
  const args = [{ text: 'Work', until: 'echo ran >> checks' }];
  const view = await client.workflow.execute('turn', {
    taskQueue,
    workflowId: `${taskQueue}/${story.name}/direct`,
    args,
  });
  expect([view.check.state, story.lines('checks').length]).toEqual(['passed', 2]);
  const options = { cron: '0 0 29 2 *', text: 'Work', conversation: story.name, until: 'touch scheduled' };
  expect((await rig.turnkeep.schedules.add('checked', options)).until).toBe('touch scheduled');
  await client.schedule.getHandle(`${taskQueue}/checked`).trigger();
  await story.made('scheduled');
});
