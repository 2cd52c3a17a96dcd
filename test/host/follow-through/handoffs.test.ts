import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { hang, run, say } from '../../../testkit';
import { CLI, turnkeep } from '../../support/command';
import { Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';
import { beginStop, briefFor, PLAIN, dataOf, gapAfter, reporting, setAgents, withBlock } from './stage';

const AGENTS = {
  builder: { handoffs: ['reviewer', 'tester'] },
  // Its model is how a script tells its requests from the builder's.
  reviewer: { model: PLAIN, sandbox: 'read-only', handoffs: ['builder', 'tester'] },
  tester: {},
  outsider: {},
};

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { agents: AGENTS } })));
afterEach(() => setAgents(rig, AGENTS));
afterAll(() => rig.close());

const to = (agent: string, purpose: string) => ({ to: agent, brief: briefFor(purpose) });
const handing = (prose: string, ...handoffs) => reporting(prose, { handoffs });
const purposeOf = ({ lastText }) => (lastText.startsWith('{') ? JSON.parse(lastText).purpose : lastText);
const recipientsOf = ({ handoffs }) => handoffs.flatMap(({ turn }) => (turn ? [rig.turnkeep.turn(turn)] : []));

/** The model answers by the purpose of the brief that it was given, or by the user's text. */
function storyBy(answers: Record<string, unknown>) {
  return rig.story((request) => {
    const answer = answers[purposeOf(request)] ?? say(`Did ${purposeOf(request)}`);
    return typeof answer === 'function' ? answer(request) : answer;
  });
}

/** The turn and all that came of it, once they have ended. */
async function familyOf(turn) {
  const view = await turn.result();
  return [view, ...(await Promise.all(recipientsOf(view).map(familyOf))).flat()];
}

test('handoffs arrive once and in order, as the JSON of their briefs, in one conversation for each recipient', async () => {
  const story = storyBy({
    Build: handing('Built', to('reviewer', 'one'), to('tester', 'two'), to('reviewer', 'three')),
    Again: handing('Built again', to('reviewer', 'four')),
  });
  const [sender, ...recipients] = await familyOf(await story.send('Build', { agent: 'builder' }));
  const [, later] = await familyOf(await story.send('Again'));

  expect(sender).toMatchObject({ state: 'completed', replies: ['Built'] });
  expect(recipients.map(({ agent, answer }) => `${agent}: ${answer}`)).toEqual([
    'reviewer: Did one',
    'tester: Did two',
    'reviewer: Did three',
  ]);
  for (const view of recipients) expect(view).toMatchObject({ parent: sender.turn, workspace: story.workspace });
  expect(later.conversation).toBe(recipients[0].conversation);
  expect(story.requests).toHaveLength(6);
  expect(story.requests.at(-1).texts).toEqual(
    ['one', 'three', 'four'].map((purpose) => JSON.stringify(briefFor(purpose))),
  );
});

test('the guidance names only the agents that this one may hand to', async () => {
  const guidanceOf = async (agent) => {
    const story = rig.story(say('Done'));
    await (await story.send('Go', { agent })).result();
    expect(story.requests[0].texts).toEqual(['Go']);
    return story.requests[0].developerTexts.find((text) => text.includes('<turnkeep>'));
  };
  expect(await guidanceOf('builder')).toMatch(/You may hand to: reviewer, tester\.$/);
  expect(await guidanceOf('tester')).not.toMatch(/hand|reviewer/);
});

test('a recipient inherits --read-only, and works in its own workspace if it has one', async () => {
  const own = rig.story(say('Did it here'));
  setAgents(rig, { ...AGENTS, reviewer: { workspace: own.workspace } });
  const story = storyBy({
    Look: handing('Looked', to('tester', 'write'), to('reviewer', 'elsewhere')),
    write: ({ step }) => (step === 0 ? run('echo written >> log; echo tried') : say('Tried')),
  });
  const [, tester, reviewer] = await familyOf(await story.send('Look', { agent: 'builder', readOnly: true }));
  expect(tester.answer).toBe('Tried');
  expect(story.requests.at(-1).toolOutputs[0]).toContain('tried');
  expect(story.lines('log')).toEqual([]);
  expect(reviewer).toMatchObject({ workspace: own.workspace, answer: 'Did it here' });
});

test("a recipient can commit in the sender's worktree", async () => {
  const commit = 'git -c user.name=Test -c user.email=test@example.com commit --allow-empty -qm';
  const story = storyBy({
    Build: handing('Built', to('tester', 'commit')),
    commit: ({ step }) => (step === 0 ? run(`${commit} tested`) : say('Committed')),
  });
  execSync(`git init -q && ${commit} start`, { cwd: story.workspace });
  const [sender] = await familyOf(await story.send('Build', { agent: 'builder', worktree: true }));
  expect(execSync('git log --format=%s', { cwd: sender.workspace }).toString()).toBe('tested\nstart\n');
});

