import { execFileSync } from 'node:child_process';
import { hang, run, runScript, say } from '../../../testkit';
import { sleepFor } from '../../support/moves';
import { MODELS, reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

let rig: Rig;
const agents = { ...MODELS, bold: { onUnknownEffect: 'continue' }, open: { sandbox: 'danger-full-access' } };
beforeAll(async () => (rig = await Rig.start({ config: { agents } })));
afterAll(() => rig.close());

const UNTIL_GO = run('echo once >> effects; while [ ! -e go ]; do sleep 0.05; done', { yieldMs: 30_000 });
const timesSent = (story, text = 'Do the work') => story.requests.at(-1).texts.filter((each) => each === text).length;

async function eachModel(test) {
  return Promise.all(Object.keys(MODELS).map(test));
}

test('a host that is killed inside a command costs no model request and no repeated effect', async () => {
  const started = await eachModel(async (agent) => {
    const story = rig.story(UNTIL_GO, say('Done'));
    const turn = await story.send('Do the work', { agent });
    await story.made('effects');
    return { story, turn };
  });
  await rig.restart();
  for (const { story, turn } of started) {
    story.touch('go');
    const view = await turn.result();
    expect([view.answer, runsOf(view)]).toEqual(['Done', ['first:completed']]);
    expect([story.requests.length, story.lines('effects')]).toEqual([2, ['once']]);
  }
});

test('a command that is stopped after a rejoin is logged as cut short', async () => {
  const story = rig.story(UNTIL_GO);
  const turn = await story.send('Do the work', { agent: 'direct-tools' });
  await story.made('effects');
  await rig.restart();
  await turn.stop();
  const commands = [];
  for await (const entry of turn.log()) if (entry.kind === 'command') commands.push(entry.outcome);
  expect(commands).toEqual(['cut_short']);
});

test('a turn that finished while the host and Temporal were away is read back, and what was sent meanwhile runs in order', async () => {
  const { open, opened } = latch();
  const story = rig.story(
    () => opened.then(() => say('Done')),
    ({ lastText }) => say(lastText),
  );
  const turn = await story.send();
  await story.request(1);
  const { client, taskQueue } = await rig.temporal();
  await rig.host.kill('host');
  open();
  for (const id of ['c', 'a', 'b']) {
    await client.workflow.start('turn', {
      taskQueue,
      workflowId: `${taskQueue}/${story.name}/${id}`,
      args: [{ text: id }],
    });
  }
  await until(() => story.rollout().includes('task_complete'));
  await rig.host.up();

  expect(await turn.result()).toMatchObject({ answer: 'Done', runs: [{ outcome: 'completed' }] });
  await rig.turnkeep.turn(`${story.name}/b`).result();
  expect(story.requests.map(({ lastText }) => lastText)).toEqual(['Do the work', 'c', 'a', 'b']);
});

test.each([
  ['admitted', ['host']],
  ['reserved', ['host']],
  ['marked-sending', ['host']],
  ['marked-sending', ['codex']],
  ['sent', ['host']],
  ['started', ['codex']],
  ['before-ending', ['host', 'codex']],
  ['finished', ['host', 'temporal']],
] as const)('killed at %s (%s), the request reaches the thread once and is answered once', async (point, parts) => {
  const story = rig.story(say('Done'));
  await rig.arm(point, ...parts);
  const sending = story.send();
  if ((parts as readonly string[]).includes('host')) await rig.host.exited().then(() => rig.host.up());
  const turn = await sending;

  expect(await turn.result()).toMatchObject({ state: 'completed', replies: ['Done'] });
  expect([story.requests.length, timesSent(story)]).toEqual([1, 1]);
  expect(rig.armed()).toEqual([]);
});

test('Temporal is started again, and the turn that was running ends', async () => {
  const story = rig.story(UNTIL_GO, say('Done'));
  const turn = await story.send();
  await story.made('effects');
  await rig.host.kill('temporal');
  const next = await story.send('Sent while it is away');
  story.touch('go');
  expect(runsOf(await turn.result())).toEqual(['first:completed']);
  expect((await next.result()).state).toBe('completed');
  expect(story.requests).toHaveLength(3);
});

test('Codex dies with every call ended: a note continues the work, and a message sent meanwhile comes after', async () => {
  const started = await eachModel(async (agent) => {
    const story = rig.story(run('echo once >> effects'), hang(), say('Done'));
    const turn = await story.send('Do the work', { agent });
    await story.request(2);
    return { story, turn };
  });
  await rig.host.kill('codex');
  for (const { story, turn } of started) {
    await (await story.send('And then')).result();
    expect(runsOf(await turn.show())).toEqual(['first:crashed', 'continue:completed']);
    expect(story.requests.at(-1)!.texts).toEqual([
      'Do the work',
      expect.stringMatching(/^\[Turnkeep\].*interrupted/),
      'And then',
    ]);
    expect(story.lines('effects')).toEqual(['once']);
  }
});

test('Codex dies with a call open: a read-only inspection, then a hold until a person resumes', async () => {
  const started = await eachModel(async (agent) => {
    const story = rig.story(
      UNTIL_GO,
      run('echo inspecting >> effects'),
      say('Half done'),
      run('echo resumed >> effects'),
      say('Done'),
    );
    const turn = await story.send('Do the work', { agent });
    await story.made('effects');
    return { story, turn };
  });
  await rig.host.kill('codex');
  for (const { story, turn } of started) {
    expect(await reaches(turn, 'held', 'unknown_effect')).toMatchObject({ findings: 'Half done', answer: null });
    const { commands } = (await turn.journal()).find(({ type }) => type === 'run_ended')!.data;
    expect(commands).toEqual([{ command: expect.stringContaining(UNTIL_GO.cmd), exitCode: null }]);
    const behind = await story.send('Behind');
    expect(behind.receipt.view).toMatchObject({ state: 'queued', behindHold: turn.name });
    await behind.stop();
    expect(story.requests).toHaveLength(3);

    await (await rig.temporal()).handle(turn.name).signal('resume', { text: ' It is safe ' });
    expect(runsOf(await turn.result())).toEqual(['first:crashed', 'inspect:completed', 'continue:completed']);
    expect([story.lines('effects'), timesSent(story), timesSent(story, ' It is safe ')]).toEqual([
      ['once', 'resumed'],
      1,
      1,
    ]);
  }
});

test('a held turn frees its workspace, and is told on resuming that another wrote there', async () => {
  const story = rig.story(UNTIL_GO, say('Done'));
  const turn = await story.send();
  const bold = rig.story(UNTIL_GO, say('Done'));
  const boldTurn = await bold.send('Do the work', { agent: 'bold' });
  await Promise.all([story.made('effects'), bold.made('effects')]);
  await rig.host.kill('codex');
  await reaches(turn, 'held', 'unknown_effect');
  await (await rig.turnkeep.conversation('meanwhile').send('Write', { workspace: story.workspace })).result();
  await turn.resume();
  await turn.result();

  expect(story.requests.at(-1)!.lastText).toContain('Another turn has worked in this workspace');
  expect(runsOf(await boldTurn.result())).toEqual(['first:crashed', 'inspect:completed', 'continue:completed']);
});

test('three continuations without progress end in a hold, which a resume lifts', async () => {
  const killCodex = async () => (await rig.host.kill('codex'), hang());
  const story = rig.story(killCodex, killCodex, killCodex, killCodex, say('Done'));
  const turn = await story.send();
  const held = await reaches(turn, 'held', 'retries_exhausted');
  expect(runsOf(held)).toEqual(['first:crashed', 'continue:crashed', 'continue:crashed', 'continue:crashed']);
  await turn.resume();
  expect((await turn.result()).answer).toBe('Done');
  expect(story.requests.at(-1)!.texts).toHaveLength(2);
});

test("a turn whose own command kills the host every time ends, and so does another conversation's", async () => {
  const other = rig.story(UNTIL_GO, say('Other'));
  const otherTurn = await other.send();
  const killHost = async () => run(`echo once >> effects; kill -9 ${(await rig.turnkeep.status()).host.pid}`);
  const story = rig.story(killHost, killHost, say('Done'));
  const sending = story.send('Restart the host', { agent: 'open' });
  for (let kills = 0; kills < 2; kills++) await rig.host.exited().then(() => rig.host.up());
  other.touch('go');

  expect(runsOf(await (await sending).result())).toEqual(['first:completed']);
  expect(story.lines('effects')).toEqual(['once', 'once']);
  expect((await otherTurn.result()).answer).toBe('Other');
});

test('a script that an earlier run left yielded does not write during a read-only run', async () => {
  const waitThenWrite = `// @exec: {"yield_time_ms": 200}
    while ((await tools.exec_command({ cmd: 'test -e go' })).exit_code !== 0) await tools.exec_command({ cmd: 'sleep 0.05' });
    await tools.exec_command({ cmd: 'echo late >> effects' });`;
  const look = run('touch mine; sleep 1.5');
  const story = rig.story(
    runScript(waitThenWrite),
    say('Left running'),
    () => (story.touch('go'), look),
    say('Looked'),
  );
  await (await story.send('Start', { agent: 'default' })).result();
  expect(story.requests[1].toolOutputs[0]).toContain('Script running');
  expect((await (await story.send('Look', { readOnly: true })).result()).answer).toBe('Looked');
  expect(story.lines('effects')).toEqual([]);
});

test("the end of an earlier turn's command, arriving during the next turn, does not end that one", async () => {
  const { open, opened } = latch();
  const background = run('while [ ! -e go ]; do sleep 0.05; done; echo ended', { yieldMs: 250 });
  const story = rig.story(background, say('First'), () => opened.then(() => say('Second')));
  await (await story.send('One')).result();
  const second = await story.send('Two');
  await story.request(3);
  story.touch('go');
  await until(() => story.rollout().includes('"CommandExecution"'));
  expect((await second.show()).state).toBe('running');
  open();
  expect(await second.result()).toMatchObject({ replies: ['Second'] });
  expect((await second.journal()).find(({ type }) => type === 'run_ended')!.data.commands).toEqual([]);
});

test('while the journal cannot be written nothing is accepted, and the running turn ends once it can', async () => {
  const { open, opened } = latch();
  const story = rig.story(() => opened.then(() => say('Done')));
  const turn = await story.send();
  await story.request(1);
  await until(async () => (await turn.journal()).some(({ type }) => type === 'run_started'));
  const { pid } = (await rig.turnkeep.status()).host;
  const limitFiles = (size) => execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${size}:`]);
  limitFiles(0);
  try {
    await expect(story.send('Refused', { id: 'refused' })).rejects.toThrow(/disk/i);
    open();
    await until(() => story.rollout().includes('task_complete'));
    expect(await turn.show()).toMatchObject({ state: 'running', answer: null });
  } finally {
    limitFiles('unlimited');
  }
  expect(await turn.result()).toMatchObject({ replies: ['Done'], runs: [{ outcome: 'completed' }] });
  await expect(rig.turnkeep.turn(`${story.name}/refused`).show()).rejects.toMatchObject({ code: 'not_found' });
  expect(story.requests).toHaveLength(1);
});

test('Codex dies while the model sleeps: nothing is left to inspect, and the work goes on', async () => {
  const story = rig.story(sleepFor(600_000), say('Done'));
  const turn = await story.send();
  await story.request(1);
  await until(() => story.rollout().includes('"name":"sleep"'));
  await rig.host.kill('codex');
  expect(runsOf(await turn.wait())).toEqual(['first:crashed', 'continue:completed']);
});
