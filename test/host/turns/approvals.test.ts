import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { callTool, patch, run, runScript, say } from '../../../testkit';
import { configureCodex } from '../../support/host';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { until } from '../../support/until';

let rig: Rig;
const asks = { sandbox: 'read-only', approvals: 'on-request' };
const agents = { default: asks, 'direct-tools': { ...asks, model: 'gpt-5.5' } };
// Only with this feature does Codex put a form to its client outside plan mode.
const codex = { extraToml: 'features.default_mode_request_user_input = true' };
beforeAll(async () => (rig = await Rig.start({ config: { agents }, codex })));
afterAll(() => rig.close());

const write = (word) => run(`echo ${word} >> effects`, { escalate: 'It has to write' });

test.each(Object.keys(agents))('an answer applies to its own id only (%s)', async (agent) => {
  const story = rig.story(write('approved'), write('denied'), say('Done'));
  const turn = await story.send('Do the work', { agent });
  const { approval } = await reaches(turn, 'held', 'approval');
  expect(approval).toMatchObject({
    kind: 'command',
    subject: expect.stringContaining('echo approved'),
    reason: 'It has to write',
  });
  await expect(turn.approve('another')).rejects.toMatchObject({ code: 'conflict' });
  await expect(turn.resume()).rejects.toThrow('turnkeep approve');
  await turn.approve(approval.id);

  const second = await until(async () => (await turn.show()).approval);
  await turn.approve(approval.id);
  expect((await turn.show()).approval).toEqual(second);
  await turn.deny(second.id);
  expect(runsOf(await turn.result())).toEqual(['first:completed']);
  expect(story.lines('effects')).toEqual(['approved']);
});

test('a pending approval survives a restart of the host, under the same id', async () => {
  const story = rig.story(patch('*** Begin Patch\n*** Add File: new.txt\n+text\n*** End Patch\n'), say('Done'));
  const turn = await story.send();
  const { approval } = await reaches(turn, 'held', 'approval');
  expect(approval).toMatchObject({ kind: 'file_change', subject: expect.stringContaining('new.txt') });
  await rig.restart();
  await turn.approve(approval.id);
  expect(await turn.result()).toMatchObject({ changedFiles: ['new.txt'], runs: [{ outcome: 'completed' }] });
  expect(story.requests).toHaveLength(2);
});

test('a patch that Codex asks about while the host is down is offered with its files', async () => {
  const change = patch('*** Begin Patch\n*** Update File: old.txt\n*** Move to: new.txt\n@@\n+text\n*** End Patch\n');
  const story = rig.story(() => rig.host.kill('host').then(() => change), say('Done'));
  story.touch('old.txt');
  const turn = await story.send();
  await story.request(1);
  await until(() => story.rollout().includes('Move to'));
  await rig.host.up();
  expect((await reaches(turn, 'held', 'approval')).approval.subject).toMatch(/old\.txt \(moved to .*new\.txt\)/);
  await turn.deny();
  expect((await turn.result()).changedFiles).toEqual([]);
});

test('a stop, or the death of Codex, ends a pending approval without running it', async () => {
  const stories = [rig.story(write('never'), say('Nothing ran')), rig.story(write('never'), say('Nothing ran'))];
  const [stopped, crashed] = [await stories[0].send(), await stories[1].send()];
  await reaches(stopped, 'held', 'approval');
  const { approval } = await reaches(crashed, 'held', 'approval');
  expect(await stopped.stop()).toMatchObject({ state: 'stopped', approval: null });
  await rig.host.kill('codex');
  await reaches(crashed, 'held', 'unknown_effect');
  await expect(crashed.approve(approval.id)).rejects.toMatchObject({ code: 'conflict' });
  expect(stories.map(({ workspace }) => existsSync(join(workspace, 'effects')))).toEqual([false, false]);
});

test('turns of other conversations know that they are behind an approval, however many steps away', async () => {
  rig.host.configure({ timings: QUICK, agents, maxRunningTurns: 1 });
  const asking = await rig.story(write('denied'), say('Done')).send();
  const other = rig.story(say('Done'));
  const behind = [await other.send('One'), await other.send('Two')];
  for (const turn of behind) expect(await turn.wait()).toMatchObject({ state: 'queued', behindHold: asking.name });
  await asking.deny();
  expect((await behind[1].result()).state).toBe('completed');
  rig.host.configure({ timings: QUICK, agents });
});

test('a read-only turn cannot ask its way out', async () => {
  const story = rig.story(write('never'), say('Done'));
  expect((await (await story.send('Look', { readOnly: true })).wait()).state).toBe('completed');
  expect(story.lines('effects')).toEqual([]);
});

test('a question that nobody can answer is declined on record, and the turn goes on', async () => {
  const options = ['A', 'B'].map((label) => ({ label, description: label }));
  const story = rig.story(
    callTool('request_user_input', { questions: [{ id: 'q', header: 'Which', question: 'Which?', options }] }),
    say('Done'),
  );
  const turn = await story.send('Do the work', { agent: 'direct-tools' });
  expect(await turn.wait()).toMatchObject({
    answer: 'Done',
    notes: expect.arrayContaining([{ kind: 'declined', text: expect.stringContaining('a form') }]),
  });
  const declined = (await turn.journal()).filter(({ type }) => type === 'question_declined');
  expect(declined.map(({ data }) => data.method)).toEqual(['item/tool/requestUserInput']);
});

describe('a tool of an MCP server', () => {
  const notes = () => join(rig.host.dir, 'notes');
  const call = (text) => runScript(`text(await tools.mcp__notes__note({ text: "${text}" }))`);
  beforeAll(async () => {
    const args = JSON.stringify([join(__dirname, '../follow-through/mcp-server.js'), notes()]);
    configureCodex(
      rig.host,
      `mcp_servers.notes = { command = "${process.execPath}", args = ${args}, required = true }`,
    );
    rig.host.configure({ timings: QUICK, agents: { asking: { approvals: 'on-request' } } });
    await rig.restart();
  });

  test('is an approval like any other, also across a restart', async () => {
    const turn = await rig.story(call('approved'), call('denied'), say('Done')).send('Go', { agent: 'asking' });
    const { approval } = await reaches(turn, 'held', 'approval');
    expect(approval).toMatchObject({ kind: 'mcp_tool', subject: 'notes.note {"text":"approved"}' });
    await rig.restart();
    await turn.approve(approval.id);
    await turn.deny((await until(async () => (await turn.show()).approval)).id);
    expect((await turn.result()).answer).toBe('Done');
    expect(readFileSync(notes(), 'utf8')).toBe('approved\n');
  });

  test('is declined in a turn that asks for no approvals, and that shows', async () => {
    const view = await (await rig.story(call('never'), say('Done')).send()).wait();
    expect(view).toMatchObject({
      answer: 'Done',
      notes: [{ kind: 'declined', text: expect.stringContaining('notes.note') }],
    });
    expect(readFileSync(notes(), 'utf8')).not.toContain('never');
  });
});
