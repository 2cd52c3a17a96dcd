import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { run, say } from '../../../testkit';
import { CLI, doctor } from '../../support/command';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { writeConfinedCodex } from './confined-codex';

const limit = (count: number): string =>
  `for kind in user mnt; do echo ${count} > /proc/sys/user/max_\${kind}_namespaces; done`;

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start({}, ({ host }) => {
    const codex = writeConfinedCodex(join(host.dir, 'confined-codex'), limit(0));
    host.configure({ timings: QUICK, programs: { codex }, agents: { open: { sandbox: 'danger-full-access' } } });
  });
});
afterAll(() => rig.close());

/** Changes the limit for the running Codex alone, as a sysctl would for the machine. */
async function allowNamespaces(count: number): Promise<void> {
  const { pid } = (await rig.turnkeep.status()).codex;
  execFileSync('nsenter', ['--target', String(pid), '--user', '--preserve-credentials', 'sh', '-c', limit(count)]);
}

test('an agent with full access needs no sandbox', async () => {
  const story = rig.story(run('echo ran > effects'), say('Done'));
  expect(await (await story.send('Go', { agent: 'open' })).wait()).toMatchObject({ state: 'completed' });
  expect(story.lines('effects')).toEqual(['ran']);
});

test('doctor names the fault and its cure', async () => {
  expect(await doctor(rig.host)).toMatchObject({
    code: 1,
    codex: { state: 'ok' },
    sandbox: { state: 'failure', detail: expect.stringContaining('namespace'), fix: expect.stringContaining('sysctl') },
    'agent open': { state: 'ok' },
  });
});

test.each(['from the start', 'while Codex runs'])(
  'a sandbox that is broken %s holds a turn with nothing sent, until it is mended',
  async () => {
    await allowNamespaces(0);
    const story = rig.story(run('echo ran >> effects'), say('Done'));
    const turn = await story.send();
    expect(await reaches(turn, 'held', 'sandbox')).toMatchObject({
      detail: expect.stringContaining('namespace'),
      next: expect.stringContaining('Ubuntu 24.04'),
      runs: [],
    });
    await allowNamespaces(1000);
    expect(runsOf(await turn.result())).toEqual(['first:completed']);
    expect(story.lines('effects')).toEqual(['ran']);
  },
);

test('on a machine that allows no namespace, doctor says why there is no mount', async () => {
  const confined = ['--user', '--map-root-user', 'sh', '-c', `${limit(0)}; "$0" "$@"; true`];
  const env = { ...rig.host.env, TURNKEEP_HOME: join(rig.host.dir, 'new-home') };
  const { stdout } = await promisify(execFile)('unshare', [...confined, process.execPath, CLI, 'doctor'], { env });
  expect(stdout).toMatch(/^ok +home +hidden by deny entries.*bwrap: /m);
  expect(stdout).toMatch(/^failure +sandbox /m);
});
