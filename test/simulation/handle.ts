/** The `RunHandle` interface, on one native turn of the model of Codex. */
import type { SentRun } from '../../activities/journal/runs/runs';
import type { RunHandle, RunListener, RunnerRequest, Whereabouts } from '../../activities/runs/runner';
import { reportOf } from './report';
import type { World } from './world';

interface Owner {
  handles: Set<Handle>;
  mustBeAlive(): void;
}

export class Handle implements RunHandle {
  /** Names one sending of a run. */
  readonly id: string;
  readonly isUnanswered = false;
  /** Nobody steers in a story. */
  readonly takesSteers = false;
  listener: RunListener;
  private isTracking = false;

  constructor(
    private readonly world: World,
    private readonly owner: Owner,
    private readonly run: SentRun,
  ) {
    this.id = `${run.turn}/${run.key}/${run.sends}`;
  }

  get native() {
    return this.world.codex.natives.get(this.id);
  }

  get isSilent() {
    return this.native?.pause === 'silent';
  }

  get isAsleep() {
    return this.native?.pause === 'asleep';
  }

  listen(listener: RunListener) {
    this.listener = listener;
    this.owner.handles.add(this);
  }

  async locate(): Promise<Whereabouts> {
    return this.native?.outcome === null ? { is: 'running', nativeId: this.id } : { is: 'over' };
  }

  track() {
    this.isTracking = true;
    this.tell();
  }

  /** Reports the native turn as it stands, so much of it is reported again and again. */
  tell() {
    const { native, listener } = this;
    if (!this.isTracking) return;
    if (native.output) listener.onAccepted();
    if (native.asked) listener.onMessage({ id: 'asked', text: native.asked, isQuestion: true });
    if (native.approval) {
      const approval = { kind: 'command', source: 'call', subject: 'rm', reason: null } as const;
      listener.onRequest({ id: native.approval.id, method: 'approve', what: 'a command', approval });
    }
    if (this.isSilent) listener.onSilent();
    if (this.isAsleep) listener.onAsleep();
    if (native.outcome !== null) listener.onEnded();
  }

  async steer() {}

  answer({ id }: RunnerRequest) {
    if (this.native.approval?.id === id) this.native.approval.answer();
  }

  async interrupt() {
    this.owner.mustBeAlive();
    if (this.native.outcome === null) this.world.codex.end(this.native, 'interrupted');
    this.tell();
  }

  async report() {
    return reportOf(this.world, this.native, this.run);
  }

  async readInventory() {
    return this.world.codex.inventoryOf(this.run.turn);
  }

  close() {
    this.isTracking = false;
    this.owner.handles.delete(this);
  }
}
