import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { pino } from 'pino';
import { endProcess, markOf } from '../../activities/os/processes';
import { homeAt, packageFile } from '../../contract/home';
import { Config } from '../../worker/config';
import { endDetached } from '../../worker/home/detached-processes';
import { SEARCH_ATTRIBUTES } from '../../contract/temporal';
import { ensureSearchAttributes, findTemporal, openTemporal } from '../../worker/temporal/server';
import { listensOn } from '../../worker/temporal/server/ports';

const log = pino({ enabled: false });
const root = mkdtempSync(join(tmpdir(), 'turnkeep-temporal-'));
const opened = [];
let program;

beforeAll(async () => {
  program = await findTemporal(null, () => {});
}, 900_000);
afterEach(() => Promise.all(opened.splice(0).map(shutDown)));
afterAll(() => rmSync(root, { recursive: true, force: true }));

function newHome(name = 'home') {
  const home = homeAt(join(mkdtempSync(join(root, 'h')), name));
  mkdirSync(home.dir);
  return home;
}

async function open(home) {
  const config = Config.open(home, log);
  config.close();
  const service = await openTemporal({ home, settings: config.settings, config, log });
  opened.push({ ...service, home });
  return opened.at(-1);
}

async function shutDown({ release, home }) {
  await release();
  await endDetached(home);
}

async function withClient(service, use) {
  const connection = await Connection.connect({
    ...service.connectionOptions,
    channelArgs: { 'grpc.use_local_subchannel_pool': 1 },
  });
  try {
    return await use(new Client({ connection, namespace: service.namespace }));
  } finally {
    await connection.close();
  }
}

const startOne = (service, workflowId) =>
  withClient(service, (client) =>
    client.workflow.start('turn', { workflowId, taskQueue: 'q', searchAttributes: { TurnkeepState: ['queued'] } }),
  );
const statusOf = (service, workflowId) =>
  withClient(service, async (client) => (await client.workflow.getHandle(workflowId).describe()).status.name);
const portOf = (address) => Number(address.split(':').at(-1));

async function occupy(port) {
  const stranger = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  await once(stranger, 'listening');
  return stranger;
}

test('a first start in an oddly named folder is ready for a turn, keeps it long, and shows it in the UI', async () => {
  const home = newHome("o'dd #1 100%? é");
  const service = await open(home);
  await startOne(service, 'first');

  expect(existsSync(home.temporalDb)).toBe(true);
  const { config } = await withClient(service, (c) => c.workflowService.describeNamespace({ namespace: 'default' }));
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(90 * 86_400);
  // The UI opens before the server does, and finds it a moment later.
  let page;
  while (!(page = await fetch(`${service.ui}/api/v1/namespaces/default/workflows/first`)).ok) await sleep(50);
  expect(await page.json()).toMatchObject({ workflowExecutionInfo: { execution: { workflowId: 'first' } } });
  const envFile = join(home.run, 'temporal.yaml');
  expect(String(execFileSync(program, ['--env-file', envFile, 'workflow', 'describe', '-w', 'first']))).toContain(
    'first',
  );

  if (process.platform !== 'linux') return;
  const listening = (file) =>
    (existsSync(file) ? readFileSync(file, 'utf8') : '')
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter((fields) => fields[3] === '0A');
  const files = String(execFileSync('ls', ['-l', `/proc/${service.pid()}/fd`]));
  const addresses = [...listening('/proc/net/tcp'), ...listening('/proc/net/tcp6')]
    .filter((fields) => files.includes(`socket:[${fields[9]}]`))
    .map((fields) => fields[1].split(':')[0]);
  expect(new Set(addresses)).toEqual(new Set(['0100007F']));
});

