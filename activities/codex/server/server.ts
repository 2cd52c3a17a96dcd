import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Home } from '../../../contract/home';
import { messageOf } from '../../../contract/refusal';
import type { Agent, Settings } from '../../../contract/settings';
import { replaceFile } from '../../os/files';
import { endProcess, isAlive, type ProcessMark, readMark, spawnDetached } from '../../os/processes';
import { Connection } from './connection';
import { isShown, mountCommand, sharedFolder, shownFolders, whyMountFails, whyNoMount } from './home-mount';
import { codexHome, type Login, readLogin } from './login';
import { codexProgram } from './program';
import { parseOrNull } from '../../os/parse-or-null';
import { Obstructed } from '../../runs/obstructed';

/** A goal would start turns by itself, and endless reconnecting would hide an outage from the turn. */
export const FLAGS = ['--disable', 'goals', '--disable', 'unbounded_connection_retries'];
const IDLE_MS = 1000;
const RESTART_MS = { first: 100, most: 30_000 };

const launchSchema = z.object({
  build: z.string(),
  account: z.string().nullable(),
  programs: z.array(z.string()).default([]),
  /** What the mount around Codex leaves visible of the home. Null with no mount, as under an earlier release. */
  shown: z.record(z.string(), z.number()).nullable().default(null),
});
type Launch = z.infer<typeof launchSchema>;

interface Dependencies {
  home: Home;
  config: { readonly settings: Settings; childEnv(): NodeJS.ProcessEnv; secretNames(): string[] };
  log: Logger;
  /** Whether no run is live, so that Codex may be replaced. */
  isIdle(): boolean;
}

export function codexFiles(home: Home): Record<'mark' | 'launch' | 'socket' | 'log', string> {
  const file = (name: string): string => join(home.run, name);
  return {
    mark: file('codex.json'),
    launch: file('codex-launch.json'),
    socket: file('codex.sock'),
    log: join(home.logs, 'codex.log'),
  };
}

/** How the home's latest Codex was started. */
export function readLaunch(home: Home): Launch | null {
  const file = codexFiles(home).launch;
  return existsSync(file) ? parseOrNull(launchSchema, readFileSync(file, 'utf8')) : null;
}

/** The home's one `codex app-server`. It is detached, so it outlives the host and the next host adopts it. */
export class CodexServer {
  private readonly files;
  private connecting: Promise<Connection> | null = null;
  private connection: Connection | null = null;
  private launch: Launch | null = null;
  private released = false;
  private restartMs = RESTART_MS.first;
  private env: NodeJS.ProcessEnv;
  private canMount: boolean | null = null;
  /** Workspaces that a mount would hide, and must leave visible. */
  private readonly needed: Set<string>;

  constructor(private readonly deps: Dependencies) {
    this.files = codexFiles(deps.home);
    this.env = deps.config.childEnv();
    this.needed = new Set(Object.keys(readLaunch(deps.home)?.shown ?? {}));
  }

  /** Null when none is running. */
  get mark(): ProcessMark | null {
    return readMark(this.files.mark);
  }

  /** Tells the running Codex from every other. */
  get process(): string | null {
    if (this.connection?.isOpen) return this.connection.process;
    const mark = this.mark;
    return mark && nameOf(mark);
  }

  /** Null when there is none. Unlike `connect`, it starts no Codex. */
  get openConnection(): Connection | null {
    return this.connection?.isOpen ? this.connection : null;
  }

  /** The account that the running Codex works for, hashed. */
  get account(): string | null {
    return this.launch?.account ?? null;
  }

  /** Codex's own. */
  get home(): string {
    return codexHome(this.env);
  }

  /** The login that is on disk now. */
  get login(): Login {
    return readLogin(this.env);
  }

  get version(): string | null {
    return this.connection?.isOpen ? this.connection.version : null;
  }

  /** How long Codex gets to answer a request, or to end a turn that it was told to end. */
  readonly patienceMs = (): number => Math.min(Math.max(this.deps.config.settings.timings.stallMs, 8000), 60_000);

  connect(): Promise<Connection> {
    if (this.connection?.isOpen) return Promise.resolve(this.connection);
    return (this.connecting ??= this.establish(null));
  }

  /**
   * A connection for new work, and the login that it will use. A running Codex keeps to its old program and account,
   * so once either has changed it is replaced, as soon as that cuts no run short.
   */
  async connectAfresh(): Promise<{ connection: Connection; login: string }> {
    let connection = await this.connect();
    const { fingerprint, account } = readLogin(this.env);
    const otherAccount = (): boolean => this.launch?.account !== account;
    if ((otherAccount() || this.launch?.build !== this.build()) && connection.isOpen && this.deps.isIdle()) {
      this.deps.log.info('Replacing Codex, whose program or account has changed.');
      connection = await this.replace(connection, 2000);
    }
    return { connection, login: otherAccount() && this.launch?.account !== null ? 'an earlier account' : fingerprint };
  }

  /** A Codex whose mount keeps nothing from a run of that agent in those folders. */
  async fitFor(connection: Connection, agent: Agent, folders: string[]): Promise<Connection> {
    const shown = connection.launched.isMounted ? this.launch?.shown : null;
    if (!shown) return connection;
    const hidden = folders.filter((folder) => !isShown(this.deps.home, shown, folder));
    if (hidden.length === 0 && agent.sandbox !== 'danger-full-access') return connection;
    for (const folder of hidden) this.needed.add(folder);
    if (this.deps.isIdle()) return this.replace(connection, 2000);
    const need = hidden[0] ?? 'full access';
    throw new Obstructed('codex_down', `Codex has to start again to get ${need}, and does once its running turns end.`);
  }

