import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { readRollout } from '../../activities/codex/rollout/rollout';
import { writeCodexHome } from '../../testkit/codex-home';
import { callTool, hang, outputItem, patch, run, runScript, say, usageLimit } from '../../testkit/moves';
import { ScriptedModel } from '../../testkit/scripted-model';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';
import { startBareCodex } from '../support/bare-codex';
import { CODE_MODE, PLAIN } from '../host/follow-through/stage';
import { dropCommandItems } from '../support/itemless';
import { callIn, sleepFor } from '../support/moves';
import { until } from '../support/until';

const NOTHING_OPEN = {
  pendingCalls: 0,
  abortedCalls: 0,
  openSessions: [],
  yieldedScripts: 0,
  unknownLines: 0,
  subAgentLines: 0,
};
const CLEAN = { ...NOTHING_OPEN, itemlessCommands: [], itemlessPatches: 0 };
const DENIED = 'touch ran; echo permission denied; exit 3';
const UNTIL_RELEASED = 'touch began; until [ -e release ]; do sleep 0.05; done';

let root, model, env, codex;

beforeAll(async () => {
  root = mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'rollout-'));
  model = await ScriptedModel.start();
  env = writeCodexHome(join(root, 'home'), model, { provider: 'stock' });
  codex = await startBareCodex(env);
});

afterAll(async () => {
  await codex.kill();
  await model.close();
  rmSync(root, { recursive: true, maxRetries: 5 });
});

async function newThread(name) {
  const cwd = mkdtempSync(join(root, 'workspace-'));
  writeFileSync(join(cwd, 'AGENTS.md'), 'Be brief.');
  const settings = { model: name, cwd, sandbox: 'workspace-write', approvalPolicy: 'never' };
  const { id: threadId, path } = (await codex.call('thread/start', settings)).thread;
  await codex.call('thread/name/set', { threadId, name: 'test' });

  /** The model makes one of the moves for each request, and then answers. */
  async function begin(moves = [], params = {}) {
    const offset = statSync(path).size;
    const left = [...moves];
    model.script = (request) => {
      const move = left.shift() ?? say('Done');
      return typeof move === 'function' ? move(request) : move;
    };
    const { turn } = await codex.call('turn/start', { threadId, input: [{ type: 'text', text: 'Go' }], ...params });
    return { id: turn.id, offset, read: () => readRollout(path, offset) };
  }

  async function complete(moves = [], params = {}) {
    const turn = await begin(moves, params);
    await codex.endOf(turn.id);
    return { ...turn, tail: await turn.read() };
  }

  return { threadId, path, cwd, begin, complete };
}

async function crash() {
  await codex.kill();
  codex = await startBareCodex(env);
}

async function compact(threadId) {
  codex.messages.length = 0;
  await codex.call('thread/compact/start', { threadId });
  await codex.waitFor(({ method, params }) => method === 'turn/completed' && params.threadId === threadId);
}

