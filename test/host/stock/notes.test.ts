/** What a person at the command line is told beside the answer. */
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { callTool, say, streamEvent } from '../../../testkit';
import { startBareCodex } from '../../support/bare-codex';
import { as, User } from '../../support/user';

let user: User;
let config: string;
beforeAll(async () => {
  user = await User.create();
  config = join(user.env.CODEX_HOME, 'config.toml');
});
afterAll(() => user.leave());
afterEach(() => rmSync(config, { force: true }));

test('an ordinary turn has no notes', async () => {
  expect(await user.json('ask', '--new', 'Hello')).toMatchObject({ answer: 'OK', notes: [] });
});

test('a reroute and a message go to stderr, and stay in show', async () => {
  const rerouted = streamEvent('response.created', { response: { id: 'r', headers: { 'openai-model': 'gpt-5.5' } } });
  user.model.script = ({ step }) =>
    step === 0 ? callTool('send_message_to_user_async', { message: 'On it \x1b[31m.' }) : [rerouted, say('Done')];
  const { stdout, stderr } = await user.run('ask', ...as('reroute/1'), 'Go');
  expect(stdout).toBe('Done\n');
  for (const text of [stderr, (await user.run('show', 'reroute/1')).stdout]) {
    expect(text).toMatch(/On it [^]*answered with gpt-5\.5 in place of/);
    expect(text).not.toContain('\x1b[31m');
  }
});

test('a question that ends a turn is told by ask, ls and show', async () => {
  user.model.script = () => say('<turnkeep>{"question": "Which one?"}</turnkeep>');
  expect(await user.run('ask', ...as('asks/1'), 'Go')).toMatchObject({ code: 0, stdout: 'Which one?\n' });
  expect((await user.run('ls')).stdout.split('\n')[1]).toMatch(/^asks\/1 +completed +\d+ +question /);
  expect((await user.run('show', 'asks/1')).stdout).toMatch(/Question\n +Which one\?/);
});

test('a terminal shows each part of an answer once', async () => {
  user.model.script = () => [
    say('First part.', { phase: 'partial_answer' }),
    say('Second part.', { phase: 'final_answer' }),
  ];
  const { stdout } = await user.onTerminal(['ask', '--new', 'Go']).done;
  expect(stdout.match(/\w+ part\./g)).toEqual(['First part.', 'Second part.']);
});

test('a schema that strict mode will refuse gets a warning that names the key, and is still sent', async () => {
  user.model.script = () => say('{"a": 1}');
  const schema = { type: 'object', properties: { a: {}, b: {} }, required: ['a'], additionalProperties: false };
  const file = user.file('schema.json', JSON.stringify(schema));
  expect((await user.run('send', ...as('schema/1'), '--schema', file, 'Go')).stderr).toContain(
    '"b" is not in "required"',
  );
  expect((await user.json('wait', 'schema/1')).answer).toEqual({ a: 1 });
});

test('an MCP server that does not start is named', async () => {
  user.model.script = () => say('Done');
  appendFileSync(config, 'mcp_servers.broken = { command = "false" }\n');
  const { notes } = await user.json('ask', '--new', 'Go');
  expect(notes[0]).toEqual({ kind: 'warning', text: expect.stringContaining('MCP server broken did not start') });
});

test("a hook's reason for blocking is the turn's", async () => {
  const hook = 'type = "command"\ncommand = "echo No secrets please >&2; exit 2"\n';
  appendFileSync(config, `[[hooks.UserPromptSubmit]]\n[[hooks.UserPromptSubmit.hooks]]\n${hook}`);
  const codex = await startBareCodex(user.env);
  const [{ key, currentHash }] = (await codex.call('hooks/list', { cwds: [user.cwd] }).finally(codex.kill)).data[0]
    .hooks;
  appendFileSync(config, `[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`);
  const requests = user.model.requests.length;
  expect(await user.json('ask', '--new', 'Go')).toMatchObject({
    state: 'failed',
    detail: expect.stringContaining('No secrets please'),
    next: expect.stringContaining('hook'),
  });
  expect(user.model.requests).toHaveLength(requests);
});
