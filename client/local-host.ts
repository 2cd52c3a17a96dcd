import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HostStatus } from '../contract/host-api';
import { type Home, type HostFile, readToken } from '../contract/home';
import type { Outcome, Progress } from './host-program';
import { Unreachable, WrongHost, exchange, type Endpoint } from './http';

const LOOK_EVERY_MS = 50;
/** How long another starting host is given before we try for the lock again. */
const RIVAL_MS = 3000;
/** A first start may have to download Temporal. */
const START_LIMIT_MS = 600_000;
const MAX_SILENT_EXITS = 3;
const SLOW_ANSWER_MS = 10_000;

export interface Found extends Endpoint {
  status: HostStatus;
}

/** Null when no host has started, or `down` ended the last one. */
export function readHostFile(home: Home): (HostFile & Endpoint) | null {
  try {
    const file = JSON.parse(readFileSync(home.hostFile, 'utf8')) as HostFile;
    return { ...file, token: readToken(home) };
  } catch {
    return null;
  }
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container without an init, a process that has ended stays in the table for ever.
    // Its first thread turns zombie while the others still hold its lock and its port.
    return (
      process.platform !== 'linux' ||
      !/^State:\tZ.*^Threads:\t[01]$/ms.test(readFileSync(`/proc/${pid}/status`, 'utf8'))
    );
  } catch {
    return false;
  }
}

/**
 * The home's host, if it answers. The token is not sent to the port of a dead one, which anyone may have taken.
 * `progress` hears of a host that lives and cannot be reached, since no other can start meanwhile.
 */
export async function findHost(home: Home, signal?: AbortSignal, progress?: Progress): Promise<Found | null> {
  const file = readHostFile(home);
  if (file === null || !isAlive(file.pid)) return null;
  const tell = (fault: string, cure: string): void =>
    progress?.(`The host ${fault}. If process ${file.pid} is this home's host, ${cure}. Its turns are kept.`);
  const slow = setTimeout(() => tell('does not answer', 'continue it or end it'), SLOW_ANSWER_MS);
  try {
    return { ...file, status: await exchange<HostStatus>(file, { method: 'GET', path: '/v1/status', signal }) };
  } catch (error) {
    if (error instanceof WrongHost) tell(`needs another token than ${home.token} has`, 'end it');
    else if (!(error instanceof Unreachable)) throw error;
    return null;
  } finally {
    clearTimeout(slow);
  }
}

/**
 * Starts a host in the background. Any number of clients may ask at once: one starts it, and the others wait.
 * Resolves with null if `isWanted` turns false first.
 */
export async function startLocalHost(
  home: Home,
  { progress, signal, isWanted = () => true }: { progress: Progress; signal?: AbortSignal; isWanted?: () => boolean },
): Promise<Found | null> {
  const { spawnHost, outcomeOf, release } = await import('./host-program.js');
  const { claimStart } = await import('./start-claim.js');
  const start = async (): Promise<Outcome> => {
    // The last claim may have ended with a host just now.
    if (await findHost(home, signal)) return { type: 'ready' };
    const child = spawnHost(home, [], { detached: true });
    return orAbort(outcomeOf(child, progress), signal).finally(() => release(child));
  };
  const deadline = Date.now() + START_LIMIT_MS;
  for (let exits = 0; isWanted();) {
    const giveUpClaim = claimStart(home, isAlive);
    if (giveUpClaim === null) {
      await sleep(LOOK_EVERY_MS, undefined, { signal });
      const found = await findHost(home, signal);
      if (found) return found;
      continue;
    }
    const outcome = await start().finally(giveUpClaim);
    if (outcome.type === 'exited' && ++exits === MAX_SILENT_EXITS) {
      throw new Error(`The host ended as it started (${outcome.how}). To see why, run: turnkeep up`);
    }
    const lookUntil = Date.now() + (outcome.type === 'taken' ? RIVAL_MS : 0);
    do {
      const found = await findHost(home, signal);
      if (found) return found;
      await sleep(LOOK_EVERY_MS, undefined, { signal });
    } while (Date.now() < lookUntil);
    if (Date.now() > deadline)
      throw new Error(`A host has the lock on ${home.dir}, but does not answer. See ${home.logs}.`);
  }
  return null;
}

function orAbort<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(new Error('Aborted'));
    signal?.addEventListener('abort', abort);
    if (signal?.aborted) abort();
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
