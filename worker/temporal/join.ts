import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { createActivities } from '../../activities';
import type { Driver } from '../../activities/runs/driver';
import type { UiUrlOf } from '../../activities/journal/reading/view';
import type { Worktrees } from '../../activities/workspaces/worktrees';
import type { Sources } from '../../activities/sources/source';
import type { Home } from '../../contract/home';
import { messageOf, Refusal } from '../../contract/refusal';
import { CHECK_ATTRIBUTE, taskQueueOf } from '../../contract/temporal';
import type { Logger } from '../home/log';
import { Schedules } from './schedules';
import { admitBacklog, sweepUntil, wakeAfterRestart } from './sweep';
import { ensureSearchAttributes, outlastRestart, type TemporalService } from './server';
import { createWorker, installRuntime } from './worker';
import { wakeWhenDue } from './waker';
import { Workflows } from './workflows';

/** A worker cannot finish shutting down while its server is away, and nothing is lost if it does not. */
const LEAVE_MS = 3000;
/** A schedule can also be paused or removed in Temporal's UI. */
const COPY_SCHEDULES_MS = 60_000;

interface Dependencies {
  home: Home;
  temporal: TemporalService;
  driver: Driver;
  sources: Sources;
  worktrees: Worktrees;
  uiUrlOf: UiUrlOf;
  log: Logger;
  /** Called if the worker ends by itself. A host without one is of no use. */
  onFailure: () => void;
}

export interface Joined {
  schedules: Schedules;
  /** Tells every open turn to check again, as after an outage. */
  catchUp(): void;
  wakeWhoIsDue(): void;
  leave(): Promise<void>;
}

/** Starts serving the host's task queue, and picks up where the last host left off. */
export async function joinTemporal({
  home,
  temporal,
  driver,
  sources,
  worktrees,
  uiUrlOf,
  log,
  onFailure,
}: Dependencies): Promise<Joined> {
  const { journal, settings, events } = driver;
  const { namespace, address } = temporal;
  const unreachable = (error: unknown): never => {
    // The SDK's core puts the server's own words amid a dump of the whole response.
    const cause = /message: "([^"]+?)\.?"/.exec(messageOf(error))?.[1] ?? messageOf(error);
    throw new Refusal(
      'unavailable',
      `Temporal at ${address} (namespace ${namespace}) cannot be used: ${cause}. Nothing is lost. Check temporal.yaml and the TEMPORAL_ variables, or run: turnkeep doctor`,
    );
  };
  const reach = <T>(step: () => Promise<T>): Promise<T> => outlastRestart(temporal, step).catch(unreachable);
  installRuntime(log);
  const connection = await reach(() => NativeConnection.connect(temporal.connectionOptions));
  // Sharing the worker's connection lets a new workflow's first task come back with its start.
  const client = new Client({ connection, namespace });
  const missing = await reach(() => ensureSearchAttributes(connection, namespace));
  const searchable = missing.every((name) => name === CHECK_ATTRIBUTE);
  const leaving = new AbortController();
  const workflows = new Workflows(client, journal, events, searchable, log, () => leaving.signal.aborted);
  const activities = createActivities({
    driver,
    sources,
    worktrees,
    uiUrlOf,
    searchable,
    searchableByCheck: missing.length === 0,
  });
  const [worker] = await Promise.all([
    reach(() => createWorker(connection, namespace, taskQueueOf(journal.host), activities)),
    admitBacklog(workflows, journal, settings).catch((err: unknown) =>
      log.warn({ err }, 'The backlog could not be put in order.'),
    ),
  ]);

  const working = worker.run().catch((err: unknown) => {
    log.error({ err }, 'The Temporal worker failed.');
    onFailure();
  });
  const wakeWhoIsDue = wakeWhenDue(journal, settings, events, () => leaving.signal.aborted);
  const schedules = new Schedules(client, journal, settings, home, worktrees, temporal.isEmbedded);
  const copySchedules = (): void =>
    void schedules.syncCopy().catch((err: unknown) => log.warn({ err }, 'The schedules and their copy may differ.'));
  const copying = setInterval(copySchedules, COPY_SCHEDULES_MS).unref();
  const catchUp = (): void => {
    copySchedules();
    wakeWhoIsDue();
    wakeAfterRestart(workflows, journal).catch((err: unknown) => log.warn({ err }, 'Not every open turn was woken.'));
  };
  catchUp();
  temporal.onRestart(catchUp);
  void sweepUntil(leaving.signal, workflows, journal, settings, log);

  return {
    schedules,
    catchUp,
    wakeWhoIsDue,
    async leave() {
      leaving.abort();
      clearInterval(copying);
      events.removeAllListeners('touched').removeAllListeners('admitted');
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.race([working.then(() => connection.close()), sleep(LEAVE_MS, undefined, { ref: false })]);
    },
  };
}
