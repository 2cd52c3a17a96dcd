import { setTimeout as sleep } from 'node:timers/promises';
import type { HostStatus } from '../contract/host-api';
import type { Home } from '../contract/home';
import { HOST_PROGRAM, outcomeOf, spawnProgram, type Progress } from './host-program';
import { Unreachable, WrongHost, exchange, jsonBody, type Endpoint } from './http';
import { findHost, isAlive, readHostFile } from './local-host';

const LOOK_EVERY_MS = 50;
/** A program that embeds a host lives on after it, so its end is awaited only for so long. */
const EXIT_GRACE_MS = 5000;

/** Ends a home's host, Codex and embedded Temporal, whichever of them run. Returns whether the host did. */
export async function shutDownHome(home: Home, now: boolean, progress: Progress, isRetry = false): Promise<boolean> {
  const found = await findHost(home, undefined, isRetry ? undefined : progress);
  if (found) {
    const { host, codex, temporal } = found.status;
    const runs = (pid: number | null): boolean => pid !== null && isAlive(pid);
    await shutDownAt(found, now);
    while (runs(host.pid) && (readHostFile(home)?.pid === host.pid || runs(codex.pid) || runs(temporal.pid))) {
      await sleep(LOOK_EVERY_MS);
    }
    const deadline = Date.now() + EXIT_GRACE_MS;
    while (host.pid !== process.pid && runs(host.pid) && Date.now() < deadline) await sleep(LOOK_EVERY_MS);
    // A host that was killed on its way down has left the rest running.
    if (readHostFile(home)?.pid !== host.pid) return true;
  }
  const outcome = await outcomeOf(spawnProgram(HOST_PROGRAM, ['--down'], home), progress);
  if (outcome.type === 'taken') {
    // A host is starting or ending just now.
    await sleep(10 * LOOK_EVERY_MS);
    return shutDownHome(home, now, progress, true);
  }
  if (outcome.type === 'exited' && outcome.code !== 0) {
    throw new Error(`Codex and Temporal could not be ended (${outcome.how}). See ${home.logs}.`);
  }
  return found !== null;
}

/** Resolves when the host no longer answers. */
export async function shutDownAt(endpoint: Endpoint, now: boolean): Promise<void> {
  const { host } = await exchange<HostStatus>(endpoint, { method: 'POST', path: '/v1/down', body: jsonBody({ now }) });
  try {
    while ((await exchange<HostStatus>(endpoint, { method: 'GET', path: '/v1/status' })).host.pid === host.pid) {
      await sleep(2 * LOOK_EVERY_MS);
    }
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof WrongHost)) throw error;
  }
}
