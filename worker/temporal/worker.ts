import { DefaultLogger, type NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { packageFile } from '../../contract/home';
import type { Logger } from '../home/log';

export const WORKFLOW_BUNDLE = 'dist/workflow-bundle.js';

/** Sends the SDK's warnings to our log, and leaves the process's signals to us. */
export function installRuntime(log: Logger): void {
  const logger = new DefaultLogger('WARN', ({ message, meta }) => {
    log.warn({ err: meta?.error as unknown, workflowId: meta?.workflowId as unknown }, `Temporal: ${message}`);
  });
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: { logging: { forward: {}, filter: { core: 'ERROR', other: 'ERROR' } } },
    });
  } catch {
    // A program that embeds a host may have its own runtime already.
  }
}

/**
 * The SDK cuts off workflow code after 5 s by the clock, as when the host was frozen in the midst of it, and Node aborts
 * the process on such a cut (nodejs/node#38503). The SDK reads this option, but leaves it out of its public type.
 */
const NO_CUT_OFF = { isolateExecutionTimeout: 2 ** 31 - 1 };

export function createWorker(
  connection: NativeConnection,
  namespace: string,
  taskQueue: string,
  activities: object,
): Promise<Worker> {
  return Worker.create({
    connection,
    namespace,
    taskQueue,
    activities,
    workflowBundle: { codePath: packageFile(WORKFLOW_BUNDLE) },
    // The journal's permits are the limit on runs.
    maxConcurrentActivityTaskExecutions: 10_000,
    // One thread runs all workflow tasks, and after a restart each is a replay of up to 0.3 s. The default of 40 at once
    // would time out together and be replayed again. A poll takes a slot too, which leaves two for eager starts.
    maxConcurrentWorkflowTaskExecutions: 6,
    maxConcurrentWorkflowTaskPolls: 4,
    nonStickyToStickyPollRatio: 0.5,
    // A workflow that only waits is cheaper to replay than to keep.
    maxCachedWorkflows: 200,
    // How long a task waits for a host that has died before the next one gets it.
    stickyQueueScheduleToStartTimeout: '2s',
    ...NO_CUT_OFF,
  });
}