test('the Temporal CLI reads the packaged file, and a home file with every section', () => {
  const home = newHome();
  writeFileSync(
    home.temporalConfig,
    'env: { default: { address: "127.0.0.1:9" } }\nembedded: { server: { port: 7000 } }\noutside: { server: { ui: x } }\n',
  );
  const addressIn = (file) => String(execFileSync(program, ['--env-file', file, 'env', 'get', '--env', 'default']));
  expect(addressIn(packageFile('temporal.yaml'))).toContain('127.0.0.1:7233');
  expect(addressIn(home.temporalConfig)).toContain('127.0.0.1:9');
});

test('the server is adopted by the next host, comes back when killed, and keeps its ports and workflows', async () => {
  const home = newHome();
  const first = await open(home);
  await startOne(first, 'kept');
  await first.release();

  const second = await open(home);
  const pid = second.pid();
  expect(pid).toBe(first.pid());
  const restarted = new Promise((resolve) => second.onRestart(() => resolve(null)));
  process.kill(pid, 'SIGKILL');
  await restarted;
  const next = second.pid();
  expect(next).not.toBe(pid);
  expect(await statusOf(first, 'kept')).toBe('RUNNING');

  await shutDown(second);
  expect(markOf(next)).toBeNull();
  const third = await open(home);
  expect([third.address, third.ui]).toEqual([first.address, first.ui]);
});

test('two homes that want the same port at once each get a server of their own', async () => {
  const [a, b] = [newHome(), newHome()];
  await shutDown(await open(a));
  mkdirSync(b.run);
  writeFileSync(join(b.run, 'temporal.yaml'), readFileSync(join(a.run, 'temporal.yaml')));

  const [one, other] = await Promise.all([open(a), open(b)]);
  expect(one.address).not.toBe(other.address);
  await startOne(one, 'mine');
  await expect(statusOf(other, 'mine')).rejects.toThrow(/not found/);
  expect(listensOn(one.pid(), portOf(one.address))).toBe(true);
  expect(listensOn(other.pid(), portOf(one.address))).toBe(false);
});

test('a fixed port that is in use is named', async () => {
  const home = newHome();
  const stranger = await occupy(0);
  const { port } = stranger.address();
  writeFileSync(home.temporalConfig, `embedded: { server: { port: ${port} } }`);
  await expect(open(home)).rejects.toThrow(new RegExp(`Port ${port}.* in use.*embedded.server.port`));
  stranger.close();
});

test('a server that dies while it makes its tables does not wedge the home', async () => {
  const home = newHome();
  // What such a death leaves: a database file with no tables in it.
  const dying = join(home.dir, 'dying');
  writeFileSync(dying, '#!/bin/sh\n: > temporal.db\nkill -9 $$\n', { mode: 0o755 });
  writeFileSync(home.config, 'programs: { temporal: ./dying }');
  await expect(open(home)).rejects.toThrow(/did not start.*temporal\.log/);

  rmSync(home.config);
  const service = await open(home);
  await startOne(service, 'after');
  await service.release();
  await endProcess(markOf(service.pid()), { graceMs: 0 });
  expect(await statusOf(await open(home), 'after')).toBe('RUNNING');
});

test('search attributes count as present without operator rights, and as absent if they cannot be registered', async () => {
  const service = await open(newHome());
  await withClient(service, async ({ connection, workflowService }) => {
    const denied = () => Promise.reject(Object.assign(new Error('Request unauthorized.'), { code: 7 }));
    const limited = { workflowService, operatorService: { addSearchAttributes: denied } };
    expect(await ensureSearchAttributes(limited, 'default')).toEqual([]);

    await workflowService.registerNamespace({
      namespace: 'bare',
      workflowExecutionRetentionPeriod: { seconds: 86400 },
    });
    expect(await ensureSearchAttributes(limited, 'bare')).toHaveLength(6);
    for (const name of Object.values(SEARCH_ATTRIBUTES))
      await connection.operatorService.addSearchAttributes({ namespace: 'bare', searchAttributes: { [name]: 2 } });
    expect(await ensureSearchAttributes(limited, 'bare')).toEqual(['TurnkeepCheck']);
    expect(await ensureSearchAttributes(connection, 'bare')).toEqual([]);
  });
});