test('the config at the moment of handing on decides', async () => {
  const gap = gapAfter(rig, handing('Built', to('reviewer', 'one'), to('outsider', 'two')));
  const story = storyBy({ Build: gap.response });
  const turn = await story.send('Build', { agent: 'builder' });
  await gap.meanwhile(turn, () => setAgents(rig, { ...AGENTS, builder: { handoffs: ['outsider'] } }));
  const [sender] = await familyOf(turn);
  expect(sender.handoffs).toMatchObject([
    { state: 'blocked', reason: 'This agent may not hand work to "reviewer".' },
    { state: 'sent' },
  ]);
  expect(story.requests.map(purposeOf)).toEqual(['Build', 'two']);
});

test('a host that dies between two handoffs sends each once', async () => {
  const story = storyBy({ Build: handing('Built', to('tester', 'one'), to('tester', 'two')) });
  await rig.arm('handed-off', 'host');
  const turn = await story.send('Build', { agent: 'builder' });
  await rig.host.exited();
  expect(dataOf(rig, turn, 'handoff_sent')).toHaveLength(1);
  await rig.host.up();
  expect((await familyOf(turn)).map(({ replies }) => replies)).toEqual([['Built'], ['Did one'], ['Did two']]);
  expect(story.requests.map(purposeOf)).toEqual(['Build', 'one', 'two']);
});

describe('a stop', () => {
  test('of a sender that has ended reaches the turns below it, running or queued, and no other', async () => {
    const story = storyBy({
      Build: handing('Built', to('reviewer', 'review')),
      review: handing('Reviewed', to('tester', 'slow'), to('tester', 'queued')),
      slow: hang(),
    });
    const turn = await story.send('Build', { agent: 'builder' });
    await story.request(3);
    await recipientsOf(await turn.result())[0].result();
    const next = await story.send('Unrelated');
    await turn.stop();

    expect((await familyOf(turn)).map(({ state }) => state)).toEqual(['completed', 'completed', 'stopped', 'stopped']);
    expect((await next.result()).answer).toBe('Did Unrelated');
    expect(story.requests.map(purposeOf)).toEqual(['Build', 'review', 'slow', 'Unrelated']);
  });

  test('just after the answer blocks its handoffs', async () => {
    const gap = gapAfter(rig, handing('Built', to('reviewer', 'review')));
    const story = rig.story(gap.response);
    const turn = await story.send('Build', { agent: 'builder' });
    const { ended } = await gap.meanwhile(turn, () => beginStop(rig, turn));
    expect(await ended).toMatchObject({ state: 'stopped', handoffs: [{ state: 'blocked', turn: null }] });
    expect(story.requests).toHaveLength(1);
  });
});

