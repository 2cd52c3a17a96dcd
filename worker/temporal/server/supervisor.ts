import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isBusy } from '../../../activities/os/busy';
import { endProcess, isAlive } from '../../../activities/os/processes';
import { messageOf } from '../../../contract/refusal';
import { unwritableHome } from '../../home/disk';
import { setAside } from './database';
import { type Launch, type Server, start } from './embedded';
import type { Patience, Silence } from './silence';

const WATCH_MS = 200;
const LONGEST_PAUSE_MS = 5000;

/** Starts the embedded server again when it has died, is stuck, or cannot use its database. */
export class Supervisor {
  readonly listeners: (() => void)[] = [];
  /** Why the last try to start it failed, while it is down. */
  failure: string | null = null;
  private watching = true;
  private restarting: Promise<void> | null = null;
  private pauseMs = WATCH_MS;

  constructor(
    private readonly launch: Launch,
    private server: Server,
    private readonly silence: Silence,
    private readonly log: Logger,
  ) {
    void this.watch();
  }

  get pid(): number | null {
    return isAlive(this.server.mark) ? this.server.mark.pid : null;
  }

  /** While one is starting, its own time limit applies. */
  isBusy(): boolean {
    return this.restarting !== null || isBusy(this.server.mark.pid);
  }

  async release(): Promise<void> {
    this.watching = false;
    await this.restarting;
  }

  private async watch(): Promise<void> {
    while (await sleep(this.pauseMs, undefined, { ref: false }).then(() => this.watching)) {
      try {
        const trouble = this.trouble(this.launch.patience());
        if (trouble !== null) await (this.restarting = this.restart(trouble));
      } catch (err) {
        this.log.debug({ err }, 'The embedded Temporal could not be looked at.');
      } finally {
        this.restarting = null;
      }
    }
  }

  private trouble(patience: Patience): 'down' | 'stuck' | 'damaged' | null {
    const isDamaged = this.server.complaints.blameDatabase();
    const isDown = !isAlive(this.server.mark);
    if (!isDamaged && !this.silence.isStuck(patience)) return isDown ? 'down' : null;
    // On a disk that takes nothing, the fault is the disk's, and a new server could not start.
    if (unwritableHome(this.launch.home) !== null) return isDown ? 'down' : null;
    return isDamaged ? 'damaged' : isDown ? 'down' : 'stuck';
  }

  private async restart(trouble: 'down' | 'stuck' | 'damaged'): Promise<void> {
    this.log.warn(`The embedded Temporal is ${trouble}. Starting it again.`);
    try {
      await endProcess(this.server.mark, { graceMs: 0 });
      if (trouble === 'damaged') setAside(this.launch.home);
      // The same ports, because the host's connections and the links that it gave out lead there.
      this.server = await start(this.launch, await this.launch.program(), this.server);
      this.silence.answered();
      this.failure = null;
      this.pauseMs = WATCH_MS;
      if (this.watching) for (const listener of this.listeners) listener();
    } catch (err) {
      this.log.error({ err }, 'The embedded Temporal could not be started again.');
      // What it said while failing has been weighed.
      this.server.complaints.skip();
      this.failure = messageOf(err);
      this.pauseMs = Math.min(this.pauseMs * 2, LONGEST_PAUSE_MS);
    }
  }
}
