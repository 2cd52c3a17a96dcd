import type { HostStatus, Named } from '../../contract/host-api';
import { homeAt } from '../../contract/home';
import { checkTypedName } from '../../contract/names';
import type { LeftRunning } from '../../contract/jobs/review';
import { Refusal } from '../../contract/refusal';
import type { TurnView } from '../../contract/turn';
import { isUnknownRoute, Unreachable } from '../http';
import { HostConnection } from '../host-connection';
import { findHost } from '../local-host';
import { Turn } from '../turn';
import { type ListOptions, Turnkeep } from '../turnkeep';
import { tell } from './output/terminal';

export const progress = (line: string): void => tell(line, 'dim');

export function warnOfConfig({ configError, host }: HostStatus): void {
  const meanwhile =
    host.pid === null ? 'No host starts until that is mended.' : 'The host goes on with the last good config.';
  if (configError !== null) tell(`${configError}\n${meanwhile}`, 'yellow');
}

/** The home's host, which is started if it is not up. */
export async function connect(signal?: AbortSignal): Promise<{ connection: HostConnection; status: HostStatus }> {
  const connection = await HostConnection.local(homeAt(), progress, signal);
  warnOfConfig(connection.status);
  return connection;
}

/** What a typed name stands for. It starts no host. Within `reading`, use `turnkeep.resolve`. */
export function resolve(name: string): Promise<Named> {
  checkTypedName(name);
  return reading(({ turnkeep }) => turnkeep.resolve(name));
}

/** A turn to act on: for a conversation, its current one. A name that is wrong starts no host. */
export async function reach(name: string): Promise<Turn> {
  const { current } = await resolve(name);
  return new Turn((await connect()).connection, current);
}

export interface Reading {
  /** Unless the host is up, it can only list and show turns, and read their journals. */
  turnkeep: Turnkeep;
  connection: HostConnection;
  status: HostStatus;
  isHostUp: boolean;
}

/** Only a host of this release can tell. */
export function leftRunningOf({ turnkeep }: Reading): Promise<LeftRunning[]> {
  return turnkeep.leftRunning().catch((error: unknown) => {
    if (isUnknownRoute(error)) return [];
    throw error;
  });
}

/** For a table of turns. A host of an earlier release refuses the option, and gives the answers too. */
export function listWithoutAnswers(turnkeep: Turnkeep, options: ListOptions): Promise<TurnView[]> {
  return turnkeep.list({ ...options, answers: false }).catch((error: unknown) => {
    if (error instanceof Refusal && error.message.includes('answers')) return turnkeep.list(options);
    throw error;
  });
}

/** Reads the home through its host, or through a short-lived reader, since a host that wakes starts to run turns. */
export async function reading<T>(read: (source: Reading) => Promise<T>): Promise<T> {
  const home = homeAt();
  const found = await findHost(home, undefined, progress);
  if (found) {
    const once = new HostConnection(found, null, progress, 0);
    try {
      return await read({ turnkeep: new Turnkeep(once), connection: once, status: found.status, isHostUp: true });
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
    }
  }
  const { READER_PROGRAM, outcomeOf, release, spawnProgram } = await import('../host-program.js');
  const child = spawnProgram(READER_PROGRAM, [], home);
  try {
    const outcome = await outcomeOf(child, progress);
    if (!('url' in outcome)) throw new Error(`${home.dir} cannot be read. To see why, run: turnkeep doctor`);
    const connection = new HostConnection(outcome, null, progress, 0);
    return await read({ turnkeep: new Turnkeep(connection), connection, status: outcome.status, isHostUp: false });
  } finally {
    release(child);
  }
}
