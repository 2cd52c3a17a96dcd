import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Turnkeep } from '../../../client/turnkeep';
import { SEARCH_ATTRIBUTES } from '../../../contract/temporal';
import { run, say, type TestHost } from '../../../testkit';
import { API_KEY, NAMESPACE, startCluster } from './cluster';
import { doctor, turnkeep } from '../../support/command';
import { prepareHost } from '../../support/host';

let cluster: Awaited<ReturnType<typeof startCluster>>;
/** North is set up by variables and has the API key. South is set up by its file and has the client certificate. */
let north: TestHost;
let south: TestHost;

beforeAll(async () => {
  cluster = await startCluster();
  north = await prepareHost({
    config: { host: 'north' },
    script: ({ lastText, step }) => (lastText === 'env' && step === 0 ? run('env') : say(`north: ${lastText}`)),
    env: {
      TEMPORAL_ADDRESS: cluster.address,
      TEMPORAL_NAMESPACE: NAMESPACE,
      TEMPORAL_API_KEY: API_KEY,
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: cluster.file('ca.pem'),
    },
  });
  south = await prepareHost({ config: { host: 'south' }, script: ({ lastText }) => say(`south: ${lastText}`) });
  const env = {
    address: cluster.address,
    namespace: NAMESPACE,
    'tls-server-name': 'temporal.test',
    'tls-ca-path': cluster.file('ca.pem'),
    'tls-cert-path': cluster.file('client.pem'),
    'tls-key-path': cluster.file('client.key'),
  };
  writeFileSync(join(south.home, 'temporal.yaml'), stringify({ env: { default: env } }));
  await Promise.all([north.up(), south.up()]);
});
afterAll(async () => {
  await Promise.all([north?.close(), south?.close()]);
  await cluster?.close();
});

const start = (host: string, id: string) =>
  cluster.client.workflow.start('turn', {
    taskQueue: `turnkeep/${host}`,
    workflowId: `turnkeep/${host}/shared/${id}`,
    args: [{ text: id }],
  });

test('two hosts keep to their own work, and one that was away runs its turns in order', async () => {
  await south.kill('host');
  // Neither the order of the ids nor its reverse.
  const ids = ['c', 'a', 'e', 'b', 'd'];
  const waiting = [];
  for (const id of ids) waiting.push(await start('south', id));
  expect(await (await start('north', 'c')).result()).toMatchObject({ turn: 'shared/c', answer: 'north: c' });
  expect(south.model.requests).toEqual([]);

  await south.up();
  const results = await Promise.all(waiting.map((handle) => handle.result()));
  expect(results.map(({ answer }) => answer)).toEqual(ids.map((id) => `south: ${id}`));
  expect(south.model.requests.map(({ lastText }) => lastText)).toEqual(ids);
  expect(south.model.requests.at(-1)!.texts).toEqual(ids);
  expect(north.model.requests.map(({ lastText }) => lastText)).toEqual(['c']);
  for (const host of [north, south]) expect(existsSync(join(host.home, 'temporal.db'))).toBe(false);
});

test('a schedule belongs to its host', async () => {
  await north.turnkeep.schedules.add('leap', { cron: '0 0 29 2 *', text: 'Leap' });
  expect(await south.turnkeep.schedules.list()).toEqual([]);
  await expect(south.turnkeep.schedules.remove('leap')).rejects.toThrow('no schedule leap');
  expect(await north.turnkeep.schedules.list()).toMatchObject([{ name: 'leap' }]);
});

test('a remote SDK needs only the url and the token, and the API key reaches no command, log or journal', async () => {
  const { host, temporal } = await north.turnkeep.status();
  expect(temporal).toMatchObject({ pid: null, address: cluster.address, namespace: NAMESPACE });
  await expect(Turnkeep.connect({ url: host.url!, token: 'wrong' })).rejects.toThrow(/token/);
  const remote = await Turnkeep.connect({ url: host.url!, token: readFileSync(join(north.home, 'token'), 'utf8') });
  const view = await (await remote.conversation('remote').send('env')).result();

  // The caller's own folder means nothing on the host.
  expect(view).toMatchObject({ answer: 'north: env', workspace: join(north.home, 'workspaces', 'remote') });
  const [environment] = north.model.requests.at(-1)!.toolOutputs;
  expect(environment).toContain('PATH=');
  expect(environment).not.toContain(API_KEY);
  const files = readdirSync(north.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(API_KEY))).toEqual([]);
});

test('doctor says which search attributes to ask for, and that a wrong key is refused', async () => {
  const [right, wrong] = await Promise.all([doctor(north), doctor(north, { TEMPORAL_API_KEY: 'wrong-key' })]);
  expect(right).toMatchObject({ code: 0, temporal: { state: 'ok' }, 'search attributes': { state: 'warning' } });
  for (const word of [...Object.values(SEARCH_ATTRIBUTES), 'Keyword', NAMESPACE]) {
    expect(right['search attributes'].fix).toContain(word);
  }
  expect(wrong).toMatchObject({
    code: 1,
    temporal: { state: 'failure', detail: expect.stringContaining('unauthorized') },
  });
  expect(wrong.stdout).not.toContain('wrong-key');
});

test.each([
  ['a wrong key', { TEMPORAL_API_KEY: 'wrong-key' }, /used: Request unauthorized\. Nothing is lost/],
  ['a certificate for another name', { TEMPORAL_TLS_SERVER_NAME: 'other.test' }, /certificate/i],
])('a host does not start with %s, and says so', async (_, env, words) => {
  const { code, stderr } = await turnkeep(north, ['up', '--detach'], {
    TURNKEEP_HOME: join(north.dir, 'another'),
    ...env,
  });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(words) });
  expect(stderr).toContain(cluster.address);
  expect(stderr).not.toContain('wrong-key');
});
