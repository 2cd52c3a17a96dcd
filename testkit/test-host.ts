import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { replaceFile } from '../activities/os/files';
import { endProcess, markOf } from '../activities/os/processes';
import { environmentFor, HOST_PROGRAM, outcomeOf } from '../client/host-program';
import { HostConnection } from '../client/host-connection';
import { readHostFile } from '../client/local-host';
import { Turnkeep } from '../client/turnkeep';
import { homeAt, packageFile } from '../contract/home';
import { findTemporal } from '../worker/temporal/server/find-program';
import { type CodexHomeOptions, writeCodexHome } from './codex-home';
import { type Script, ScriptedModel } from './scripted-model';

export interface TestHostOptions {
  script?: Script;
  /** The content of `turnkeep.yaml`, as an object. */
  config?: object;
  codex?: CodexHomeOptions;
  /** Added to the host's environment. */
  env?: NodeJS.ProcessEnv;
}

/** Codex's sandbox may write all of the system's temporary folder, which would hide every fault in permissions. */
export const OUTSIDE_THE_SANDBOX = '/var/tmp';

export type Part = 'host' | 'codex' | 'temporal';

/** A real host, Codex and Temporal in a throwaway folder. Only the model is scripted. */
export class TestHost {
  /** Holds the home, Codex's home, and whatever a test puts there. It is removed by `close`. */
  readonly dir: string;
  readonly home: string;
  readonly codexHome: string;
  /** With this environment, the `turnkeep` command works on this host. */
  readonly env: NodeJS.ProcessEnv;

  private child: ChildProcess | null = null;
  private client: Turnkeep | null = null;

  private constructor(
    readonly model: ScriptedModel,
    { config = {}, codex, env }: TestHostOptions,
  ) {
    this.dir = realpathSync(
      mkdtempSync(join(codex?.provider === 'stock' ? OUTSIDE_THE_SANDBOX : tmpdir(), 'turnkeep-')),
    );
    this.home = join(this.dir, 'home');
    this.codexHome = join(this.dir, 'codex');
    const inherited = Object.entries(environmentFor(homeAt(this.home))).filter(
      ([name]) => !/^(TEMPORAL_|OPENAI_|CODEX_)/.test(name),
    );
    this.env = { ...Object.fromEntries(inherited), ...writeCodexHome(this.codexHome, model, codex), ...env };
    this.configure(config);
  }

  /** Writes the folders and starts the model, but no host. */
  static async prepare(options: TestHostOptions = {}): Promise<TestHost> {
    // The host could fetch nothing, since its only way out is the scripted model.
    const temporal = options.codex?.provider === 'stock' ? await findTemporal(null, console.error) : null;
    const host = new TestHost(await ScriptedModel.start(options.script), options);
    if (temporal !== null) host.env.PATH = [host.env.PATH, dirname(temporal)].join(delimiter);
    return host;
  }

  static async start(options: TestHostOptions = {}): Promise<TestHost> {
    const host = await TestHost.prepare(options);
    try {
      await host.up();
    } catch (error) {
      await host.close();
      throw error;
    }
    return host;
  }

  /** A client that follows this host through its restarts, and never starts one itself. */
  get turnkeep(): Turnkeep {
    this.connect();
    if (this.client === null) throw new Error('The host has not been started.');
    return this.client;
  }

  private connect(): void {
    const file = this.client === null ? readHostFile(homeAt(this.home)) : null;
    if (file === null) return;
    const connection = new HostConnection(file, homeAt(this.home), () => undefined);
    connection.revives = false;
    this.client = new Turnkeep(connection);
  }

  /** Replaces `turnkeep.yaml`. */
  configure(config: object): void {
    replaceFile(homeAt(this.home).config, stringify(config));
  }

  /** Makes an empty folder to work in. */
  workspace(name: string): string {
    const path = join(this.dir, 'work', name);
    mkdirSync(path, { recursive: true });
    return path;
  }

  /** Starts the host, which adopts a Codex and a Temporal that are still running. */
  async up(): Promise<void> {
    const stdio: StdioOptions = ['ignore', 'ignore', 'inherit', 'ipc'];
    this.child = spawn(process.execPath, [packageFile(HOST_PROGRAM)], { env: this.env, cwd: this.home, stdio });
    const outcome = await outcomeOf(this.child, (line) => console.error(line));
    if (outcome.type !== 'ready')
      throw new Error(`The host did not start (${outcome.type}). See ${homeAt(this.home).logs}.`);
    this.connect();
  }

  /** Resolves when the host that `up` started has ended. */
  async exited(): Promise<void> {
    if (this.child?.exitCode === null && this.child.signalCode === null) await once(this.child, 'exit');
  }

  /** SIGKILL, for all of them at once. A running host starts Codex and Temporal again; a killed one needs `up`. */
  async kill(...parts: Part[]): Promise<void> {
    const status = await this.turnkeep.status();
    const marks = parts.flatMap((part) => markOf(status[part].pid ?? 0) ?? []);
    await Promise.all(marks.map((mark) => endProcess(mark, { graceMs: 0 })));
    if (parts.includes('host')) await this.exited();
  }

  async close(): Promise<void> {
    this.child?.kill('SIGKILL');
    await this.exited();
    const down = spawn(process.execPath, [packageFile('dist/client/cli/main.js'), 'down', '--now'], {
      env: this.env,
      stdio: 'ignore',
    });
    await once(down, 'exit');
    await this.model.close();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}
