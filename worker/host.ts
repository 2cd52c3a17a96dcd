import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Driver } from '../activities/runs/driver';
import { CodexRunner } from '../activities/codex/runner';
import { isThreadNeeded } from '../activities/journal/queue/queue';
import { CodexServer } from '../activities/codex/server/server';
import { SandboxShell } from '../activities/codex/sandbox-shell';
import { Review } from '../activities/review/review';
import { Threads } from '../activities/review/threads';
import { Worktrees } from '../activities/workspaces/worktrees';
import { GitSnapshots } from '../activities/snapshots/git-snapshots';
import { replaceFile } from '../activities/os/files';
import { Journal } from '../activities/journal/store/journal';
import { journalReader } from '../activities/journal/reading/reader';
import { turnsWithLiveRuns } from '../activities/journal/runs/runs';
import { dropValuesOfEndedTurns } from '../activities/journal/requests/overrides';
import { openTurns } from '../activities/journal/store/turns';
import type { HostStatus } from '../contract/host-api';
import { type Home, homeAt, type HostFile } from '../contract/home';
import { Refusal } from '../contract/refusal';
import { Config } from './config';
import { wayRoundTheSandbox } from './config/trust';
import { Inbox } from './api/console/inbox';
import { createHostApi } from './api/host-api';
import { Health, problemsOf } from './health';
import { explained } from './home/disk';
import { settleIn, watchPlace } from './home/moved';
import { lockHome } from './home/lock';
import { createIntake } from './api/intake';
import { downMark, endDetached, detachedPids, takeDown } from './home/detached-processes';
import { uiUrls } from './temporal/ui-url';
import { type Logger, openLog } from './home/log';
import { LoginWatch } from './api/login-watch';
import { Notifier } from './home/notifier';
import { TurnEvents } from './api/turn-events';
import { openTemporal } from './temporal/server/service';
import { createJobs } from './chat/jobs';
import { createSources } from './sources';
import { ensureToken } from './home/token';
import { type HostSettings, hostSettings } from '../activities/journal/host-settings';
import { HostEvents } from '../activities/journal/host-events';
import { isAnyTurnOpen, isAnyTurnRunning } from '../activities/journal/reading/counts';

export interface Host {
  name: string;
  url: string;
  token: string;
  /** Lets running turns finish, unless `now`. Then ends the host, Codex and the embedded Temporal. */
  close(options?: { now?: boolean }): Promise<void>;
  /** Ends the host alone. Codex works on, and the next host rejoins its turns. */
  detach(): Promise<void>;
  /** Resolves once the host has ended, by either way or by `turnkeep down`. */
  closed: Promise<void>;
}

export interface HostOptions {
  home?: string;
  /** Hears what the start is waiting for, such as a first download of Temporal. */
  onProgress?: (line: string) => void;
}

export class HomeTaken extends Refusal {
  constructor(home: Home) {
    super('conflict', `Another host is running on ${home.dir}.`);
  }
}

/** What was opened, to be closed in the opposite order. */
type Closers = (() => unknown)[];

/** Runs a host in this process. */
export async function startHost(options: HostOptions = {}): Promise<Host> {
  const home = homeAt(options.home);
  return takeHome(home, options).catch((error: unknown) => {
    throw explained(error, home);
  });
}

async function takeHome(home: Home, options: HostOptions): Promise<Host> {
  const lock = lockHome(home);
  if (lock === null) throw new HomeTaken(home);
  const closers: Closers = [];
  const end = async (alsoDetached: boolean): Promise<void> => {
    try {
      for (const close of closers.splice(0).reverse()) await Promise.allSettled([(async () => await close())()]);
      if (alsoDetached) await takeDown(home);
    } finally {
      lock.release();
    }
  };
  try {
    rmSync(downMark(home), { force: true });
    return await assemble(home, options, closers, end);
  } catch (error) {
    await end(false);
    throw error;
  }
}

/** Two homes on one machine may share a Temporal namespace, so the machine's name is not enough. */
function newHostName(): string {
  const machine = hostname()
    .split('.')[0]
    ?.replace(/[^A-Za-z0-9-]|^-+/g, '')
    .slice(0, 24);
  return `${machine || 'host'}-${randomBytes(3).toString('hex')}`;
}

