import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import type { HostStatus } from '../contract/host-api';
import { packageFile, type Home } from '../contract/home';
import { lastingEnv } from '../contract/host-env';
import { Refusal, messageOf, type RefusalCode } from '../contract/refusal';

export const HOST_PROGRAM = 'dist/worker/main.js';
export const READER_PROGRAM = 'dist/worker/reader-main.js';

export type Progress = (line: string) => void;

type Ready = { type: 'ready' } | { type: 'ready'; url: string; token: string; status: HostStatus };

type Message =
  | { type: 'progress'; line: string }
  | { type: 'failed'; code: RefusalCode | null; message: string }
  /** Another host holds the home's lock. */
  | { type: 'taken' }
  | Ready;

export type Outcome = Ready | { type: 'taken' } | { type: 'exited'; code: number | null; how: string };

/** The environment of a program that works on `home`, whatever folder it runs in. */
export function environmentFor(home: Home): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...lastingEnv(process.env), TURNKEEP_HOME: home.dir };
  if (env.CODEX_HOME) env.CODEX_HOME = resolve(env.CODEX_HOME);
  return env;
}

export function spawnProgram(program: string, args: string[], home: Home, options: SpawnOptions = {}): ChildProcess {
  const stdio: SpawnOptions['stdio'] = ['ignore', 'ignore', 'ignore', 'ipc'];
  return spawn(process.execPath, [packageFile(program), ...args], { env: environmentFor(home), stdio, ...options });
}

/** A host runs in its home, so that it keeps no other folder busy. */
export function spawnHost(home: Home, args: string[], options: SpawnOptions): ChildProcess {
  try {
    mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new Refusal('invalid', `The home folder cannot be made: ${messageOf(error)}. Set TURNKEEP_HOME to another.`);
  }
  return spawnProgram(HOST_PROGRAM, args, home, { cwd: home.dir, ...options });
}

/** How the program's start went. Rejects with the cause that it gives for a failure. */
export function outcomeOf(child: ChildProcess, progress: Progress): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    child.on('message', (message: Message) => {
      if (message.type === 'progress') progress(message.line);
      else if (message.type !== 'failed') resolve(message);
      else reject(message.code ? new Refusal(message.code, message.message) : new Error(message.message));
    });
    child.on('error', reject);
    child.on('close', (code, signal) => resolve({ type: 'exited', code, how: signal ?? `exit code ${code ?? 0}` }));
  });
}

/** Lets this process end without waiting for the child. */
export function release(child: ChildProcess): void {
  if (child.connected) child.disconnect();
  child.unref();
}