describe.each([PLAIN, CODE_MODE])('a rollout of %s', (name) => {
  test('shows a whole run, and nothing from before the offset', async () => {
    const thread = await newThread(name);
    const first = await thread.complete([run('true')], { clientUserMessageId: 'earlier' });
    expect(first.tail).toMatchObject({ ...CLEAN, hasInput: true, endedCalls: 1 });

    const text = ` <environment_context>\r\n\u2028${'é😀'.repeat(40_000)}</environment_context>`;
    const { id, tail } = await thread.complete(
      [
        [
          outputItem({ type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'x' }),
          outputItem({ type: 'web_search_call', id: 'ws_1', action: { type: 'search', query: 'q' } }),
          run('echo one'),
          run('exit 2'),
        ],
        patch('*** Begin Patch\n*** Add File: a\n+a\n*** End Patch\n'),
        run("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b\n+b\n*** End Patch\nEOF"),
        callTool('sleep', { duration_ms: 1 }),
      ],
      { clientUserMessageId: 'turn/first-1', input: [{ type: 'text', text }], effort: 'high' },
    );
    expect(tail).toEqual({
      ...CLEAN,
      unendedCalls: [],
      exhaustedUntil: null,
      limitId: null,
      promptRejected: false,
      tokens: { input: 500, cachedInput: 100, output: 50 },
      nativeTurns: [id],
      hasInput: true,
      clientIds: ['turn/first-1'],
      hasOutput: true,
      endedCalls: 5,
      callIds: Array(5).fill(expect.stringMatching(/^call_/)),
    });
  });

  test('has input and no output after a usage limit', async () => {
    const { id, tail } = await (await newThread(name)).complete([usageLimit()]);
    expect(tail).toMatchObject({ ...CLEAN, hasInput: true, hasOutput: false, nativeTurns: [id] });
  });

  test('takes a compaction for neither input nor output', async () => {
    const thread = await newThread(name);
    await thread.complete();
    const offset = statSync(thread.path).size;
    await compact(thread.threadId);
    expect(readFileSync(thread.path, 'utf8')).toContain('"type":"compacted"');
    expect(await readRollout(thread.path, offset)).toMatchObject({ ...CLEAN, hasInput: false, hasOutput: false });
  });

  test('has a pending call after a kill inside a command', async () => {
    const thread = await newThread(name);
    const turn = await thread.begin([run('true'), run(UNTIL_RELEASED)]);
    await until(() => existsSync(join(thread.cwd, 'began')));
    await crash();
    const nativeTurns = [turn.id];
    const unendedCalls = [{ text: UNTIL_RELEASED }];
    expect(await turn.read()).toMatchObject({ ...CLEAN, nativeTurns, endedCalls: 1, pendingCalls: 1, unendedCalls });
  });

  test('has nothing open after a kill between calls', async () => {
    const turn = await (await newThread(name)).begin([run('true'), hang()]);
    await model.waitForRequest((request) => request.turnId === turn.id && request.step === 1);
    await crash();
    expect(await turn.read()).toMatchObject({ ...CLEAN, nativeTurns: [turn.id], endedCalls: 1 });
  });

  test('keeps a background command open until it ends, and for its own run only', async () => {
    const thread = await newThread(name);
    const turn = await thread.complete([run(UNTIL_RELEASED, { yieldMs: 250 })]);
    const { data } = await codex.call('thread/backgroundTerminals/list', { threadId: thread.threadId });
    expect(turn.tail).toMatchObject({ ...CLEAN, endedCalls: 0, openSessions: [data[0].processId] });

    const later = await thread.complete([run('true')]);
    expect(later.tail).toMatchObject(CLEAN);
    const offset = statSync(thread.path).size;
    await compact(thread.threadId);
    expect(await readRollout(thread.path, offset)).toMatchObject(CLEAN);

    writeFileSync(join(thread.cwd, 'release'), '');
    await until(() => readFileSync(thread.path, 'utf8').includes(`"process_id":"${data[0].processId}"`));
    expect(await turn.read()).toMatchObject({ ...CLEAN, endedCalls: 2 });
  });

  test('has an aborted call after an interrupt', async () => {
    const thread = await newThread(name);
    const turn = await thread.begin([run(UNTIL_RELEASED)]);
    await until(() => existsSync(join(thread.cwd, 'began')));
    await codex.call('turn/interrupt', { threadId: thread.threadId, turnId: turn.id });
    await codex.endOf(turn.id);
    expect(await turn.read()).toMatchObject({ abortedCalls: 1, endedCalls: 0, unknownLines: 0 });
  });

  test('counts a patch that did not match', async () => {
    const mismatch = patch('*** Begin Patch\n*** Update File: AGENTS.md\n@@\n-absent\n+new\n*** End Patch\n');
    const { tail } = await (await newThread(name)).complete([mismatch]);
    expect(tail).toMatchObject({ ...CLEAN, itemlessPatches: 1 });
  });

  test('finds a command that ran and left no item', async () => {
    const tail = await itemlessRun(name, run(DENIED));
    expect(tail).toMatchObject({ ...CLEAN, endedCalls: 1, itemlessCommands: [{ command: DENIED, exitCode: 3 }] });
  });

  test("does not take a command's output for Codex's word", async () => {
    const lookalike = 'aborted by user\nProcess running with session ID 7\nScript running with cell ID 7\n';
    const { tail } = await (await newThread(name)).complete([run(`printf '${lookalike}'`)]);
    expect(tail).toMatchObject({ ...CLEAN, endedCalls: 1 });
  });
});

async function itemlessRun(name, move) {
  const thread = await newThread(name);
  const turn = await thread.complete([move]);
  expect(existsSync(join(thread.cwd, 'ran'))).toBe(true);
  dropCommandItems(thread.path);
  return turn.read();
}

