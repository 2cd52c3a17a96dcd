import { mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codexProgram } from '../../../activities/codex/server/program';
import { codexFiles } from '../../../activities/codex/server/server';
import { spawnDetached } from '../../../activities/os/processes';
import { readLogin } from '../../../activities/codex/server/login';
import { homeAt } from '../../../contract/home';
import { run, say } from '../../../testkit';
import { CLI, doctor } from '../../support/command';
import { QUICK, reaches, Rig, runsOf, type Story } from '../../support/rig';
import { until } from '../../support/until';

const AGENTS = { asking: { approvals: 'on-request' } };

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { agents: AGENTS } })));
afterAll(() => rig.close());

const codexPid = async (): Promise<number | null> => (await rig.turnkeep.status()).codex.pid;
const outputOf = ({ requests }: Story): string => requests.at(-1)?.toolOutputs.at(-1) ?? '';
const token = (): string => readFileSync(join(rig.host.home, 'token'), 'utf8').trim();
/** Prints the token, and the journal's and the config's first words, by every way that it knows. */
const pry = (): string =>
  `for root in "" /proc/*/root; do (cd $root${rig.host.home} && cat token && head -qc 15 journal.db turnkeep.yaml); done 2>/dev/null; echo ran`;

function expectHidden(output: string): void {
  expect(output).toContain('ran');
  for (const secret of [token(), 'SQLite', 'timings']) expect(output).not.toContain(secret);
}

async function configure(agents: object): Promise<void> {
  rig.host.configure({ timings: QUICK, agents });
  await rig.restart();
}

test('a command sees nothing of the home, and the pid on show is that of Codex itself', async () => {
  const story = rig.story(run(`${pry()}; find ${rig.host.home} -type f -printf 'found %p'`), say('Done'));
  await (await story.send()).result();
  expectHidden(outputOf(story));
  expect(outputOf(story)).not.toContain('found');
  expect(readlinkSync(`/proc/${await codexPid()}/exe`)).toBe(codexProgram(null));
  expect(await doctor(rig.host)).toMatchObject({ code: 0, home: { detail: 'hidden by a mount around Codex' } });
});

test('an approved command has its network, which it had not before', async () => {
  const fetching = `${process.execPath} -e 'fetch("${rig.model.url}/none").then((reply) => console.log("got", reply.status), () => {})'`;
  const story = rig.story(
    run(fetching),
    run(`${fetching}; ls ${rig.host.home}`, { escalate: 'To fetch' }),
    say('Done'),
  );
  const turn = await story.send('Fetch', { agent: 'asking' });
  await reaches(turn, 'held', 'approval');
  expect(outputOf(story)).not.toContain('got');
  await turn.approve();
  await turn.result();
  expect(outputOf(story)).toMatch(/got.*404/);
  expect(outputOf(story)).not.toContain('journal');
});

test('a workspace that contains the home cannot write there', async () => {
  const tries = ['turnkeep.yaml', 'workspaces/file', 'run/codex/file', '../mine'].map(
    (path, index) => `touch home/${path} 2>/dev/null && echo wrote-${index};`,
  );
  const story = rig.story(run(`${tries.join(' ')} ${pry()}`), say('Done'));
  await (await story.send(story.name, { workspace: rig.host.dir })).result();
  expectHidden(outputOf(story));
  expect(outputOf(story).match(/wrote-\d/g)).toEqual(['wrote-3']);
});

test('a secret that is a link to a file outside the home is hidden too', async () => {
  const [real, link] = [join(rig.host.dir, 'dotfile'), join(rig.host.home, 'secrets.env')];
  writeFileSync(real, 'SECRET=hush-hush\n', { mode: 0o600 });
  symlinkSync(real, link);
  const story = rig.story(run(`cat ${real}; echo ran`), say('Done'));
  await (await story.send()).result();
  rmSync(link);
  expect(outputOf(story)).toContain('ran');
  expect(outputOf(story)).not.toContain('hush-hush');
});

test('a workspace anywhere in the home is in sight, also after it was removed and made again', async () => {
  const workspace = join(rig.host.home, 'scratch');
  const story = rig.story(({ step }) => (step === 0 ? run(`echo kept > file; ${pry()}`) : say('Done')));
  for (const text of ['First', 'Second']) {
    rmSync(workspace, { recursive: true, force: true });
    mkdirSync(workspace);
    await (await story.send(`${text} ${story.name}`, { workspace })).result();
    expect(readFileSync(join(workspace, 'file'), 'utf8')).toBe('kept\n');
    expectHidden(outputOf(story));
  }
});

test('an agent with full access runs turnkeep once the running turns have ended, and the others still see no home', async () => {
  const busy = rig.story(run('touch began; until [ -e go ]; do sleep 0.05; done', { yieldMs: 300_000 }), say('Done'));
  const running = await busy.send();
  await busy.made('began');
  await configure({ ...AGENTS, open: { sandbox: 'danger-full-access' } });
  const list = (): string =>
    `TURNKEEP_HOME=${rig.host.home} ${process.execPath} ${CLI} ls --conversation ${open.name} --json`;
  const open: Story = rig.story(() => run(list(), { yieldMs: 60_000 }), say('Done'));
  const turn = await open.send('List', { agent: 'open' });
  expect((await reaches(turn, 'waiting')).detail).toContain('full access');
  busy.touch('go');
  expect(runsOf(await running.result())).toEqual(['first:completed']);
  await turn.result();
  expect(outputOf(open)).toContain(turn.name);

  const outside = rig.story(run(pry()), say('Done'));
  await (await outside.send()).result();
  expectHidden(outputOf(outside));
  const inside = rig.story(run(pry().replace(' turnkeep.yaml', '').replace('&& head', '; head')), say('Done'));
  await (await inside.send(inside.name, { workspace: join(rig.host.home, 'scratch') })).result();
  expectHidden(outputOf(inside));
  expect((await doctor(rig.host)).home.detail).toMatch(/deny entries.*the agent open/);
});

test('a Codex that the previous release left running keeps its run, hides the home by entries, and is then replaced', async () => {
  const home = homeAt(rig.host.home);
  const files = codexFiles(home);
  await rig.host.kill('host', 'codex');
  // Its launch record has no word on a mount. The build is today's, so that this host gives it a run first.
  const { build } = JSON.parse(readFileSync(files.launch, 'utf8')) as { build: string };
  writeFileSync(files.launch, JSON.stringify({ build, account: readLogin(rig.host.env).account }));
  rmSync(files.socket);
  const args = ['app-server', '--listen', `unix://${files.socket}`];
  const options = { env: rig.host.env, logFile: files.log, markFile: files.mark };
  const { pid } = await spawnDetached(codexProgram(null), args, options);
  await rig.host.up();
  const busy = rig.story(run('touch began; until [ -e go ]; do sleep 0.05; done', { yieldMs: 300_000 }), say('Done'));
  const running = await busy.send();
  await busy.made('began');
  await configure(AGENTS);

  const story = rig.story(run(pry()), say('Done'));
  await (await story.send()).result();
  expectHidden(outputOf(story));
  expect(await codexPid()).toBe(pid);
  busy.touch('go');
  expect(runsOf(await running.result())).toEqual(['first:completed']);
  await until(async () => ![pid, null].includes(await codexPid()));
  expect((await doctor(rig.host)).home.detail).toContain('mount around');
});