  /** For when the machine has been mended. If it can now give the mount, an idle Codex is replaced. */
  retryMount(): void {
    if (this.canMount === false) this.canMount = null;
  }

  /** Ends the Codex behind a connection, and starts another. */
  replace(connection: Connection, graceMs = 0): Promise<Connection> {
    if (connection !== this.connection) return this.connect();
    connection.close();
    return (this.connecting ??= this.establish(graceMs));
  }

  /** Connects now, and again whenever Codex dies. */
  supervise(): void {
    if (this.released) return;
    const again = (): void => void setTimeout(() => this.supervise(), this.restartMs).unref();
    const began = Date.now();
    const watch = async (): Promise<void> => {
      const connection = await this.connect();
      while (connection.isOpen && this.launch?.build !== this.build()) await this.replaceIfIdle();
      return connection.closed;
    };
    void watch()
      .catch((err: unknown) => this.released || this.deps.log.error({ err }, 'Codex could not be started.'))
      .then(() => {
        const lasted = Date.now() - began > 1000;
        this.restartMs = lasted ? RESTART_MS.first : Math.min(2 * this.restartMs, RESTART_MS.most);
        again();
      });
  }

  /** Leaves Codex running for the next host. */
  async release(): Promise<void> {
    this.released = true;
    await this.connecting?.catch(() => undefined);
    this.connection?.close();
  }

  /** A turn is briefly idle between two of its runs, and a remainder needs the Codex that ran the first. */
  private async replaceIfIdle(): Promise<void> {
    const wasIdle = this.deps.isIdle();
    await sleep(IDLE_MS, undefined, { ref: false });
    if (wasIdle && !this.released) await this.connectAfresh();
  }

  private async establish(endWithinMs: number | null): Promise<Connection> {
    try {
      await this.connection?.closed;
      if (this.released) throw new Error('The host is shutting down.');
      const running = this.mark;
      const adopted = running && endWithinMs === null ? await this.reach(running).catch(() => null) : null;
      // One that does not answer still holds its threads' locks.
      if (running && !adopted) await endProcess(running, { graceMs: endWithinMs ?? 0 });
      this.connection = adopted ?? (await this.reach(await this.spawn()));
      this.launch = readLaunch(this.deps.home);
      return this.connection;
    } finally {
      this.connecting = null;
    }
  }

  private async spawn(): Promise<ProcessMark> {
    const { home, config, log } = this.deps;
    this.env = config.childEnv();
    this.canMount = null;
    const program = codexProgram(config.settings.programs.codex);
    const shown = this.toShow();
    const launch: Launch = { build: this.build(), account: readLogin(this.env).account, programs: [program], shown };
    replaceFile(this.files.launch, JSON.stringify(launch));
    // Codex can only listen where it can see. Every release looks for the socket at the link's path.
    const socket = join(sharedFolder(home), 'codex.sock');
    mkdirSync(sharedFolder(home), { recursive: true, mode: 0o700 });
    // Codex leaves a link of its own there, and refuses one that it made under another path.
    for (const link of [socket, this.files.socket]) rmSync(link, { force: true });
    symlinkSync(socket, this.files.socket);
    const mark = await spawnDetached(program, ['app-server', ...FLAGS, '--listen', `unix://${socket}`], {
      env: this.env,
      cwd: sharedFolder(home),
      logFile: this.files.log,
      markFile: this.files.mark,
      wrapper: shown ? mountCommand(home, shown) : [],
    });
    log.info({ codexPid: mark.pid, isMounted: shown !== null }, 'Started Codex.');
    return mark;
  }

  private async reach(mark: ProcessMark): Promise<Connection> {
    const deadline = Date.now() + this.patienceMs();
    const launch = readLaunch(this.deps.home);
    const launched = { isMounted: !!launch?.shown, codexHome: codexHome(this.env), programs: launch?.programs ?? [] };
    for (;;) {
      try {
        return await Connection.open(this.files.socket, nameOf(mark), this.patienceMs, launched);
      } catch (error) {
        if (!isAlive(mark)) throw new Error(`Codex ended as it started. ${lastLine(this.files.log)}`, { cause: error });
        if (Date.now() > deadline) throw new Error(`Codex does not answer: ${messageOf(error)}`, { cause: error });
        await sleep(15);
      }
    }
  }

  /** What a Codex that started now would see of the home. Null where there can be no mount. */
  private toShow(): Launch['shown'] {
    const { home, config } = this.deps;
    if (whyNoMount(home, config.settings, this.env) !== null) return null;
    if (!(this.canMount ??= whyMountFails() === null)) return null;
    const workspaces = [...config.settings.agents.values()].flatMap(({ workspace }) => workspace ?? []);
    return shownFolders(home, [...workspaces, ...this.needed]);
  }

  /** What a running Codex cannot pick up: its program, its home, its mount, and which variables were kept from it. */
  private build(): string {
    const { config } = this.deps;
    const program = codexProgram(config.settings.programs.codex);
    const { size, mtimeMs } = statSync(program);
    const withheld = config.secretNames().filter((name) => name in process.env);
    return JSON.stringify([program, size, mtimeMs, codexHome(this.env), withheld.sort(), this.toShow()]);
  }
}

function nameOf({ pid, started }: ProcessMark): string {
  return `${pid}@${started}`;
}

function lastLine(file: string): string {
  return `Its log, ${file}, ends: ${readFileSync(file, 'utf8').trimEnd().slice(-400).split('\n').slice(-3).join(' ')}`;
}
