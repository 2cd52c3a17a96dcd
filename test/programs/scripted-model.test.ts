import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sharp from 'sharp';
import { writeCodexHome } from '../../testkit/codex-home';
import { cutStream, httpError, patch, run, say, usageLimit } from '../../testkit/moves';
import { ScriptedModel } from '../../testkit/scripted-model';
import { startBareCodex } from '../support/bare-codex';

let root, model, codex;

beforeAll(async () => {
  root = mkdtempSync(join(tmpdir(), 'scripted-model-'));
  model = await ScriptedModel.start();
  const extraToml = '[features]\ngoals = false';
  // The kit's default provider, where a failure is one request. Every host's tests cover the stock one.
  codex = await startBareCodex(writeCodexHome(join(root, 'home'), model, { account: 'acct-7', extraToml }));
});

afterAll(async () => {
  await codex.kill();
  await model.close();
  rmSync(root, { recursive: true, maxRetries: 5 });
});

async function begin(script, { name = 'gpt-5.5', input = [{ type: 'text', text: 'Go' }] as object[] } = {}) {
  model.script = script;
  const cwd = mkdtempSync(join(root, 'workspace-'));
  writeFileSync(join(cwd, 'AGENTS.md'), 'Be brief.');
  const settings = { model: name, cwd, sandbox: 'workspace-write', developerInstructions: 'Guidance' };
  const threadId = (await codex.call('thread/start', settings)).thread.id;
  const turnId = (await codex.call('turn/start', { threadId, input })).turn.id;
  return { cwd, threadId, turnId, ended: codex.endOf(turnId) };
}

function event(name, threadId) {
  return codex.waitFor(({ method, params }) => method === name && params.threadId === threadId);
}

test.each([
  ['gpt-5.5', false],
  ['gpt-6.2-sol', true],
])('one script drives the tools of %s, and sees what Codex sent', async (name, codeMode) => {
  const moves = [run('echo marker'), patch('*** Begin Patch\n*** Add File: a\n+added\n*** End Patch\n'), say('Done')];
  const png = await sharp({ create: { width: 8, height: 8, channels: 3, background: 'red' } })
    .png()
    .toBuffer();
  const text = ' two\r\n\tlines\u00a0';
  const input = [
    { type: 'text', text },
    { type: 'image', url: `data:image/png;base64,${png.toString('base64')}` },
  ];
  const { cwd, threadId, turnId, ended } = await begin(({ step }) => moves[step], { name, input });

  expect((await ended).status).toBe('completed');
  expect(readFileSync(join(cwd, 'a'), 'utf8')).toBe('added\n');
  expect(model.requests.at(-1)).toMatchObject({
    threadId,
    turnId,
    model: name,
    codeMode,
    texts: [text],
    lastText: text,
    images: [png],
    step: 2,
    toolOutputs: [expect.stringContaining('marker'), expect.any(String)],
    tools: expect.arrayContaining(['exec_command', 'apply_patch']),
    developerTexts: expect.arrayContaining(['Guidance']),
    authorization: expect.stringMatching(/^Bearer dummy-/),
    accountId: 'acct-7',
  });
  expect((await event('thread/tokenUsage/updated', threadId)).params.tokenUsage.last.totalTokens).toBe(110);
});

test('the script sets the pace of a stream', async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  async function* deltas() {
    yield 'one ';
    await released;
    yield 'two';
  }
  const { threadId, ended } = await begin(() => say('one two', { deltas: deltas() }));
  expect((await event('item/agentMessage/delta', threadId)).params.delta).toBe('one ');
  release();
  expect((await ended).status).toBe('completed');
});

test.each([
  ['a usage limit', () => usageLimit({ resetsAt: 2_000_000_000 }), { codexErrorInfo: 'usageLimitExceeded' }],
  ['a server error', () => httpError(500), { codexErrorInfo: 'internalServerError' }],
  ['a cut stream', () => [say('Half'), cutStream()], { message: expect.stringContaining('stream disconnected') }],
  ['a faulty script', () => Promise.reject(new Error('typo')), { message: expect.stringContaining('typo') }],
])('%s fails the turn after one request', async (_, script, error) => {
  const { turnId, ended } = await begin(script);
  expect(await ended).toMatchObject({ status: 'failed', error });
  expect(model.requests.filter((request) => request.turnId === turnId)).toHaveLength(1);
});

test.each([true, false, null])('Codex reads a quota with allowed: %s', async (allowed) => {
  const reads = model.quotaReads;
  model.quota = { allowed, secondary: { usedPercent: 40, resetsAt: 2_000_000_000, windowMinutes: 60 } };
  expect(await codex.call('account/rateLimits/read')).toMatchObject({
    ordinaryUsageAllowed: allowed,
    accountId: 'acct-7',
    rateLimits: { secondary: { usedPercent: 40, resetsAt: 2_000_000_000, windowDurationMins: 60 } },
  });
  expect(model.quotaReads).toBe(reads + 1);
});

test('Codex reports the dummy login', async () => {
  const account = { type: 'chatgpt', email: 'acct-7@example.com' };
  expect(await codex.call('account/read', {})).toMatchObject({ account, requiresOpenaiAuth: true });
});

test('extra config is merged into the tables that are there', async () => {
  expect((await codex.call('config/read', {})).config.features).toMatchObject({ goals: false, plugins: false });
});

test('the quota endpoint can fail', async () => {
  model.quota = 'error';
  await expect(codex.call('account/rateLimits/read')).rejects.toThrow('500');
});

test('the renewal of a refused login goes to the scripted model, which refuses it too', async () => {
  const { error } = await (await begin(() => httpError(401))).ended;
  expect(error).toMatchObject({ codexErrorInfo: 'unauthorized', message: expect.stringContaining('has expired') });
});