async function assemble(
  home: Home,
  { onProgress }: HostOptions,
  closers: Closers,
  end: (alsoDetached: boolean) => Promise<void>,
): Promise<Host> {
  const log = openLog(home);
  const config = Config.open(home, log);
  const warnOfNetwork = (): void => {
    const danger = wayRoundTheSandbox(config.settings);
    if (danger) log.warn(`${danger.detail} ${danger.fix}`);
  };
  warnOfNetwork();
  config.onChange(warnOfNetwork);
  closers.push(() => config.close());
  let draining = false;
  const settings = (): HostSettings => hostSettings(config.settings, home, draining);
  const events = new HostEvents();
  const journal = Journal.open(home, config.settings.host ?? newHostName(), events);
  closers.push(() => journal.close());
  dropValuesOfEndedTurns(journal);
  await settleIn(home, journal, config.childEnv(), log);
  const hasMoved = watchPlace(home);
  let url: string | null = null;
  const hasAdopted = Object.values(detachedPids(home)).some((pid) => pid !== null);
  closers.push(async () => {
    // A start that failed takes back the programs that it started, unless a run is under way in them already.
    if (url === null && !hasAdopted && turnsWithLiveRuns(journal).length === 0) await endDetached(home);
  });
  const childEnv = (): NodeJS.ProcessEnv => config.childEnv();

  // Temporal starts while the heavy modules load.
  const [
    temporal,
    { joinTemporal },
    { serveApi },
    { operationsRoutes },
    { diffRoutes, reviewRoutes },
    { consoleRoutes },
  ] = await Promise.all([
    openTemporal({ home, settings: config.settings, config, log, progress: onProgress }),
    import('./temporal/join.js'),
    import('./api/http/index.js'),
    import('./api/http/operations-routes.js'),
    import('./api/http/review-routes.js'),
    import('./api/http/console-routes.js'),
  ]);
  closers.push(() => temporal.release());
  const server = new CodexServer({ home, config, log, isIdle: () => turnsWithLiveRuns(journal).length === 0 });
  closers.push(() => server.release());
  server.supervise();

  const turnEvents = new TurnEvents(journal, events);
  const runner = new CodexRunner({
    server,
    home,
    settings,
    childEnv,
    isThreadNeeded: (thread) => isThreadNeeded(journal, thread),
  });
  const snapshots = new GitSnapshots(home, settings, childEnv);
  const shell = new SandboxShell({ server, home, settings, childEnv });
  const driver = new Driver({ journal, settings, events, runner, shell, snapshots, log, publish: turnEvents.publish });
  const worktrees = new Worktrees(journal, snapshots);
  await worktrees.tidy();
  const intake = createIntake(journal, settings, home, worktrees);
  const threads = new Threads(journal, settings, server, worktrees, driver);
  const review = new Review({ journal, git: snapshots, worktrees, threads, send: intake });
  const uiUrlOf = uiUrls(temporal);
  const notifier = new Notifier({
    journal,
    home,
    events,
    reader: journalReader(journal, settings, uiUrlOf),
    config,
    log,
  });
  closers.push(() => notifier.close());
  const hurry = new AbortController();
  const asked = new AbortController();
  const closed = once(asked.signal, 'abort').then(async () => {
    const everything = asked.signal.reason === 'down';
    draining = everything;
    if (everything) await drain(journal, hurry.signal, log);
    await end(everything);
    log.info('The host has ended.');
  });
  const ask = (what: 'down' | 'detach', now: boolean): Promise<void> => {
    if (now) hurry.abort();
    asked.abort(what);
    return closed;
  };

  const health = new Health({
    home,
    log,
    temporalProblem: () => temporal.problem(),
    hasOpenTurns: () => isAnyTurnOpen(journal),
  });
  closers.push(() => health.close());
  // Every path that this host knows is wrong once its home has moved. The next command starts one at the new place.
  const leaveIfMoved = (): void => void (hasMoved() && ask('detach', true));
  const placeWatch = setInterval(leaveIfMoved, 500).unref();
  closers.push(() => clearInterval(placeWatch));

  const jobs = createJobs({ journal, settings, git: snapshots, worktrees, review });
  const sources = createSources({ journal, settings, home, events, config, log, intake, jobs });
  const status = (): HostStatus => ({
    host: { pid: process.pid, name: journal.host, url },
    codex: { pid: server.mark?.pid ?? null, version: server.version },
    temporal: { pid: temporal.pid(), address: temporal.address, namespace: temporal.namespace, ui: temporal.ui },
    sources: Object.values(sources).flatMap((source) => source.status?.() ?? []),
    configError: config.error,
    problems: problemsOf(home, childEnv(), health.look()),
  });
  const hostApi = createHostApi({
    journal,
    settings,
    intake,
    sources,
    threads,
    uiUrlOf,
    status,
    stall: () => health.stall,
    subscribe: turnEvents.subscribe,
    down: (now) => void ask('down', now),
  });
  for (const source of Object.values(sources)) {
    source.start?.();
    closers.push(() => source.close?.());
  }

  const joined = await joinTemporal({
    home,
    temporal,
    driver,
    sources,
    worktrees,
    uiUrlOf,
    log,
    onFailure: () => void ask('detach', true),
  });
  closers.push(() => joined.leave());
  health.onChange(() => {
    if (health.stall === null) joined.catchUp();
  });
  config.onChange(() => {
    joined.wakeWhoIsDue();
    // An edit may lift a hold, or take away an agent that is at work.
    for (const turn of openTurns(journal))
      if (turn.state === 'held' || turn.state === 'running') events.emit('touched', turn.name, 'wake');
  });

  const loginWatch = new LoginWatch(driver, log);
  closers.push(() => loginWatch.close());

  const token = ensureToken(home);
  const inbox = new Inbox({ journal, settings, events, uiUrlOf, stalls: health });
  const routes = [
    ...consoleRoutes({ journal, settings, inbox, readQuota: () => runner.readQuota() }),
    ...operationsRoutes(journal, joined.schedules, status),
    ...diffRoutes({ journal, git: snapshots }),
    ...reviewRoutes(review, threads),
  ];
  const api = await serveApi({
    host: hostApi,
    home,
    inbox,
    token,
    listen: config.settings.listen,
    log,
    routes,
    explain: (error) => explained(error, home),
    stalls: health,
    beforeRequest: loginWatch.check,
  });
  closers.push(() => api.close());
  url = api.url;
  config.keepLastGood();
  replaceFile(home.hostFile, JSON.stringify({ name: journal.host, pid: process.pid, url } satisfies HostFile));
  log.info({ host: journal.host, url }, 'The host is up.');
  return {
    name: journal.host,
    url,
    token,
    closed,
    close: ({ now = false } = {}) => ask('down', now),
    detach: () => ask('detach', true),
  };
}

async function drain(journal: Journal, hurry: AbortSignal, log: Logger): Promise<void> {
  log.info('The host is going down, and starts no further turn.');
  // At least once, so that the request to go down gets its reply.
  do await sleep(50);
  while (!hurry.aborted && isAnyTurnRunning(journal));
}