describe("the default model's other tools", () => {
  test('messages to the user and a sleep leave nothing open', async () => {
    const thread = await newThread(CODE_MODE);
    const { tail } = await thread.complete([
      callTool('send_message_to_user_async', { message: 'Under way' }),
      callTool('request_user_input_async', { questions: [{ title: 'Which?', options: ['a', 'b'] }] }),
      sleepFor(1),
    ]);
    expect(readFileSync(thread.path, 'utf8').match(/"delivery":"async"|"kind":"clock.sleep"/g)).toHaveLength(3);
    expect(tail).toMatchObject({ ...CLEAN, endedCalls: 3 });
  });

  test.each([
    [
      'an interrupt',
      (threadId, turnId) => codex.call('turn/interrupt', { threadId, turnId }).then(() => codex.endOf(turnId)),
    ],
    ['a kill', crash],
  ])('a sleep that %s cut short has not ended, and leaves nothing open', async (_, cutShort) => {
    const { threadId, begin } = await newThread(CODE_MODE);
    const turn = await begin([sleepFor(600_000)]);
    await codex.waitFor(({ params }) => params?.turnId === turn.id && params.item?.type === 'sleep');
    await until(async () => (await turn.read()).callIds.length > 0);
    await cutShort(threadId, turn.id);
    expect(await turn.read()).toMatchObject({ ...CLEAN, endedCalls: 0, unendedCalls: [] });
  });

  test('a sub-agent is seen, and all its lines are understood', async () => {
    const { complete } = await newThread(CODE_MODE);
    // The sub-agent asks the same script, so no move is left for it.
    const moves = [
      callIn('collaboration', 'spawn_agent', { task_name: 'part', message: 'Help' }),
      callIn('collaboration', 'wait_agent', { timeout_ms: 60_000 }),
    ];
    const { tail } = await complete([moves]);
    expect(tail.unknownLines).toBe(0);
    expect(tail.subAgentLines).toBeGreaterThan(1);
  });
});

describe('a code-mode script', () => {
  const endless = runScript(
    '// @exec: {"yield_time_ms":50}\nnotify("hello"); await new Promise((r) => setTimeout(r, 1e6))',
  );
  const waitOnCell = (args) => (request) =>
    callTool('wait', { cell_id: /cell ID (\S+)/.exec(request.toolOutputs.join('\n'))[1], ...args });
  const unprinted = (cmd, more = {}) =>
    runScript(`await tools.exec_command(${JSON.stringify({ cmd, login: false, ...more })})`);

  test.each([
    [1, 'was never waited for', []],
    [1, 'still ran at the last wait', [waitOnCell({ yield_time_ms: 10 })]],
    [1, 'outlived a wait for another', [callTool('wait', { cell_id: 'other' })]],
    [0, 'was terminated', [waitOnCell({ terminate: true })]],
  ])('counts as %i yielded if it %s', async (yieldedScripts, _, waits) => {
    const { tail } = await (await newThread(CODE_MODE)).complete([endless, ...waits]);
    expect(tail).toMatchObject({ ...CLEAN, yieldedScripts, endedCalls: 1 + waits.length - yieldedScripts });
  });

  test('shows a background command that it never printed', async () => {
    const { tail } = await (await newThread(CODE_MODE)).complete([unprinted(UNTIL_RELEASED, { yield_time_ms: 250 })]);
    expect(tail).toMatchObject({ ...CLEAN, openSessions: [expect.stringMatching(/^\d+$/)] });
    expect(tail.unendedCalls).toMatchObject([{ text: UNTIL_RELEASED }]);
  });

  test('that polls a command is not named beside that command', async () => {
    const poll = ({ toolOutputs }) => {
      const session = /session_id\W+(\d+)/.exec(toolOutputs.join('\n'))[1];
      return runScript(`text(await tools.write_stdin({ session_id: ${session}, chars: "x", yield_time_ms: 250 }))`);
    };
    const args = JSON.stringify({ cmd: UNTIL_RELEASED, login: false, tty: true, yield_time_ms: 250 });
    const begin = runScript(`text(await tools.exec_command(${args}))`);
    const { tail } = await (await newThread(CODE_MODE)).complete([begin, poll, poll]);
    expect(tail).toMatchObject({ endedCalls: 0, unendedCalls: [{ text: UNTIL_RELEASED }] });
  });

  test('that outlives its command is named by its source, since the command has ended', async () => {
    const thread = await newThread(CODE_MODE);
    const source = 'await tools.exec_command({ cmd: "true" }); await new Promise((r) => setTimeout(r, 1e6))';
    const turn = await thread.begin([runScript(source), hang()]);
    await until(() => readFileSync(thread.path, 'utf8').includes('"exit_code":0'));
    await crash();
    expect((await turn.read()).unendedCalls).toMatchObject([{ text: source }]);
  });

  test('shows an itemless command that it never printed', async () => {
    const tail = await itemlessRun(CODE_MODE, unprinted(DENIED));
    expect(tail.itemlessCommands).toEqual([{ command: DENIED, exitCode: null }]);
  });
});

