import { setTimeout as sleep } from 'node:timers/promises';
import type { HostStatus } from '../contract/host-api';
import type { Home } from '../contract/home';
import { Refusal } from '../contract/refusal';
import type { Progress } from './host-program';
import { Unreachable, WrongHost, exchange, type Call, type Endpoint } from './http';
import { findHost, isAlive, readHostFile, startLocalHost } from './local-host';

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 500;
/** How long a call that is not a wait gives a host to come back. */
const CALL_PATIENCE_MS = 60_000;
/** How long a host may say that something it needs is away, as Temporal is while it restarts. */
const UNAVAILABLE_PATIENCE_MS = 3000;
/** After this long, a live process that does not answer may be a stranger with the dead host's pid. */
const SUSPECT_PID_MS = 5000;

/** The way to one host, across its restarts. */
export class HostConnection {
  /** Off for a client whose own environment is not the one that its host must have. */
  revives = true;
  private isReviving = false;

  constructor(
    public endpoint: Endpoint,
    /** Null for a host that is known only by its address. */
    readonly home: Home | null,
    readonly progress: Progress,
    private readonly callPatienceMs = CALL_PATIENCE_MS,
  ) {}

  /** Starts the home's host if it is not up. */
  static async local(
    home: Home,
    progress: Progress,
    signal?: AbortSignal,
  ): Promise<{ connection: HostConnection; status: HostStatus }> {
    const found = (await findHost(home, signal, progress)) ?? (await startLocalHost(home, { progress, signal }));
    if (found === null) throw new Error('The host did not start.');
    return { connection: new HostConnection(found, home, progress), status: found.status };
  }

  /** Calls a route that is safe to call twice. */
  call<T>(call: Call): Promise<T> {
    return this.persist((endpoint) => exchange<T>(endpoint, call), { signal: call.signal });
  }

  /** Repeats `attempt` until the host answers it. */
  async persist<T>(
    attempt: (endpoint: Endpoint) => Promise<T>,
    { signal, patienceMs = this.callPatienceMs }: { signal?: AbortSignal; patienceMs?: number },
  ): Promise<T> {
    let lostAt: number | undefined;
    let hasSaidSo = false;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        if (lostAt !== undefined) {
          await sleep(pauseMs, undefined, { signal });
          await this.relocate(Date.now() - lostAt, signal);
        }
        return await attempt(this.endpoint);
      } catch (error) {
        signal?.throwIfAborted();
        const lostMs = Date.now() - (lostAt ??= Date.now());
        if (error instanceof Refusal && error.code === 'unavailable') {
          if (lostMs < UNAVAILABLE_PATIENCE_MS || patienceMs === Infinity) continue;
          throw error;
        }
        // A restarted host has a new port, and another program may have the old one.
        if (!(error instanceof Unreachable || (this.home && error instanceof WrongHost))) throw error;
        if (lostMs >= patienceMs)
          throw new Unreachable(`The host at ${this.endpoint.url} does not answer: ${error.message}`);
        if (!hasSaidSo && pauseMs === LONGEST_PAUSE_MS) {
          hasSaidSo = true;
          this.progress(
            'The host is not up. Its turns are kept, and this goes on when it is back: turnkeep up --detach',
          );
        }
      }
    }
  }

  /** Finds where the host listens now. One that died is started again; one that `down` ended is left alone. */
  private async relocate(lostMs: number, signal: AbortSignal | undefined): Promise<void> {
    const { home, progress } = this;
    if (home === null) return;
    const file = readHostFile(home);
    if (file === null) throw new Unreachable('it was shut down. Start it with: turnkeep up --detach');
    if (isAlive(file.pid) && (lostMs < SUSPECT_PID_MS || (await findHost(home, signal)))) {
      this.endpoint = file;
      return;
    }
    if (this.isReviving || !this.revives) throw new Unreachable('it is still starting');
    progress('The host has gone. Starting it again.');
    this.isReviving = true;
    const isWanted = (): boolean => readHostFile(home) !== null;
    const found = await startLocalHost(home, { progress, signal, isWanted }).finally(() => (this.isReviving = false));
    if (found === null) throw new Unreachable('it was shut down');
    this.endpoint = found;
  }
}
