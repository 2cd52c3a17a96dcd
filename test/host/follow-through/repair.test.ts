import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { homeAt } from '../../../contract/home';
import { hang, httpError, patch, run, runScript, say, usageLimit } from '../../../testkit';
import { turnkeep } from '../../support/command';
import { reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';
import {
  beginStop,
  briefFor,
  dataOf,
  gapAfter,
  mcpServer,
  PLAIN,
  recordsOf,
  reporting,
  rewriteRecords,
  spoilBlob,
} from './stage';

const handoffs = ['reviewer', 'tester'];
const AGENTS = { plain: { model: PLAIN, handoffs }, coder: { handoffs }, reviewer: {}, tester: {} };

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { agents: AGENTS } })));
afterAll(() => rig.close());

const isRepair = ({ lastText }) => lastText.includes('malformed brief');
const isRecipient = ({ lastText }) => lastText.startsWith('{');

/** The block that a repair is asked for. */
function mended({ lastText }) {
  const asked = JSON.parse(lastText.slice(lastText.indexOf('\n')));
  return { handoffs: asked.map(({ to, original }) => ({ to, brief: briefFor('Review', original) })) };
}
const mend = (request) => reporting('Here it is', mended(request));

/** An agent whose briefs are plain strings. They hold the story's name, which is how the model knows their repair. */
function sloppy({ on = rig, to = ['reviewer'], repairs = [mend] as unknown[], answer = (move) => move } = {}) {
  const of = (kind) => story.requests.filter(kind);
  const story = on.story((request) => {
    if (isRecipient(request)) return say('Reviewed');
    if (story.requests.length > 1 && !isRepair(request)) return say('Something else');
    const response = isRepair(request) ? repairs[Math.min(of(isRepair).length, repairs.length) - 1] : first;
    return typeof response === 'function' ? response(request) : response;
  });
  const brief = `Check "${story.name}"\n\\ now`;
  const first = answer(reporting('Built', { handoffs: to.map((to) => ({ to, brief })) }));
  return {
    story,
    brief,
    send: (agent = 'coder', text = 'Build') => story.send(text, { agent }),
    repairs: () => of(isRepair),
    briefsReceived: () => of(isRecipient).map(({ lastText }) => JSON.parse(lastText)),
  };
}

/** Acts between the first answer and the repair. */
async function afterAnswer(act, text = 'Build') {
  let gap;
  const scene = sloppy({ answer: (move) => (gap = gapAfter(rig, move)).response });
  const turn = await scene.send('coder', text);
  return { ...scene, turn, acted: await gap.meanwhile(turn, () => act(turn, scene)) };
}

/** A repair that has met a usage limit, and waits. */
async function waitingForQuota() {
  const limited = () => {
    rig.model.quota = { allowed: false };
    return usageLimit();
  };
  const scene = sloppy({ repairs: [limited, mend] });
  const turn = await scene.send();
  expect(await reaches(turn, 'waiting', 'quota')).toMatchObject({ answer: 'Built', handoffs: [{ state: 'pending' }] });
  return { ...scene, turn };
}

async function expectRepaired({ brief, briefsReceived }, turn) {
  const view = await turn.result();
  expect(view).toMatchObject({ state: 'completed', replies: ['Built'], handoffs: [{ state: 'sent', reason: null }] });
  expect((await rig.turnkeep.turn(view.handoffs[0].turn).result()).answer).toBe('Reviewed');
  expect(briefsReceived()).toEqual([briefFor('Review', brief)]);
  return view;
}

/** The prose came once, and each handoff says why it did not go and still has its brief. */
async function expectBlocked({ brief, briefsReceived }, turn, cause) {
  const view = await turn.result();
  expect(view.replies).toEqual(['Built']);
  expect(view.handoffs).not.toEqual([]);
  for (const handoff of view.handoffs) {
    expect(handoff).toMatchObject({
      state: 'blocked',
      reason: expect.stringMatching(cause),
      brief: JSON.stringify(brief),
      turn: null,
    });
  }
  expect(briefsReceived()).toEqual([]);
  return view;
}

