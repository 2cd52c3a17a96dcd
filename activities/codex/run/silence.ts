import type { Dispatch } from '../../journal/runs/runs';
import { readRollout } from '../rollout/rollout';
import type { Connection } from '../server/connection';
import { backgroundTerminals, orNull } from '../thread/native';

interface Dependencies {
  stallMs: () => number;
  /** Whether the run waits for a person, or for the time to retry. */
  isWaiting: () => boolean;
  onSilent: () => void;
  onError: (error: unknown) => void;
}

/** Notices a run from which nothing comes. Waiting for a person, a tool or a retry is no silence while Codex answers. */
export class Silence {
  isSilent = false;

  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;
  private heardAt = performance.now();
  private lastCalls = '';

  constructor(
    private readonly connection: Connection,
    private readonly dispatch: Dispatch,
    private readonly deps: Dependencies,
  ) {}

  heard(): void {
    this.isSilent = false;
    this.heardAt = performance.now();
  }

  start(afterMs = this.deps.stallMs()): void {
    if (!this.isStopped) this.timer = setTimeout(() => void this.check().catch(this.deps.onError), afterMs);
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private async check(): Promise<void> {
    const stallMs = this.deps.stallMs();
    const leftMs = (): number => this.heardAt + stallMs - performance.now();
    if (leftMs() > 0) {
      this.start(leftMs());
      return;
    }
    const { thread, rollout, offset } = this.dispatch;
    const tail = await readRollout(rollout, offset);
    const calls = `${tail?.callIds.length}/${tail?.pendingCalls}`;
    // A call can begin and end with no event, so a change in the calls since the last check is a sign of life.
    const busy = this.deps.isWaiting() || !!tail?.pendingCalls || (calls !== this.lastCalls && !!tail?.callIds.length);
    this.lastCalls = calls;
    if (busy) await orNull(backgroundTerminals(this.connection, thread));
    this.isSilent = !busy && leftMs() <= 0;
    if (this.isSilent) this.deps.onSilent();
    this.start();
  }
}