test('`ask` prints each answer as it comes, `show` draws the tree, and Temporal links the turns', async () => {
  const [reviewed, tested] = [latch(), latch()];
  const story = storyBy({
    Build: handing('Built', to('reviewer', 'review'), to('outsider', 'never')),
    review: () => reviewed.opened.then(() => handing('Reviewed', to('tester', 'test'))),
    test: () => tested.opened.then(() => say('Tested')),
  });
  const args = ['ask', '-c', story.name, '--id', '1', '--cd', story.workspace, '--agent', 'builder', 'Build'];
  const ask = spawn(process.execPath, [CLI, ...args], { env: rig.host.env, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(ask, 'close');
  let [stdout, stderr] = ['', ''];
  ask.stdout.on('data', (chunk) => (stdout += chunk));
  ask.stderr.on('data', (chunk) => (stderr += chunk));
  await until(() => stdout === 'Built\n');
  reviewed.open();
  await until(() => stdout === 'Built\nReviewed\n');
  tested.open();
  expect(await closed).toEqual([0, null]);
  expect(stdout).toBe('Built\nReviewed\nTested\n');
  expect(stderr).toMatch(/reviewer answers:[^]*tester answers:/);
  expect(stderr).toContain('The handoff to outsider is blocked');

  const [builder, reviewer, tester] = (await familyOf(rig.turnkeep.turn(`${story.name}/1`))).map(({ turn }) => turn);
  expect((await turnkeep(rig.host, ['show', builder])).stdout).toContain(
    [
      `  ├─ reviewer  ${reviewer}  completed`,
      `  │  └─ tester  ${tester}  completed`,
      '  └─ outsider  blocked: This agent may not hand work to "outsider".',
      `     Its brief: ${JSON.stringify(briefFor('never'))}`,
    ].join('\n'),
  );

  const { client, handle } = await rig.temporal();
  const linksOf = async (turn) => {
    const { currentDetails } = await handle(turn).query<{ currentDetails: string }>('__temporal_workflow_metadata');
    const links = currentDetails.matchAll(
      new RegExp(`\\]\\(/namespaces/${client.options.namespace}/workflows/([^)/]+)\\)`, 'g'),
    );
    return [...links].map(([, id]) => decodeURIComponent(id));
  };
  expect(await linksOf(builder)).toEqual([handle(reviewer).workflowId]);
  expect(await linksOf(reviewer)).toEqual([handle(builder).workflowId, handle(tester).workflowId]);
});

test('the block is hidden while the answer streams', async () => {
  const listening = latch();
  const text = withBlock('Built <b>it</b>', { handoffs: [to('outsider', 'never')] });
  const story = rig.story(() => listening.opened.then(() => say(text, { deltas: text.match(/[^]{1,3}/g) })));
  const turn = await story.send('Build', { agent: 'builder' });
  let streamed = '';
  for await (const event of turn.events()) {
    listening.open();
    if (event.type === 'delta') streamed += event.text;
  }
  expect(streamed).toBe('Built <b>it</b>');
});

describe('the prose arrives, and nothing is handed on, with', () => {
  const good = { handoffs: [to('reviewer', 'review')] };
  const fenced = `It looks like this:\n\`\`\`${withBlock('', good)}`;

  async function outcomeOf(...responses) {
    const story = rig.story(...responses);
    const view = await (await story.send(withBlock('Build', good), { agent: 'builder' })).result();
    expect(view.state).toBe('completed');
    expect(runsOf(view)).toEqual(['first:completed']);
    expect(recipientsOf(view)).toEqual([]);
    expect(story.requests).toHaveLength(responses.length);
    return view;
  }

  test.each([
    [
      'a block that is not JSON',
      say('Built\n<turnkeep>{handoffs: reviewer}</turnkeep>'),
      /^The agent's report was ignored: (?!The answer)/,
    ],
    ['33 recipients', handing('Built', ...Array(33).fill(to('reviewer', 'review'))), /ignored: handoffs: .*32/],
    [
      'an unknown outer field',
      reporting('Built', { handoffs: [{ to: 'reviewer', brief: 'Look' }], urgent: true }),
      /ignored: .*urgent/,
    ],
  ])('%s', async (_, answer, cause) => {
    expect(await outcomeOf(answer)).toMatchObject({ replies: ['Built'], detail: expect.stringMatching(cause) });
  });

  test('an unknown recipient', async () => {
    expect(await outcomeOf(handing('Built', { to: 'nobody', brief: 'malformed too' }))).toMatchObject({
      replies: ['Built'],
      handoffs: [{ state: 'blocked', reason: expect.stringContaining('"nobody"') }],
    });
  });

  test.each([`${fenced}\n\`\`\``, fenced])('the tags in a code fence (%#)', async (text) => {
    expect(await outcomeOf(say(text))).toMatchObject({ replies: [text], handoffs: [] });
  });

  test('the tags in tool output and in commentary', async () => {
    const steps = [say(withBlock('Soon', good), { phase: 'commentary' }), run(`echo '${withBlock('', good)}'`)];
    expect(await outcomeOf(steps, say('Built'))).toMatchObject({ replies: ['Built'], handoffs: [] });
  });
});

test('two agents that hand to each other for ever are cut off three levels down', async () => {
  const story = rig.story(({ codeMode }) => handing('Your turn', to(codeMode ? 'reviewer' : 'builder', 'again')));
  const family = await familyOf(await story.send('Build', { agent: 'builder' }));
  expect(family.map(({ agent, answer }) => `${agent}: ${answer}`)).toEqual(
    ['builder', 'reviewer', 'builder', 'reviewer'].map((agent) => `${agent}: Your turn`),
  );
  expect(family[3].handoffs).toMatchObject([{ state: 'blocked', reason: expect.stringContaining('3 levels') }]);
  expect(story.requests).toHaveLength(4);
});

test('one request leads to 32 handoffs, also when several of its turns hand on at once', async () => {
  const names = ['a', 'b', 'c'];
  const middle = Object.fromEntries(names.map((name) => [name, { sandbox: 'read-only', handoffs: ['tester'] }]));
  setAgents(rig, { ...AGENTS, ...middle, builder: { handoffs: names } });
  const together = latch();
  const story = storyBy({
    Build: handing('Built', ...names.map((name) => to(name, 'spread'))),
    spread: () => together.opened.then(() => handing('Spread', ...Array(15).fill(to('tester', 'leaf')))),
    leaf: hang(),
  });
  const turn = await story.send('Build', { agent: 'builder' });
  await story.request(4);
  together.open();
  const views = await Promise.all(recipientsOf(await turn.result()).map((each) => each.result()));
  await turn.stop();

  const handoffs = views.flatMap(({ handoffs }) => handoffs);
  expect(handoffs.filter(({ state }) => state === 'sent')).toHaveLength(32 - names.length);
  expect(handoffs.filter(({ reason }) => reason?.includes('only 32 handoffs'))).toHaveLength(45 - 29);
});