test('one run and one handoff, with the prose delivered once and the earlier records unchanged', async () => {
  const scene = await afterAnswer((turn) => recordsOf(rig, turn));
  const { turn, story, acted: before } = scene;
  expect(runsOf(await expectRepaired(scene, turn))).toEqual(['first:completed', 'repair:completed']);
  expect(story.requests).toHaveLength(3);
  expect(scene.repairs()).toMatchObject([{ tools: [], texts: [expect.any(String)] }]);
  expect(recordsOf(rig, turn).slice(0, before.length)).toEqual(before);

  const [{ original }] = dataOf(rig, turn, 'original_kept');
  expect(readFileSync(join(homeAt(rig.host.home).blobs, original.blob), 'utf8')).toContain('<turnkeep>');
  expect(JSON.stringify(await turn.journal())).not.toContain('<turnkeep>');

  await (await story.send('Next')).result();
  expect(story.requests[3]).toMatchObject({ threadId: story.requests[0].threadId, texts: ['Build', 'Next'] });
});

test('a brief keeps the spelling of its numbers, and a sound one beside it goes as it was, in order', async () => {
  const sound = briefFor('Sound');
  const story = rig.story((request) =>
    isRepair(request) ? mend(request) : isRecipient(request) ? say('Reviewed') : answer,
  );
  const malformed = `{"in":"${story.name}","n":[1.0,-0.0,9007199254740993]}`;
  const answer = say(
    `Built <turnkeep>{"handoffs":[{"to":"reviewer","brief":${malformed}},${JSON.stringify({ to: 'reviewer', brief: sound })}]}</turnkeep>`,
  );
  const view = await (await story.send('Build', { agent: 'coder' })).result();
  await rig.turnkeep.turn(view.handoffs[1].turn).result();
  expect(story.requests.at(-1).texts.map((text) => JSON.parse(text))).toEqual([briefFor('Review', malformed), sound]);
});

