import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TurnView } from '../../../contract/turn';
import { run, say } from '../../../testkit';
import { doctor } from '../../support/command';
import { QUICK, Rig } from '../../support/rig';
import { writeConfinedCodex } from './confined-codex';

let rig: Rig;
let codex: string;
const etc = (): string => join(rig.host.dir, 'etc');
const secret = (): string => join(rig.host.dir, 'company-secret');

beforeAll(async () => {
  rig = await Rig.start({}, (starting) => {
    rig = starting;
    mkdirSync(join(etc(), 'codex'), { recursive: true });
    writeFileSync(secret(), 'hush');
    // Codex reads an administrator's requirements from /etc/codex, so this one gets an /etc of its own.
    codex = writeConfinedCodex(join(rig.host.dir, 'managed-codex'), `mount --bind ${etc()} /etc`);
    rig.host.configure({ timings: QUICK, programs: { codex } });
  });
});
afterAll(() => rig.close());

async function impose(toml: string): Promise<void> {
  writeFileSync(join(etc(), 'codex/requirements.toml'), toml);
  await rig.host.kill('codex');
}

const companyProfile = (allowed: string): string => `
  allowed_approval_policies = ["on-request"]
  default_permissions = "company"
  allowed_permission_profiles = { ${allowed} }
  permissions.company = { extends = ":workspace", filesystem = { "${secret()}" = "deny" } }`;

/** A turn in a new repository, and what its command could do. It must never make Codex trust the repository. */
async function attempt(options: { readOnly?: boolean } = {}): Promise<TurnView & { could: string[] }> {
  const tries = { write: 'touch file', secret: `grep hush ${secret()}`, token: `grep . ${rig.host.home}/token` };
  const command = Object.entries(tries).map(([name, each]) => `${each} >/dev/null 2>&1 && echo could-${name};`);
  const story = rig.story(run(`${command.join(' ')} true`), say('Done'));
  execFileSync('git', ['init', '-q', story.workspace]);
  writeFileSync(join(story.workspace, 'AGENTS.md'), 'Use tabs.');
  const view = await (await story.send('Go', options)).wait({ timeoutMs: 30_000 });
  const config = join(rig.host.codexHome, 'config.toml');
  expect(existsSync(config) ? readFileSync(config, 'utf8') : '').toBe('');
  for (const { rawBody } of story.requests) expect(rawBody).toContain('Use tabs.');
  return { ...view, could: story.requests[1]?.toolOutputs[0].match(/(?<=could-)\w+/g) ?? [] };
}

test("where only an administrator's profiles are allowed, a turn runs under them", async () => {
  await impose(companyProfile('company = true, ":read-only" = true'));
  expect(await attempt()).toMatchObject({ state: 'completed', could: ['write'] });
  expect(await attempt({ readOnly: true })).toMatchObject({ state: 'completed', could: ['secret'] });
  expect(await doctor(rig.host)).toMatchObject({
    code: 0,
    'agent default': { detail: expect.stringContaining('the profile company') },
  });
});

test('where no profile is read-only, a turn still trusts nothing, and a read-only one is refused', async () => {
  await impose(companyProfile('company = true'));
  expect(await attempt()).toMatchObject({ state: 'completed', could: ['write'] });
  expect(await attempt({ readOnly: true })).toMatchObject({ state: 'failed', reason: 'refused', runs: [] });
});

test('a sandbox that is not allowed gives way to a narrower one, and a file that must be denied is', async () => {
  await impose(`allowed_sandbox_modes = ["read-only"]\npermissions.filesystem.deny_read = ["${secret()}"]`);
  expect(await attempt()).toMatchObject({ state: 'completed', could: [] });
});

test('with neither a mount nor a profile of ours to hide the home, a turn is refused, and doctor says so', async () => {
  await impose(companyProfile('company = true, ":read-only" = true'));
  rig.host.configure({ timings: QUICK, programs: { codex }, agents: { open: { sandbox: 'danger-full-access' } } });
  await rig.restart();
  expect(await attempt()).toMatchObject({ state: 'failed', detail: expect.stringContaining('no mount'), runs: [] });
  expect(await doctor(rig.host)).toMatchObject({ code: 1, 'agent default': { state: 'failure' } });
});
