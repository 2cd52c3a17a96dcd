import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { delimiter, dirname, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { z } from 'zod';
import { replaceFile, trimLog } from './files';

/** One process for all time: a later one with the same pid has another `started`. */
export interface ProcessMark {
  pid: number;
  started: string;
}

const MARK = z.object({ pid: z.int().min(2), started: z.string() });
const LINUX = process.platform === 'linux';
const POLL_MS = 10;

/** Tells its pid, and runs the program only once a line arrives. The shell's pid and start time pass on to it. */
const WAIT_FOR_GO = 'echo $$ >&3 && read -r go && exec "$0" "$@" </dev/null 3>&-';

interface DetachedOptions {
  env: NodeJS.ProcessEnv;
  cwd?: string;
  logFile: string;
  markFile: string;
  /** A command that runs the program as its child, and ends with it. The mark is still the program's own. */
  wrapper?: string[];
}

let boot: string | undefined;

export function bootId(): string {
  boot ??= LINUX
    ? fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()
    : outputOf('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid']);
  return boot;
}

/** Null when there is no such process, or only its zombie. */
export function markOf(pid: number): ProcessMark | null {
  const startTime = LINUX ? startTimeInProc(pid) : startTimeInPs(pid);
  return startTime === null ? null : { pid, started: `${bootId()}/${startTime}` };
}

export function isAlive(mark: ProcessMark): boolean {
  return markOf(mark.pid)?.started === mark.started;
}

/** Asks the process to end, and kills it after `graceMs`. Resolves when it is gone. */
export async function endProcess(mark: ProcessMark, { graceMs }: { graceMs: number }): Promise<void> {
  if (graceMs > 0) {
    signal(mark, 'SIGTERM');
    const deadline = performance.now() + graceMs;
    while (isAlive(mark) && performance.now() < deadline) await sleep(POLL_MS);
  }
  signal(mark, 'SIGKILL');
  while (isAlive(mark)) await sleep(POLL_MS);
}

/**
 * Starts a program that outlives this process. A shell holds it back until its mark is saved, so a host that is killed
 * in between leaves nothing running that the next host could not find.
 */
export async function spawnDetached(
  program: string,
  args: string[],
  { env, cwd, logFile, markFile, wrapper = [] }: DetachedOptions,
): Promise<ProcessMark> {
  const path = findProgram(program, env.PATH);
  if (path === null) throw new Error(`There is no program to run at ${program}.`);
  fs.mkdirSync(dirname(logFile), { recursive: true, mode: 0o700 });
  trimLog(logFile);
  const output = fs.openSync(logFile, 'a', 0o600);
  const [command = '', ...rest] = [...wrapper, '/bin/sh', '-c', WAIT_FOR_GO, path, ...args];
  const child = spawn(command, rest, {
    env,
    cwd,
    detached: true,
    stdio: ['pipe', output, output, 'pipe'],
  });
  fs.closeSync(output);
  await once(child, 'spawn');
  child.unref();
  const go = child.stdin;
  try {
    const pid = await firstNumber(child.stdio[3] as Readable);
    const mark = pid === null ? null : markOf(pid);
    if (mark === null || go === null) throw new Error(`${program} ended before it began. See ${logFile}.`);
    replaceFile(markFile, JSON.stringify(mark));
    // A program that ends at once closes the pipe before it has finished. Its caller finds it dead.
    await finished(go.end('\n'), { readable: false }).catch(() => undefined);
    return mark;
  } finally {
    go?.destroy();
  }
}

/** Null if the stream ends with nothing. It is closed either way. */
async function firstNumber(stream: Readable): Promise<number | null> {
  for await (const chunk of stream) return Number(String(chunk));
  return null;
}

/** Null unless the file names a process that is still alive. */
export function readMark(markFile: string): ProcessMark | null {
  let mark: ProcessMark;
  try {
    mark = MARK.parse(JSON.parse(fs.readFileSync(markFile, 'utf8')));
  } catch {
    return null;
  }
  return isAlive(mark) ? mark : null;
}

/** The absolute path of an executable file, given as a path or as a name on `PATH`. */
export function findProgram(program: string, searchPath = process.env.PATH ?? ''): string | null {
  const folders = program.includes('/') ? ['.'] : searchPath.split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, program)).find(isExecutable) ?? null;
}

/** The processes of this user that were started with `name=value`, or with any value. */
export async function processesWithEnv(
  name: string,
  value?: string,
): Promise<{ pid: number; env: Map<string, string> }[]> {
  const processes = await (LINUX ? environmentsInProc() : environmentsInPs());
  return processes
    .filter(({ entries }) =>
      entries.some((entry) => (value === undefined ? entry.startsWith(`${name}=`) : entry === `${name}=${value}`)),
    )
    .map(({ pid, entries }) => ({
      pid,
      env: new Map(
        entries
          .filter((entry) => entry.includes('='))
          .map((entry) => [entry.slice(0, entry.indexOf('=')), entry.slice(entry.indexOf('=') + 1)]),
      ),
    }));
}

async function environmentsInProc(): Promise<{ pid: number; entries: string[] }[]> {
  const found = [];
  for (const pid of (await readdir('/proc')).map(Number).filter(Number.isInteger)) {
    // Another user's process cannot be read, and any process may end meanwhile.
    const environment = await readFile(`/proc/${pid}/environ`, 'utf8').catch(() => '');
    found.push({ pid, entries: environment.split('\0') });
  }
  return found;
}

/** ps joins the variables with spaces, so a value that holds one is cut there. */
async function environmentsInPs(): Promise<{ pid: number; entries: string[] }[]> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-xEww', '-o', 'pid=,command='], { maxBuffer: 2 ** 28 });
  return stdout.split('\n').map((line) => {
    const [pid, ...entries] = line.trim().split(' ');
    return { pid: Number(pid), entries };
  });
}

function startTimeInProc(pid: number): string | null {
  let stat: string;
  try {
    stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (isGone(error)) return null;
    throw error;
  }
  // The command's name comes first, in brackets, and may hold brackets and spaces itself.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, threads, startTime] = [fields[0], Number(fields[17]), fields[19]];
  // The first thread turns zombie while the others still hold the process's ports and locks.
  return (state === 'Z' || state === 'X') && threads <= 1 ? null : (startTime ?? null);
}

function startTimeInPs(pid: number): string | null {
  const [state, ...startTime] = outputOf('/bin/ps', ['-o', 'state=,lstart=', '-p', String(pid)]).split(/\s+/);
  return !state || state.startsWith('Z') ? null : startTime.join(' ');
}

function outputOf(program: string, args: string[]): string {
  const { stdout, error } = spawnSync(program, args, { encoding: 'utf8', env: { LC_ALL: 'C', TZ: 'UTC' } });
  if (error) throw error;
  return stdout.trim();
}

function signal(mark: ProcessMark, name: NodeJS.Signals): void {
  try {
    if (isAlive(mark)) process.kill(mark.pid, name);
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

function isGone(error: unknown): boolean {
  return ['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '');
}

function isExecutable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.X_OK);
    return fs.statSync(path).isFile();
  } catch {
    return false;
  }
}
