import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

/** Where everything lives in a home folder. */
export interface Home {
  dir: string;
  config: string;
  temporalConfig: string;
  secrets: string;
  token: string;
  /** The console's sessions, as hashes, and the address at which they were made. */
  sessions: string;
  /** A `HostFile`. It is removed by `down`, so one whose process is gone means a crash. */
  hostFile: string;
  lock: string;
  journal: string;
  blobs: string;
  /** The values of open turns' variables. */
  envValues: string;
  logs: string;
  /** Sockets and the records of the processes that outlive a host. */
  run: string;
  temporalDb: string;
  workspaces: string;
  /** Copies of the files that came with requests. They lie where the sandbox can read, under a name that no conversation can have. */
  requestFiles: string;
  worktrees: string;
}

/** How a client finds the running host. */
export interface HostFile {
  name: string;
  pid: number;
  url: string;
}

export function homeAt(folder: string = process.env.TURNKEEP_HOME || join(homedir(), '.turnkeep')): Home {
  const dir = resolve(folder);
  return {
    dir,
    config: join(dir, 'turnkeep.yaml'),
    temporalConfig: join(dir, 'temporal.yaml'),
    secrets: join(dir, 'secrets.env'),
    token: join(dir, 'token'),
    sessions: join(dir, 'sessions.json'),
    hostFile: join(dir, 'host.json'),
    lock: join(dir, 'host.lock'),
    journal: join(dir, 'journal.db'),
    blobs: join(dir, 'blobs'),
    envValues: join(dir, 'env'),
    logs: join(dir, 'logs'),
    run: join(dir, 'run'),
    temporalDb: join(dir, 'temporal.db'),
    workspaces: join(dir, 'workspaces'),
    requestFiles: join(dir, 'workspaces', '.files'),
    worktrees: join(dir, 'worktrees'),
  };
}

/** A file of this package, such as a program that is spawned and never loaded. */
export function packageFile(path: string): string {
  return join(dirname(require.resolve('turnkeep/package.json')), path);
}

/** Empty where the file is missing, or has what no header can carry, such as the zeros that a power cut leaves. */
export function readToken(home: Home): string {
  const token = existsSync(home.token) ? readFileSync(home.token, 'utf8').trim() : '';
  return /^[\t\x20-\x7e\x80-\xff]+$/.test(token) ? token : '';
}
