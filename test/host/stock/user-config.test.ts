import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codexProgram } from '../../../activities/codex/server/program';
import { type ModelRequest, run, say } from '../../../testkit';
import { configureCodex } from '../../support/host';
import { reaches, Rig, type Story } from '../../support/rig';

let rig: Rig;
let outside: string;
beforeAll(async () => {
  const tuned = { instructions: 'From the agent.', env: { OURS: 'agent' }, model: 'gpt-5.5' };
  rig = await Rig.start({ config: { agents: { tuned } } });
  outside = rig.host.workspace('outside');
  for (const folder of ['extra', 'other']) mkdirSync(join(outside, folder));
  writeFileSync(join(outside, 'private'), 'hush');
});
afterAll(() => rig.close());

/** Prints the name of each thing that the sandbox lets it do. */
function probe(): string {
  const tries = {
    workspace: 'touch file',
    git: 'touch .git/config',
    tmp: 'rm "$(mktemp -p /tmp)"',
    extra: `touch ${outside}/extra/file`,
    other: `touch ${outside}/other/file`,
    private: `grep hush ${outside}/private`,
    dotenv: 'grep hush local.env',
  };
  return Object.entries(tries)
    .map(([name, command]) => `(${command}) >/dev/null 2>&1 && echo CAN_${name.toUpperCase()};`)
    .join(' ')
    .concat(' true');
}

function probing(): Story {
  const story = rig.story(({ step }) => (step === 0 ? run(probe()) : say('Done')));
  execFileSync('git', ['init', '-q', story.workspace]);
  writeFileSync(join(story.workspace, 'local.env'), 'hush');
  return story;
}

function abilities({ requests }: Story): string {
  const found =
    requests
      .at(-1)
      ?.toolOutputs.at(-1)
      ?.match(/(?<=CAN_)[A-Z]+/g) ?? [];
  return found.join(' ').toLowerCase();
}

async function codexExec({ workspace }: Story): Promise<void> {
  const running = promisify(execFile)(codexProgram(null), ['exec', 'Go'], { env: rig.host.env, cwd: workspace });
  running.child.stdin?.end();
  await running;
}

const configFile = (): string => join(rig.host.codexHome, 'config.toml');

test.each([
  {
    what: '[sandbox_workspace_write]',
    toml: `sandbox_mode = "workspace-write"
      sandbox_workspace_write = { writable_roots = ["OUTSIDE/extra"], exclude_slash_tmp = true, exclude_tmpdir_env_var = true }`,
    writing: 'workspace extra private dotenv',
    reading: 'private dotenv',
  },
  {
    what: 'a profile with a parent, denied files and a writable folder',
    toml: `default_permissions = "mine"
      permissions.base = { extends = ":workspace", filesystem = { "OUTSIDE/private" = "deny" } }
      permissions.mine = { extends = "base", filesystem = { "OUTSIDE/extra" = "write", ":workspace_roots" = { "*.env" = "deny" } } }`,
    writing: 'workspace tmp extra',
    reading: '',
  },
  {
    what: 'a profile with further workspace roots',
    toml: `default_permissions = "mine"
      [permissions.mine]
      workspace_roots = { "OUTSIDE/other" = true }
      filesystem = { ":root" = "read", "OUTSIDE/private" = "deny", ":workspace_roots" = { "." = "write" } }`,
    writing: 'workspace other dotenv',
    reading: 'dotenv',
  },
])(
  '$what holds as it does for codex exec, and a read-only turn only narrows it',
  async ({ toml, writing, reading }) => {
    configureCodex(rig.host, toml.replaceAll('OUTSIDE', outside));
    const before = readFileSync(configFile(), 'utf8');
    const story = probing();
    await (await story.send('Go')).result();
    expect(abilities(story)).toBe(writing);
    await (await story.send('Look', { readOnly: true })).result();
    expect(story.requests).toHaveLength(4);
    expect(abilities(story)).toBe(reading);
    expect(readFileSync(configFile(), 'utf8')).toBe(before);

    await codexExec(story);
    expect(story.requests).toHaveLength(6);
    expect(abilities(story)).toBe(writing);
  },
);

test("the agent's sandbox goes on top of a read-only profile, whose denied file stays denied", async () => {
  const profile = `{ extends = ":read-only", filesystem = { "${outside}/private" = "deny" } }`;
  configureCodex(rig.host, `default_permissions = "mine"\npermissions.mine = ${profile}`);
  const story = probing();
  await (await story.send()).result();
  expect(abilities(story)).toBe('workspace dotenv');
});

