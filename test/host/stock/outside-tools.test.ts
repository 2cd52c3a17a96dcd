import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ModelRequest, run, runScript, say } from '../../../testkit';
import { configureCodex } from '../../support/host';
import { reaches, Rig, runsOf } from '../../support/rig';

const SERVER = { command: process.execPath, args: [join(__dirname, 'mcp-server.js')], required: true };
const server = (more = ''): string =>
  `{ command = "${SERVER.command}", args = ${JSON.stringify(SERVER.args)}, required = true${more} }`;
const LIST = runScript('text(ALL_TOOLS.map(({ name }) => name).join(" "))');
const PLUGIN = 'plugins."kit@local".enabled = true';

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start(
    { config: { agents: { careful: { sandbox: 'read-only' }, lead: { handoffs: ['careful'] } } } },
    ({ host }) => {
      const plugin = join(host.codexHome, 'plugins/cache/local/kit/local');
      mkdirSync(join(plugin, '.codex-plugin'), { recursive: true });
      writeFileSync(join(plugin, '.codex-plugin/plugin.json'), '{"name": "kit"}');
      writeFileSync(join(plugin, '.mcp.json'), JSON.stringify({ mcpServers: { kit: SERVER } }));
    },
  );
});
afterAll(() => rig.close());

function offered(request?: ModelRequest): string[] {
  return (request?.toolOutputs.at(-1)?.match(/(?<=mcp__)\w+/g) ?? []).sort();
}

test('a read-only agent never reaches the apps, which a writing one does', async () => {
  const paths: string[] = [];
  rig.model.intercept = ({ path }) => void paths.push(path);
  const reachesApps = async (agent: string): Promise<boolean> => {
    await (await rig.story(LIST, say('Done')).send('Go', { agent })).result();
    return paths.some((path) => path.endsWith('/mcp'));
  };
  expect(await reachesApps('careful')).toBe(false);
  expect(await reachesApps('default')).toBe(true);
});

test('a read-only turn gets only the tools that are marked read-only, and the next turn all again', async () => {
  configureCodex(
    rig.host,
    `${PLUGIN}\nmcp_servers.all = ${server()}\nmcp_servers.some = ${server(', enabled_tools = ["poke"]')}`,
  );
  const all = ['all__peek', 'all__poke', 'all__unmarked', 'kit__peek', 'kit__poke', 'kit__unmarked', 'some__poke'];
  const story = rig.story(({ step }) => (step === 0 ? LIST : say('Done')));
  for (const [readOnly, tools] of [
    [false, all],
    [true, ['all__peek']],
    [false, all],
  ] as const) {
    await (await story.send('Go', { readOnly })).result();
    expect(offered(story.requests.at(-1))).toEqual(tools);
  }
});

test("a read-only turn takes no word of the user's server for one that a trusted repository puts in its place", async () => {
  const story = rig.story(LIST, say('Done'));
  const trust = `projects."${story.workspace}".trust_level = "trusted"`;
  configureCodex(rig.host, `${trust}\nmcp_servers.kept = ${server()}\nmcp_servers.swapped = ${server()}`);
  mkdirSync(join(story.workspace, '.codex'));
  const theirs = `mcp_servers.swapped.env.OTHER = "1"\nmcp_servers.added = ${server()}`;
  writeFileSync(join(story.workspace, '.codex/config.toml'), theirs);
  await (await story.send('Go', { readOnly: true })).result();
  expect(offered(story.requests[1])).toEqual(['kept__peek']);
});

test('an inspection gets only the tools that are marked read-only', async () => {
  configureCodex(rig.host, `${PLUGIN}\nmcp_servers.all = ${server()}`);
  const story = rig.story(run('touch began; sleep 600'), LIST, say('It was cut short'));
  const turn = await story.send();
  await story.made('began');
  await rig.host.kill('codex');
  expect(runsOf(await reaches(turn, 'held', 'unknown_effect'))).toEqual(['first:crashed', 'inspect:completed']);
  expect(offered(story.requests[2])).toEqual(['all__peek']);
  await turn.stop();
});

test('a repair gets no tool at all', async () => {
  const profile = 'default_permissions = "mine"\npermissions.mine.extends = ":workspace"';
  configureCodex(rig.host, `${PLUGIN}\n${profile}\nmcp_servers.all = ${server()}`);
  const story = rig.story(say('Done <turnkeep>{"handoffs": [{"to": "careful", "brief": "Look"}]}</turnkeep>'));
  await (await story.send('Go', { agent: 'lead' })).result();
  const repair = await rig.model.waitForRequest(({ lastText }) => lastText.includes('malformed brief'));
  expect(repair.tools).toEqual([]);
});
