import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Check } from '../../../contract/checkup';
import { say, type TestHost, usageLimit } from '../../../testkit';
import { doctor, turnkeep } from '../../support/command';
import { configureCodex, prepareHost } from '../../support/host';

let host: TestHost;
beforeAll(async () => (host = await prepareHost()));
afterAll(() => host.close());

async function live(): Promise<Check & { code: unknown }> {
  const { code, stdout } = await turnkeep(host, ['doctor', '--live', '--json']);
  return { code, ...JSON.parse(stdout).checks.at(-1) };
}

test('doctor fails where a thread would not open, and then tries no live turn', async () => {
  configureCodex(host, 'mcp_servers.needed = { command = "/no/such/program", required = true }');
  expect(await doctor(host)).toMatchObject({
    code: 1,
    sandbox: { state: 'ok' },
    'agent default': { state: 'failure', detail: expect.stringContaining('needed') },
  });
  expect(await live()).toMatchObject({ code: 1, name: 'live', fix: 'Mend agent default first.' });
  expect(existsSync(join(host.home, 'host.json'))).toBe(false);
});

test("doctor leaves no thread, and says when an agent has less network than Codex's config", async () => {
  configureCodex(host, 'sandbox_workspace_write.network_access = true');
  expect(await doctor(host)).toMatchObject({
    code: 0,
    'agent default': { detail: expect.stringContaining('network: true') },
  });
  expect(existsSync(join(host.codexHome, 'sessions'))).toBe(false);
  expect(host.model.requests).toEqual([]);
});

test('doctor --live runs one read-only turn', async () => {
  configureCodex(host);
  host.model.script = () => say('OK');
  expect(await live()).toMatchObject({ code: 0, name: 'live', state: 'ok' });
  expect(host.model.requests).toHaveLength(1);
  expect(host.model.requests[0].developerTexts.join()).toContain('`sandbox_mode` is `read-only`');
});

test('doctor --live does not sit through a wait, and leaves no turn open', async () => {
  host.model.quota = { allowed: false };
  host.model.script = () => usageLimit();
  expect(await live()).toMatchObject({ code: 1, state: 'failure', detail: expect.stringContaining('waiting: quota') });
  expect((await turnkeep(host, ['ls', '--state', 'open', '--json'])).stdout.trim()).toBe('[]');
});
