/** Runs a function on a thread of its own, so that the host goes on answering. This file is that thread's program too. */
import { createRequire } from 'node:module';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { Mutex } from 'async-mutex';
import { packageFile } from '../../contract/home';
import { Refusal, type RefusalCode } from '../../contract/refusal';

interface Task {
  module: string;
  name: string;
  input: unknown;
}

type Outcome<T> = { result: T } | { code: RefusalCode; message: string };

/** One at a time, since each may take hundreds of megabytes. */
const turnstile = new Mutex();

/** `module` is the file of this package that exports `work`. Its input and result are copied, but for `moved`. */
export function offThread<Input, T>(
  module: string,
  work: (input: Input) => T,
  input: Input,
  moved: ArrayBuffer[] = [],
): Promise<T> {
  const task: Task = { module: packageFile(`dist/${module}.js`), name: work.name, input };
  return turnstile.runExclusive(async () => {
    const program = packageFile('dist/activities/os/off-thread.js');
    const thread = new Worker(program, { workerData: task, transferList: moved, execArgv: [] });
    const outcome = await new Promise<Outcome<T>>((resolve, reject) => {
      thread.on('message', resolve).on('error', reject);
      thread.on('exit', () => reject(new Error(`The thread for ${work.name} ended with no result.`)));
    });
    if ('result' in outcome) return outcome.result;
    throw new Refusal(outcome.code, outcome.message);
  });
}

function perform({ module, name, input }: Task): Outcome<unknown> {
  const exported = createRequire(__filename)(module) as Record<string, (input: unknown) => unknown>;
  try {
    return { result: exported[name]?.(input) };
  } catch (error) {
    if (error instanceof Refusal) return { code: error.code, message: error.message };
    throw error;
  }
}

if (require.main === module) parentPort?.postMessage(perform(workerData as Task));
