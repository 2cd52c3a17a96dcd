import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TestHost } from '../../../testkit';
import { CHAT_TYPES, startChatServer } from '../../chat/servers';
import { doctor, turnkeep } from '../../support/command';

let host: TestHost;
beforeAll(async () => (host = await TestHost.prepare({ codex: { login: 'required-but-missing' } })));
afterAll(() => host.close());

const failure = (detail: string, fix: string) => ({
  state: 'failure',
  detail: expect.stringContaining(detail),
  fix: expect.stringContaining(fix),
});

test('doctor names each fault with its fix, and starts no host and calls no model', async () => {
  const servers = await Promise.all(CHAT_TYPES.map(startChatServer));
  const secrets = Object.assign({}, ...servers.map((server) => server.secrets));
  host.configure({
    notify: ['no-such-program'],
    agents: {
      typo: { model: 'gpt-55' },
      homeless: { workspace: '/no/such/folder' },
      misplaced: { workspace: join(__filename, 'inside') },
    },
    sources: {
      ...Object.fromEntries(servers.map((server) => [server.type, server.source()])),
      bare: { type: 'telegram', tokenEnv: 'UNSET_TOKEN', url: servers[2].url },
    },
  });
  try {
    const found = await doctor(host, secrets);
    expect(found).toMatchObject({
      code: 1,
      git: { state: 'ok' },
      codex: { state: 'ok' },
      sandbox: { state: 'ok' },
      login: failure('not logged in', 'codex login'),
      notify: { state: 'warning' },
      'agent typo': { state: 'warning', fix: expect.stringContaining('gpt-5.5') },
      'agent homeless': failure('/no/such/folder', 'workspace'),
      'agent misplaced': failure('is not a folder', 'workspace'),
      'source bare': failure('UNSET_TOKEN', 'secrets.env'),
      ...Object.fromEntries(CHAT_TYPES.map((type) => [`source ${type}`, { state: 'ok' }])),
    });

    for (const server of servers) server.revoke();
    const revoked = await doctor(host, secrets);
    for (const type of CHAT_TYPES) expect(revoked[`source ${type}`]).toMatchObject({ state: 'failure' });
    for (const secret of Object.values<string>(secrets)) expect(revoked.stdout).not.toContain(secret);
  } finally {
    await Promise.all(servers.map((server) => server.down()));
  }
  expect(readdirSync(host.home)).toEqual(['turnkeep.yaml']);
  expect(host.model.requests).toEqual([]);
});

test('doctor reports a misspelt key, a broken journal and an old git together', async () => {
  host.configure({ maxRuningTurns: 2 });
  writeFileSync(join(host.home, 'journal.db'), 'This is no database, whatever its name says.');
  const bin = host.workspace('bin');
  writeFileSync(join(bin, 'git'), '#!/bin/sh\necho git version 2.9.5\n', { mode: 0o755 });
  const { code, stdout } = await turnkeep(host, ['doctor'], { PATH: `${bin}:${host.env.PATH}` });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^warning +git .*2\.9\.5 is too old/m);
  expect(stdout).toMatch(/^failure +journal .*cannot be read.*\n.*backup/m);
  expect(stdout).toMatch(/^failure +config .*line 1: maxRuningTurns .*Did you mean maxRunningTurns/m);
  expect(existsSync(join(host.home, 'host.json'))).toBe(false);
});
