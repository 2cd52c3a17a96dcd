import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { isBusy } from '../../../activities/os/busy';
import { replaceFile } from '../../../activities/os/files';
import { endProcess, isAlive, type ProcessMark, readMark, spawnDetached } from '../../../activities/os/processes';
import type { Home } from '../../../contract/home';
import { Refusal } from '../../../contract/refusal';
import { refusalFor, unwritableHome } from '../../home/disk';
import { Complaints, setAside } from './database';
import { throughLoader } from './loader';
import { freePort, isFree, listensOn, LOOPBACK } from './ports';
import { ensureSearchAttributes } from './search-attributes';
import { type Patience, Silence } from './silence';
import { type EmbeddedTarget, readEnvFile } from './target';

export interface Ports {
  port: number;
  uiPort: number;
}

export interface Server extends Ports {
  mark: ProcessMark;
  complaints: Complaints;
}

export interface Launch {
  home: Home;
  target: EmbeddedTarget;
  program: () => Promise<string>;
  env: NodeJS.ProcessEnv;
  patience: () => Patience;
  say: (line: string) => void;
}

const START_TIMEOUT_MS = 60_000;
const START_TRIES = 3;
const DAY_SECONDS = 86_400;

const TUNING = {
  'frontend.enableServerVersionCheck': false,
  // The server's queues are read far too seldom by default, which adds most of a turn's delay.
  'history.transferProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxPollRPS': 1000,
  'system.enableActivityEagerExecution': true,
  'system.enableEagerWorkflowStart': true,
  // Without these, a short timer and a continue-as-new each take a second.
  'history.timerProcessorMaxTimeShift': '10ms',
  'history.workflowIdReuseMinimalInterval': '0s',
};

export function embeddedFiles(home: Home): Record<'mark' | 'envFile' | 'log' | 'unfinished', string> {
  return {
    mark: join(home.run, 'temporal.json'),
    envFile: join(home.run, 'temporal.yaml'),
    log: join(home.logs, 'temporal.log'),
    // There from before a database is made until its server first answers.
    unfinished: `${home.temporalDb}.unfinished`,
  };
}

/** The server that an earlier host left running, or else a new one: on the ports that it last had, where free. */
export async function adoptOrStart(launch: Launch): Promise<Server> {
  const { home, target } = launch;
  const mark = readMark(embeddedFiles(home).mark);
  const last = lastPorts(home);
  if (mark !== null) {
    const fits =
      last?.namespace === target.namespace &&
      last.port === (target.port ?? last.port) &&
      last.uiPort === (target.uiPort ?? last.uiPort);
    const server = fits && { ...last, mark, complaints: new Complaints(embeddedFiles(home).log, false) };
    if (server && (await becomesReady(launch, server, launch.patience())) === 'ready') return server;
    await endProcess(mark, { graceMs: 0 });
  }
  const program = await launch.program();
  for (let tries = 1; ; tries++) {
    const usualUiPort = target.usualPort && target.usualPort + 1000;
    const port = target.port ?? (await freePort(last?.port ?? target.usualPort, target.uiPort));
    const uiPort = target.uiPort ?? (await freePort(last?.uiPort ?? usualUiPort, port));
    try {
      return await start(launch, program, { port, uiPort });
    } catch (error) {
      // Another program can take a port between our check and the server's start.
      if (tries === START_TRIES) throw error;
    }
  }
}

