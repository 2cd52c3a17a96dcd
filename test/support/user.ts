import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  constants,
  openSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { HostConnection } from '../../client/host-connection';
import { isAlive } from '../../client/local-host';
import { Turnkeep } from '../../client/turnkeep';
import { homeAt } from '../../contract/home';
import { writeCodexHome } from '../../testkit/codex-home';
import { run } from '../../testkit/moves';
import { ScriptedModel } from '../../testkit/scripted-model';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';
import { CLI } from './command';
import { until } from './until';

export function git(folder, ...args) {
  return execFileSync('git', ['-C', folder, ...args], { encoding: 'utf8' }).trim();
}

/** The options that give a turn this name. */
export const as = (turn) => ['-c', turn.split('/')[0], '--id', turn.split('/')[1]];

/** A command that runs until it is killed. Its pid would be no use, since the sandbox has pids of its own. */
export const ENDLESS = 'mkfifo beat; exec 3<>beat; sleep 600';

/** A move that keeps a turn going, since Codex takes a steer only between two calls of the model. */
export const IDLE = run('sleep 0.1');

/** A pipe can be opened for writing, without blocking, only while some process has it open for reading. */
export function runsEndlessIn(workspace) {
  try {
    closeSync(openSync(join(workspace, 'beat'), constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    if (error.code === 'ENXIO' || error.code === 'ENOENT') return false;
    throw error;
  }
}

/** A person with an empty home folder and the built command line. Their first command starts the host. */
export class User {
  readonly dir;
  readonly home;
  readonly cwd;
  readonly env;
  private readonly children = new Set<ChildProcess>();

  constructor(readonly model: ScriptedModel) {
    this.dir = realpathSync(mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'tk-')));
    this.home = join(this.dir, 'home');
    this.cwd = this.folder('app');
    const codex = writeCodexHome(join(this.dir, 'codex'), model, { provider: 'stock' });
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(TEMPORAL_|OPENAI_|CODEX_|GIT_|(NO|FORCE)_COLOR$)/.test(name),
    );
    this.env = { ...Object.fromEntries(inherited), ...codex, TURNKEEP_HOME: this.home, TERM: 'xterm' };
  }

  static async create(config?: string) {
    const user = new User(await ScriptedModel.start());
    if (config) user.configure(config);
    return user;
  }

  configure(config) {
    writeFileSync(join(this.folder('home'), 'turnkeep.yaml'), config);
  }

  folder(name) {
    mkdirSync(join(this.dir, name), { recursive: true });
    return join(this.dir, name);
  }

  file(name, content) {
    writeFileSync(join(this.dir, name), content);
    return join(this.dir, name);
  }

  get host() {
    const token = readFileSync(join(this.home, 'token'), 'utf8').trim();
    return { ...JSON.parse(readFileSync(join(this.home, 'host.json'), 'utf8')), token };
  }

  /** A client of this user's host. It never starts one, which would get the test's environment and so a real login. */
  sdk() {
    const connection = new HostConnection(this.host, homeAt(this.home), () => undefined);
    connection.revives = false;
    return new Turnkeep(connection);
  }

  spawn(program, args, env = {}) {
    const child = spawn(program, args, { cwd: this.cwd, env: { ...this.env, ...env }, detached: true });
    this.children.add(child);
    const seen = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (chunk) => (seen.stdout += chunk));
    child.stderr.setEncoding('utf8').on('data', (chunk) => (seen.stderr += chunk));
    // A command that refuses its input does not read the rest of it.
    child.stdin.on('error', () => undefined);
    const done = once(child, 'close').then(([code]) => ({ code, ...seen }));
    const shows = (wanted) =>
      until(() => {
        if ((seen.stdout + seen.stderr).includes(wanted)) return true;
        if (child.stdout.closed && child.stderr.closed) throw new Error(`No "${wanted}" in ${JSON.stringify(seen)}`);
      });
    return { child, done, shows };
  }

  start(...args) {
    return this.spawn(process.execPath, [CLI, ...args]);
  }

  run(...args) {
    return this.pipe('', ...args);
  }

  pipe(stdin, ...args) {
    const { child, done } = this.start(...args);
    child.stdin.end(stdin);
    return done;
  }

  async json(...args) {
    const { stdout, stderr } = await this.run(...args, '--json');
    if (stdout === '') throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** Runs a shell script in which `turnkeep` is the command line. */
  shell(script) {
    return this.spawn('sh', ['-c', `turnkeep() { "$NODE" "$CLI" "$@"; }\n${script}`], { NODE: process.execPath, CLI });
  }

  /** Runs a command on a pseudo-terminal. All that it shows arrives as stdout. */
  onTerminal(args, { columns = 100, env = {} } = {}) {
    const words = [process.execPath, CLI, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
    const line = `stty cols ${columns} rows 40; exec ${words.join(' ')}`;
    const how = process.platform === 'darwin' ? ['-q', '/dev/null', 'sh', '-c', line] : ['-qefc', line, '/dev/null'];
    return this.spawn('script', how, { SHELL: '/bin/sh', ...env });
  }

  /** Begins a request to this user's host, and resolves with the response, unread. */
  async open(method, path, { body, headers = {} } = {}) {
    const { url, token } = this.host;
    const all = Object.entries({ authorization: `Bearer ${token}`, ...headers }).filter(([, value]) => value !== null);
    const outgoing = request(url + path, { method, headers: Object.fromEntries(all), agent: false });
    outgoing.on('error', () => undefined).end(body);
    return (await once(outgoing, 'response'))[0];
  }

  async http(method, path, options?) {
    const response = await this.open(method, path, options);
    return { status: response.statusCode, text: await text(response) };
  }

  /** SIGKILL, as a crash would. */
  async kill(part: 'host' | 'codex' | 'temporal') {
    const { pid } = JSON.parse((await this.http('GET', '/v1/status')).text)[part];
    process.kill(pid, 'SIGKILL');
    await until(() => !isAlive(pid));
  }

  /** A git repository with one commit. */
  repository(name) {
    const path = this.folder(name);
    git(path, 'init', '-q', '--initial-branch=main');
    git(path, 'config', 'user.name', 'test');
    git(path, 'config', 'user.email', 'test@example.com');
    git(path, 'commit', '-q', '--allow-empty', '-m', 'Start');
    return path;
  }

  async leave() {
    // After a failed test, a command that still waits would start the host again.
    for (const child of this.children) if (!child.stdout.closed) process.kill(-child.pid, 'SIGKILL');
    await this.run('down', '--now');
    await this.model.close();
    rmSync(this.dir, { recursive: true, force: true });
  }
}