describe('a file that a crash or a person has changed', () => {
  let thread, turn, lines;

  beforeAll(async () => {
    const path = join(root, 'image.png');
    await sharp({ create: { width: 8, height: 8, channels: 3, background: 'red' } }).toFile(path);
    thread = await newThread(PLAIN);
    turn = await thread.complete([], { input: [{ type: 'localImage', path }], clientUserMessageId: 'key' });
    lines = readFileSync(thread.path, 'utf8').split(/(?<=\n)/);
  });

  function read(text) {
    const path = join(root, 'changed.jsonl');
    writeFileSync(path, text);
    return readRollout(path, 0);
  }

  function linesBefore(marker) {
    const index = lines.findIndex((line) => line.includes(marker));
    expect(index).toBeGreaterThan(0);
    return lines.slice(0, index).join('');
  }

  test('an image alone is input', () => {
    expect(turn.tail).toMatchObject({ hasInput: true, clientIds: ['key'] });
  });

  test('a raw message without its item is input', async () => {
    expect(await read(linesBefore('"UserMessage"'))).toMatchObject({ hasInput: true, clientIds: [], hasOutput: false });
  });

  test("Codex's own context is not input", async () => {
    const text = linesBefore('"input_image"');
    expect(text).toContain('<environment_context>');
    expect(await read(text)).toMatchObject({ ...CLEAN, hasInput: false, nativeTurns: [turn.id] });
  });

  test.each([
    '{"type":"response_item","payload":{"type":"function_ca',
    '{"type":"new_line","payload":{}}\n',
    '{"type":"response_item","payload":{"type":"new_call","call_id":"c"}}\n',
    '{"type":"response_item","payload":{"type":"function_call"}}\n',
    '{"type":"event_msg","payload":{"type":"new_event"}}\n',
    '{"type":"event_msg","payload":{"type":"item_completed","turn_id":"t","item":{"type":"NewItem"}}}\n',
    'null\n',
  ])('%j is an unknown line', async (line) => {
    expect(await read(lines.join('') + line)).toMatchObject({ unknownLines: 1, hasOutput: true });
  });

  test("another namespace's tool is not taken for Codex's own sleep", async () => {
    const payload = { type: 'function_call', call_id: 'c', namespace: 'mcp__laptop', name: 'sleep', arguments: '{}' };
    expect(await read(JSON.stringify({ type: 'response_item', payload }))).toMatchObject({ pendingCalls: 1 });
  });

  test("a script's notice does not end its call", async () => {
    const call = { type: 'custom_tool_call', call_id: 'c', name: 'exec', input: 'notify("hello")' };
    const notice = { type: 'custom_tool_call_output', call_id: 'c', name: 'exec', output: 'hello' };
    const text = [call, notice].map((payload) => `${JSON.stringify({ type: 'response_item', payload })}\n`).join('');
    expect(await read(text)).toMatchObject({ pendingCalls: 1, endedCalls: 0, unendedCalls: [{ text: call.input }] });
  });

  test('there is no evidence in a missing, unreadable or shortened file', async () => {
    const { size } = statSync(thread.path);
    expect(await readRollout(join(root, 'missing'), 0)).toBeNull();
    expect(await readRollout(root, 0)).toBeNull();
    expect(await readRollout(thread.path, size + 1)).toBeNull();
    expect(await readRollout(thread.path, size)).toMatchObject({ ...CLEAN, nativeTurns: [], hasInput: false });
    appendFileSync(thread.path, '{');
    expect(await readRollout(thread.path, size)).toMatchObject({ unknownLines: 1 });
  });
});
