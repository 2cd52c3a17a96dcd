/** Stands in for `@temporalio/workflow`, so that the real workflow runs on the simulation's clock. */
import { AsyncLocalStorage } from 'node:async_hooks';

export interface Runtime {
  local(name: string, args: unknown[]): Promise<unknown>;
  outside(name: string, args: unknown[]): Promise<unknown>;
  /** Returns a way to call the timer off. */
  timer(ms: number, fire: () => void): () => void;
}

export class ActivityFailure extends Error {}
export class ApplicationFailure extends Error {}
class ContinuedAsNew {
  constructor(readonly args: unknown[]) {}
}

const current = new AsyncLocalStorage<Execution>();

export class Execution {
  readonly handlers = new Map<string, (payload?: unknown) => void>();
  readonly conditions = new Set<() => boolean>();
  historyLength = 0;
  closed = false;

  constructor(
    readonly workflowId: string,
    readonly runtime: Runtime,
  ) {}

  async run(workflow, ...args: unknown[]) {
    for (;;) {
      try {
        await current.run(this, workflow, ...args);
        return void (this.closed = true);
      } catch (error) {
        if (!(error instanceof ContinuedAsNew)) throw error;
        ({ args } = error);
        this.historyLength = 0;
      }
    }
  }

  signal(name: string, payload?: unknown) {
    if (!this.closed) current.run(this, () => this.handlers.get(name)(payload));
  }

  /** True if some condition came true, which lets the workflow move. */
  unblock() {
    return [...this.conditions].filter((check) => check()).length > 0;
  }
}

export function condition(isTrue: () => boolean, timeoutMs?: number) {
  const { conditions, runtime } = current.getStore();
  return new Promise((resolve) => {
    const end = (result: boolean) => {
      callOff?.();
      conditions.delete(check);
      resolve(result);
      return true;
    };
    const check = () => isTrue() && end(true);
    const callOff = timeoutMs === undefined ? null : runtime.timer(timeoutMs, () => end(false));
    if (!check()) conditions.add(check);
  });
}

function proxy(kind: 'local' | 'outside') {
  const call = (name: string, args: unknown[]) => {
    const execution = current.getStore();
    execution.historyLength += 8;
    return execution.runtime[kind](name, args);
  };
  const activity =
    (name: string) =>
    (...args: unknown[]) =>
      call(name, args);
  return () => new Proxy({}, { get: (_, name: string) => activity(name) });
}

export const proxyLocalActivities = proxy('local');
export const proxyActivities = proxy('outside');
export const ActivityCancellationType = {};

/** A cancelled activity's work goes on in the host, and the workflow no longer waits for it. */
export class CancellationScope {
  static current = () => ({ cancelRequested: new Promise(() => undefined) });
  static nonCancellable = (act) => act();
  run = (act) => act();
  cancel = () => undefined;
}

export function workflowInfo() {
  const { workflowId, historyLength } = current.getStore();
  return { workflowId, historyLength, firstExecutionRunId: 'run', namespace: 'default', taskQueue: 'turnkeep/sim' };
}

export const continueAsNew = (...args: unknown[]) => Promise.reject(new ContinuedAsNew(args));
export const defineSignal = (name: string) => name;
export const defineQuery = defineSignal;
export const setHandler = (name: string, handler) => current.getStore().handlers.set(name, handler);
export const setCurrentDetails = () => undefined;
/** No simulated workflow has a history from an earlier release. */
export const patched = () => true;