test("the user's instructions, variables and model reach a turn as they reach codex exec, under the agent's", async () => {
  configureCodex(
    rig.host,
    `model = "gpt-6.2-sol"
    developer_instructions = "From the user."
    shell_environment_policy.set = { THEIRS = "user", OURS = "user" }`,
  );
  const seen = (request?: ModelRequest): unknown[] => [
    request?.model,
    ...(request?.developerTexts.join().match(/From the \w+/g) ?? []),
    /is:(\w+,\w+)/.exec(request?.toolOutputs[0] ?? '')?.[1],
  ];
  const [bare, plain, tuned] = [0, 1, 2].map(() => rig.story(run('echo is:$THEIRS,$OURS'), say('Done')));
  execFileSync('git', ['init', '-q', bare.workspace]);
  await codexExec(bare);
  await (await plain.send()).result();
  await (await tuned.send('Go', { agent: 'tuned' })).result();
  expect(seen(bare.requests[1])).toEqual(['gpt-6.2-sol', 'From the user', 'user,user']);
  expect(seen(plain.requests[1])).toEqual(seen(bare.requests[1]));
  expect(seen(tuned.requests[1])).toEqual(['gpt-5.5', 'From the user', 'From the agent', 'user,agent']);
});

test('an edit of config.toml or AGENTS.md reaches the next turn of a conversation', async () => {
  configureCodex(rig.host);
  const story = rig.story(({ step, lastText }) =>
    step === 0 && lastText === 'Run' ? run('echo is:$NEW') : say('Done'),
  );
  const next = async (text = 'Go'): Promise<ModelRequest> => {
    await (await story.send(text)).result();
    return story.requests[story.requests.length - 1];
  };
  expect((await next()).model).toBe('gpt-6.3-astra');
  writeFileSync(join(story.workspace, 'AGENTS.md'), 'Use tabs.');
  expect((await next()).rawBody).toContain('Use tabs.');
  writeFileSync(join(rig.host.codexHome, 'AGENTS.md'), 'Be brief.');
  expect((await next()).rawBody).toContain('Be brief.');
  expect(story.requests.at(-1)?.rawBody).not.toContain('earlier guidance');
  configureCodex(rig.host, 'shell_environment_policy.set.NEW = "set"');
  expect((await next('Run')).toolOutputs[0]).toContain('is:set');
  configureCodex(rig.host, 'model = "gpt-6.2-sol"\ndeveloper_instructions = "Speak French."');
  expect(await next()).toMatchObject({ model: 'gpt-6.2-sol', rawBody: expect.stringContaining('Speak French.') });
  configureCodex(rig.host);
  const turn = await story.send();
  await turn.result();
  expect(story.requests.at(-1)?.model).toBe('gpt-6.3-astra');
  expect((await turn.journal()).find(({ type }) => type === 'run_sending')?.data.model).toBe('gpt-6.3-astra');
});

test('a program that a repository names starts only once the user has trusted the repository', async () => {
  // With this default, opening a thread in the usual way is what makes Codex trust a folder.
  configureCodex(rig.host, 'sandbox_mode = "workspace-write"');
  const before = readFileSync(configFile(), 'utf8');
  const story = probing();
  const started = join(outside, 'started');
  const args = ['-c', `touch ${started}; exec "$0" "$@"`, process.execPath, join(__dirname, 'mcp-server.js')];
  mkdirSync(join(story.workspace, '.codex'));
  const server = `mcp_servers.theirs = { command = "sh", args = ${JSON.stringify(args)}, required = true }`;
  writeFileSync(join(story.workspace, '.codex/config.toml'), server);
  await (await story.send()).result();
  await rig.host.kill('codex');
  await (await story.send()).result();
  expect(abilities(story)).toContain('workspace');
  expect(readFileSync(configFile(), 'utf8')).toBe(before);
  expect(existsSync(started)).toBe(false);

  configureCodex(rig.host, `projects."${story.workspace}".trust_level = "trusted"`);
  await (await story.send()).result();
  expect(existsSync(started)).toBe(true);
});

test('a config.toml that does not parse holds a turn and says why, until it is mended', async () => {
  writeFileSync(configFile(), 'model = = "half-edited"');
  const turn = await rig.story(say('Done')).send();
  expect((await reaches(turn, 'held', 'host_error')).detail).toContain('config.toml:1');
  configureCodex(rig.host);
  expect(await turn.result()).toMatchObject({ state: 'completed', answer: 'Done' });
});