describe('a repair is refused for', () => {
  const changing = (change) => (request) => {
    const block = mended(request);
    change(block, block.handoffs);
    return reporting('', block);
  };

  test.each([
    ['an unknown outer field', [changing((block) => (block.urgent = true))], /bad block: [^.]*urgent"\.$/],
    ['a changed recipient', [changing((_, [first]) => (first.to = 'tester'))], 'changed the recipients'],
    ['a changed order', [changing((_, all) => all.reverse())], 'their order'],
    ['a missing handoff', [changing((_, all) => all.pop())], 'changed the recipients'],
    ['a changed context', [changing((_, [, second]) => (second.brief.context += ' '))], 'original brief as context'],
    [
      'a brief that is still malformed',
      [changing((_, [first]) => (first.brief.acceptance = []))],
      'malformed brief too',
    ],
    ['an answer with no block', [say('I would rather not')], 'bad block'],
    ['an abnormal ending', [httpError(400, { error: { code: 'invalid_prompt', message: 'No' } })], 'did not complete'],
  ])('%s', async (_, repairs, cause) => {
    const scene = sloppy({ to: handoffs, repairs });
    expect((await expectBlocked(scene, await scene.send(), cause)).state).toBe('completed');
    expect(scene.story.requests).toHaveLength(2);
  });

  test.each([
    ['a command', 'plain', (file) => run(`touch ${file}`)],
    ['a patch', 'plain', (file) => patch(`*** Begin Patch\n*** Add File: ${file}\n+a\n*** End Patch\n`)],
    ['a script', 'coder', (file) => runScript(`await tools.exec_command({cmd: "touch ${file}"})`)],
  ])('%s, which does not run', async (_, agent, step) => {
    const scene = sloppy({ repairs: [() => step(file), mend] });
    const file = join(scene.story.workspace, 'touched');
    const view = await expectBlocked(scene, await scene.send(agent), 'tried to use a tool');
    expect(runsOf(view)).toEqual(['first:completed', 'repair:completed']);
    expect(scene.repairs()[1].toolOutputs).toEqual([expect.stringContaining('unsupported')]);
    expect(existsSync(file)).toBe(false);
  });

  test('a crash of Codex, after which there is no second try, and `show` prints the brief', async () => {
    const scene = sloppy({ repairs: [hang(), mend] });
    const turn = await scene.send();
    await scene.story.request(2);
    await rig.host.kill('codex');
    await expectBlocked(scene, turn, 'did not complete');
    expect(scene.repairs()).toHaveLength(1);
    expect((await turnkeep(rig.host, ['show', turn.name])).stdout).toContain(
      `Its brief: ${JSON.stringify(scene.brief)}`,
    );
  });
});

describe('no repair starts after', () => {
  const setRecord = (key, path, value) => (turn) =>
    rewriteRecords(
      rig,
      'UPDATE records SET data = json_set(data, ?, ?) WHERE turn = ? AND key = ?',
      path,
      value,
      turn.name,
      key,
    );
  const setNativeId = (id) => (turn) =>
    rig.journal((db) => db.prepare('UPDATE runs SET nativeId = ? WHERE turn = ?').run(id, turn.name));

  test.each([
    ['a missing native id', setNativeId(null), 'cannot be found in the thread'],
    ['a native id that the thread does not know', setNativeId('0'), 'cannot be found in the thread'],
    [
      'a journal that has another recipient',
      (turn) => rig.journal((db) => db.prepare(`UPDATE handoffs SET "to" = 'tester' WHERE turn = ?`).run(turn.name)),
      'disagree',
    ],
    ['a stop', (turn) => beginStop(rig, turn), 'stopped'],
    ['newer input', (_, { story }) => story.send('Never mind'), 'newer input'],
  ])('%s', async (_, change, cause) => {
    const scene = await afterAnswer(change);
    await expectBlocked(scene, scene.turn, cause);
    expect(scene.repairs()).toEqual([]);
  });

  test('altered prose', async () => {
    const { turn, repairs } = await afterAnswer(setRecord('reply/1', '$.text', 'Built!'));
    expect((await turn.result()).handoffs).toMatchObject([
      { state: 'blocked', reason: expect.stringContaining('not the one that was delivered') },
    ]);
    expect(repairs()).toEqual([]);
  });

  test('a change of the stored request', async () => {
    const scene = await afterAnswer(
      (turn) => spoilBlob(rig, dataOf(rig, turn, 'admitted')[0].text),
      'long '.repeat(14_000),
    );
    await expectBlocked(scene, scene.turn, 'request was changed');
    expect(scene.repairs()).toEqual([]);
  });

  test("a failed write of the record, of which only the error's type is told", async () => {
    const { blobs } = homeAt(rig.host.home);
    const { turn, repairs } = await afterAnswer(() => {
      rmSync(blobs, { recursive: true, force: true });
      writeFileSync(blobs, 'in the way');
    });
    const view = await turn.result().finally(() => rmSync(blobs));
    expect(view).toMatchObject({ state: 'completed', replies: ['Built'], handoffs: [{ state: 'pending' }] });
    expect(view.detail).toBe('A malformed brief could not be kept for repair (EEXIST).');
    expect(repairs()).toEqual([]);
  });
});

test('input that came before the answer does not bar the repair, and does not wait for it', async () => {
  const [sent, answered] = [latch(), latch()];
  const scene = sloppy({
    answer: (move) => () => sent.opened.then(() => move),
    repairs: [(request) => answered.opened.then(() => mend(request))],
  });
  const turn = await scene.send();
  const next = await scene.story.send('Next');
  sent.open();
  expect((await next.result()).answer).toBe('Something else');
  answered.open();
  await expectRepaired(scene, turn);
});

test('a stop ends a repair that is running', async () => {
  const scene = sloppy({ repairs: [hang()] });
  const turn = await scene.send();
  await scene.story.request(2);
  await turn.stop();
  expect(runsOf(await expectBlocked(scene, turn, 'stopped'))).toEqual(['first:completed', 'repair:stopped']);
});

test('a repair is scheduled once, though the host dies after keeping the record and again after sending it', async () => {
  const answered = latch();
  const scene = sloppy({ repairs: [(request) => answered.opened.then(() => mend(request))] });
  await rig.arm('original-kept', 'host', 'codex');
  const turn = await scene.send();
  await rig.host.exited();
  await rig.host.up();
  await scene.story.request(2);
  await rig.restart();
  answered.open();

  expect(runsOf(await expectRepaired(scene, turn))).toEqual(['first:completed', 'repair:completed']);
  expect(scene.repairs()).toHaveLength(1);
  expect(dataOf(rig, turn, 'original_kept')).toHaveLength(1);
});

test('the answer is read back from a Codex that has just been started', async () => {
  const scene = sloppy();
  await rig.arm('ended', 'codex');
  await expectRepaired(scene, await scene.send());
});

describe('during a wait for quota', () => {
  afterEach(async () => {
    rig.model.quota = { allowed: true };
    await (await rig.story(say('Quota is back')).send()).result();
  });
  async function readings(count: number) {
    const wanted = rig.model.quotaReads + count;
    await until(() => rig.model.quotaReads >= wanted);
  }

  test("the try is not spent, and Codex's history may be deleted", async () => {
    const scene = await waitingForQuota();
    const { codexHome } = rig.host;
    await rig.host.kill('host', 'codex');
    for (const name of readdirSync(codexHome)) {
      if (name !== 'auth.json' && name !== 'scripted-model.pem') rmSync(join(codexHome, name), { recursive: true });
    }
    rig.model.quota = { allowed: true };
    await rig.host.up();

    const view = await expectRepaired(scene, scene.turn);
    expect(runsOf(view)).toEqual(['first:completed', 'repair:usage_limit', 'repair:completed']);
    expect(scene.repairs().map(({ tools }) => tools)).toEqual([[], []]);
    expect(scene.story.requests).toHaveLength(4);
  });

  test('an unknown reading starts nothing, not even on a resume', async () => {
    const scene = await waitingForQuota();
    rig.model.quota = 'error';
    await readings(2);
    await scene.turn.resume();
    await readings(2);
    expect(await scene.turn.show()).toMatchObject({ state: 'waiting', handoffs: [{ state: 'pending' }] });
    expect(scene.repairs()).toHaveLength(1);
    rig.model.quota = { allowed: true };
    await expectRepaired(scene, scene.turn);
  });

  test('a damaged record leaves the handoff pending', async () => {
    const scene = await waitingForQuota();
    spoilBlob(rig, dataOf(rig, scene.turn, 'original_kept')[0].original);
    expect(await scene.turn.result()).toMatchObject({
      state: 'completed',
      handoffs: [{ state: 'pending', reason: expect.stringContaining('damaged') }],
    });
    expect(scene.repairs()).toHaveLength(1);
  });

  test('newer input blocks the handoff', async () => {
    const scene = await waitingForQuota();
    await scene.story.send('Never mind');
    await expectBlocked(scene, scene.turn, 'newer input');
    expect(scene.repairs()).toHaveLength(1);
  });
});

describe("with MCP servers in Codex's config", () => {
  let notes;
  beforeAll(() => {
    notes = join(rig.host.dir, 'notes');
    appendFileSync(
      join(rig.host.codexHome, 'config.toml'),
      `\n${mcpServer('notes', notes)}${mcpServer('more-notes', notes)}`,
    );
  });

  test.each(['plain', 'coder'])('the %s model is offered no tool at all', async (agent) => {
    const scene = sloppy();
    await expectRepaired(scene, await scene.send(agent));
    const [work, repair] = scene.story.requests;
    expect(work.codeMode).toBe(agent === 'coder');
    expect(work.rawBody).toMatch(/mcp__notes|- notes/);
    expect(repair).toMatchObject({ model: work.model, tools: [] });
    expect(repair.rawBody).not.toMatch(/mcp__notes|- notes/);
  });
});

test('with a login that has no quota to read, a usage limit blocks the handoff', async () => {
  const keyed = await Rig.start({ config: { agents: AGENTS }, codex: { login: 'api-key' } });
  try {
    const scene = sloppy({ on: keyed, repairs: [usageLimit({ resetsAt: Math.ceil(Date.now() / 1000) + 3600 }), mend] });
    await expectBlocked(scene, await scene.send(), 'cannot show that quota is back');
    expect(scene.repairs()).toHaveLength(1);
  } finally {
    await keyed.close();
  }
});
