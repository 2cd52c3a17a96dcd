/** Programs that were written against the released `turnkeep/testing`, which had only the custom provider. */
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { httpError, run, say, TestHost, writeCodexHome } from '../../testkit';
import { runsOf } from '../support/rig';

let host: TestHost;
beforeAll(async () => (host = await TestHost.start({ config: { timings: { retry: '50ms' } } })));
afterAll(() => host.close());

async function ask(name: string) {
  return (await host.turnkeep.conversation(name).send('Go', { workspace: host.workspace(name) })).result();
}

test('by default the model is gpt-5.5 over plain HTTP, and calls its tools directly', async () => {
  host.model.script = ({ step }) => (step === 0 ? run('echo ran > done') : say('Done'));
  expect((await ask('direct')).answer).toBe('Done');
  expect(readFileSync(join(host.workspace('direct'), 'done'), 'utf8')).toBe('ran\n');
  expect(host.model.requests).toMatchObject([0, 1].map((step) => ({ step, model: 'gpt-5.5', codeMode: false })));
  expect(host.model.requests[0].body).not.toHaveProperty('type');
  expect(dirname(host.dir)).toBe(tmpdir());
});

test('by default Codex does not retry, so one error is one failed run', async () => {
  const moves = [httpError(500), say('Done')];
  host.model.script = () => moves.shift();
  expect(runsOf(await ask('failing'))).toEqual([expect.stringMatching(/^first:(?!completed)/), 'continue:completed']);
});

test('a Codex home can be written from a URL alone, and sets no proxy', () => {
  const dir = join(host.dir, 'other');
  const { url } = host.model;
  expect(writeCodexHome(dir, { url })).toEqual({
    CODEX_HOME: dir,
    CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/oauth/token`,
  });
  expect(readFileSync(join(dir, 'config.toml'), 'utf8')).toContain(`base_url = "${url}/v1"`);
});