export async function start(launch: Launch, program: string, { port, uiPort }: Ports): Promise<Server> {
  const { home, target } = launch;
  const files = embeddedFiles(home);
  for (const [key, each] of [
    ['port', port],
    ['ui-port', uiPort],
  ] as const) {
    if (await isFree(each)) continue;
    throw new Refusal(
      'unavailable',
      `Port ${each}, which the embedded Temporal needs, is in use. Nothing is lost. End the program that has it, or change embedded.server.${key} in ${home.temporalConfig} and start the host again.`,
    );
  }
  // The server makes its tables only when the file is missing, so it could never mend a half-made one.
  if (!existsSync(home.temporalDb)) replaceFile(files.unfinished, '');
  if (existsSync(files.unfinished)) {
    for (const suffix of ['', '-wal', '-shm', '-journal']) rmSync(home.temporalDb + suffix, { force: true });
  }
  const env = { default: { address: `${LOOPBACK}:${port}`, namespace: target.namespace } };
  replaceFile(files.envFile, stringify({ env, embedded: { server: { port, 'ui-port': uiPort } } }));

  const args = [
    ...['server', 'start-dev', '--disable-config-file', '--namespace', target.namespace],
    // Only its log tells of a damaged database, and by default it logs nothing.
    ...['--log-format', 'json', '--log-level', 'error'],
    ...['--ip', LOOPBACK, '--port', String(port), '--ui-port', String(uiPort)],
    // The server puts this name in a URL unescaped, so it gets none of the folder's.
    ...['--db-filename', basename(home.temporalDb), '--sqlite-pragma', 'journal_mode=wal'],
    ...Object.entries(TUNING).flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${JSON.stringify(value)}`]),
  ];
  const isNew = existsSync(files.unfinished);
  const complaints = new Complaints(files.log, isNew);
  const mark = await spawnDetached(...throughLoader(program, args), {
    env: launch.env,
    cwd: home.dir,
    logFile: files.log,
    markFile: files.mark,
  });
  const server = { mark, port, uiPort, complaints };
  const outcome = await becomesReady(launch, server, { ...launch.patience(), replaceMs: START_TIMEOUT_MS });
  if (outcome === 'ready') return server;
  await endProcess(mark, { graceMs: 0 });
  const disk = unwritableHome(home);
  if (disk !== null) throw refusalFor(disk);
  if (outcome === 'damaged' && !isNew) {
    setAside(home);
    launch.say("Temporal's database is damaged or of another version, and was set aside. See: turnkeep status");
    return start(launch, program, server);
  }
  throw new Refusal(
    'unavailable',
    `The embedded Temporal did not start. Nothing is lost. Its own words are at the end of ${files.log}.`,
  );
}

export function lastPorts(home: Home): (Ports & { namespace: string }) | null {
  try {
    const { env, embedded } = readEnvFile(embeddedFiles(home).envFile);
    const { port, 'ui-port': uiPort } = embedded.server;
    return port && uiPort ? { port, uiPort, namespace: env.default?.namespace ?? '' } : null;
  } catch {
    return null;
  }
}

async function becomesReady(
  { home, target, say }: Launch,
  { mark, port, complaints }: Server,
  patience: Patience,
): Promise<'ready' | 'damaged' | 'lost'> {
  const silence = new Silence();
  const looking = setInterval(() => {
    const hasTold = silence.isWorthTelling(patience);
    silence.passed(patience, isBusy(mark.pid));
    if (!hasTold && silence.isWorthTelling(patience)) say('Waiting for the embedded Temporal, which does not answer.');
  }, patience.lookMs);
  try {
    while (isAlive(mark) && !silence.isStuck(patience)) {
      if (listensOn(mark.pid, port) && (await prepare(port, target).catch(() => false))) {
        rmSync(embeddedFiles(home).unfinished, { force: true });
        return 'ready';
      }
      if (complaints.blameDatabase()) return 'damaged';
      await sleep(25);
    }
    return complaints.blameDatabase() ? 'damaged' : 'lost';
  } finally {
    clearInterval(looking);
  }
}

/** Safe to repeat. On a server that has been prepared before, it only reads. */
async function prepare(port: number, { namespace, retentionDays }: EmbeddedTarget): Promise<boolean> {
  const { Connection } = await import('@temporalio/client');
  const { google } = (await import('@temporalio/proto')).default;
  // Without the client's own retries, a server that dies now is noticed at once.
  const connection = Connection.lazy({
    address: `${LOOPBACK}:${port}`,
    interceptors: [],
    channelArgs: { 'grpc.enable_http_proxy': 0 },
  });
  try {
    return await connection.withDeadline(Date.now() + 10_000, async () => {
      const { config } = await connection.workflowService.describeNamespace({ namespace });
      if (Number(config?.workflowExecutionRetentionTtl?.seconds) !== retentionDays * DAY_SECONDS) {
        const workflowExecutionRetentionTtl = google.protobuf.Duration.fromObject({
          seconds: retentionDays * DAY_SECONDS,
        });
        await connection.workflowService.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl } });
      }
      return (await ensureSearchAttributes(connection, namespace)).length === 0;
    });
  } finally {
    await connection.close();
  }
}
