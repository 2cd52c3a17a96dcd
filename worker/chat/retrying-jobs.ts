import type { Timings } from '../../contract/settings';

export function backOffMs({ retryMs, recheckMs }: Timings, failures: number): number {
  return Math.min(retryMs * 2 ** failures, Math.max(retryMs, recheckMs));
}

/** Resolves with when to do it again, with null when it is done, or with `failed` for a back-off. */
type Task = () => Promise<number | null | 'failed'>;

/** Named jobs, each of which runs one at a time and until it has nothing left to do. */
export class RetryingJobs {
  private readonly jobs = new Map<
    string,
    { running: boolean; again: boolean; failures: number; timer?: NodeJS.Timeout }
  >();

  constructor(
    private readonly signal: AbortSignal,
    private readonly timings: () => Timings,
    private readonly report: (error: unknown) => void,
  ) {
    signal.addEventListener('abort', () => this.jobs.forEach(({ timer }) => clearTimeout(timer)));
  }

  start(name: string, task: Task): void {
    if (this.signal.aborted) return;
    const job = this.jobs.get(name) ?? { running: false, again: false, failures: 0 };
    this.jobs.set(name, job);
    job.again = job.running;
    if (job.running) return;
    clearTimeout(job.timer);
    job.running = true;
    void task()
      .catch((error: unknown) => {
        this.report(error);
        return 'failed' as const;
      })
      .then((next) => {
        job.running = false;
        if (this.signal.aborted || (next === null && !job.again)) return void this.jobs.delete(name);
        job.failures = next === 'failed' ? job.failures + 1 : 0;
        const waitMs = next === 'failed' ? backOffMs(this.timings(), job.failures - 1) : (next ?? 0) - Date.now();
        job.timer = setTimeout(() => this.start(name, task), job.again ? 0 : Math.max(0, waitMs));
      });
  }
}
