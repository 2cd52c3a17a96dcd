import { dirname, join } from 'node:path';
import type * as Threads from 'node:worker_threads';

/**
 * Temporal's worker starts its thread for workflows when it is made, and waits while that loads much of the SDK again.
 * This starts the thread while the host is still loading, and hands it over when the SDK asks for one.
 */
export function startWorkflowThread(): void {
  const threads = module.require('node:worker_threads') as { Worker: typeof Threads.Worker };
  const { Worker } = threads;
  const file = join(dirname(require.resolve('@temporalio/worker')), 'workflow/workflow-worker-thread.js');
  const early = new Worker(file);
  threads.Worker = new Proxy(Worker, {
    construct(_, args: ConstructorParameters<typeof Worker>) {
      if (args[0] !== file) return new Worker(...args);
      threads.Worker = Worker;
      return early;
    },
  });
}
