import { EventEmitter, once } from 'node:events';
import { Mutex } from 'async-mutex';
import type { Logger } from 'pino';
import { isOnThread, KINDS } from '../../contract/policy';
import type { TurnEvent } from '../../contract/events';
import type { Note } from '../../contract/turn';
import { faultPoint } from '../fault-points';
import type { HostEvents } from '../journal/host-events';
import type { HostSettings } from '../journal/host-settings';
import { addToLog, type LogItem } from '../journal/log/log';
import { gotThrough } from '../journal/queue/got-through';
import { type Aside, postMessage } from '../journal/replies/outbox';
import { withoutValues } from '../journal/requests/overrides';
import { offerSteer } from '../journal/requests/steers';
import { addNote } from '../journal/runs/notes';
import { endRun } from '../journal/runs/run-ending';
import { markStarted, type SentRun } from '../journal/runs/runs';
import { countTokens, type Usage } from '../journal/runs/tokens';
import type { Journal } from '../journal/store/journal';
import { getTurn, type StoredTurn } from '../journal/store/turns';
import type { SnapshotStore } from '../snapshots/store';
import { Approvals } from './approvals';
import { Meter, TICK_MS } from './meter';
import { countRepeats } from './repeats';
import { type Circumstances, resultOf } from './result';
import type { RunHandle, RunListener, RunnerRequest } from './runner';

export interface WatchDependencies {
  journal: Journal;
  settings: () => HostSettings;
  events: HostEvents;
  snapshots: SnapshotStore;
  log: Pick<Logger, 'warn'>;
  publish: (event: TurnEvent) => void;
}

/**
 * Records what one live run does. It belongs to the host and not to an activity, so it records the run's end also while
 * Temporal is away. If anything goes wrong it closes, and the run is rejoined with a new watch.
 */
export class Watch implements RunListener {
  /** Why Turnkeep is ending the run. */
  cause: Circumstances['cause'];
  /** False while no activity waits for the run's end. */
  isAwaited = true;

  private phase: 'watching' | 'ending' | 'closed' = 'watching';
  private readonly journal: Journal;
  private readonly turn: StoredTurn;
  private readonly approvals: Approvals;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly steering = new Mutex();
  private readonly counting = new Mutex();
  private readonly meter: Meter;
  private readonly ticking: NodeJS.Timeout;
  /** A message waits in the outbox, and the workflow has not been told. */
  private hasNewMessage = false;
  private isStartRecorded: boolean;
  private gotThrough = false;

  constructor(
    private readonly deps: WatchDependencies,
    readonly handle: RunHandle,
    private readonly run: SentRun,
  ) {
    this.journal = deps.journal;
    this.turn = getTurn(deps.journal, run.turn);
    this.approvals = new Approvals(deps.journal, deps.settings, deps.events, handle, run);
    this.isStartRecorded = run.nativeId !== null;
    this.meter = new Meter(deps.journal, deps.settings, run.turn);
    this.ticking = setInterval(() => this.tick(), TICK_MS).unref();
    handle.listen(this);
  }

  get isClosed(): boolean {
    return this.phase === 'closed';
  }

  track(nativeId: string, fromStart: boolean): void {
    this.guard(() => {
      this.recordStart(nativeId);
      this.handle.track(nativeId, fromStart);
    });
  }

  /** For a run whose start was not seen: tracks it if it is running, and otherwise records its end. */
  async locate(refusal?: string): Promise<void> {
    const found = await this.handle.locate().catch((error: unknown) => {
      this.close();
      throw error;
    });
    if (found.is === 'running') this.track(found.nativeId, false);
    else await this.conclude(found.is === 'thread_lost' ? { cause: 'thread_lost' } : { refusal });
  }

  /** Resolves when the run needs a decision, or the watch has closed. */
  async untilDecisionNeeded(): Promise<void> {
    this.isAwaited = true;
    while (this.phase === 'ending' || (!this.isClosed && !this.needsDecision)) await once(this.changes, 'change');
    this.hasNewMessage = false;
    this.isAwaited = this.isClosed;
  }

  async untilClosed(): Promise<void> {
    while (!this.isClosed) await once(this.changes, 'change');
  }

  /** Called when the journal has a new steer, or the answer to an approval. */
  passInput(): void {
    this.passSteers();
    // A denial's note is a steer. Unless Codex has that first, the model acts on the denial without it.
    const afterSteers = (send: () => void): void => void this.steering.runExclusive(() => this.guard(send));
    this.guard(() => this.approvals.passAnswers(afterSteers));
  }

  /** Unless its end is on record, the run may still be running. */
  close({ isOver = false } = {}): void {
    if (this.isClosed) return;
    this.phase = 'closed';
    clearInterval(this.ticking);
    this.handle.close({ isOver });
    this.changes.emit('change');
  }

  onAccepted(): void {
    if (this.gotThrough) return;
    this.gotThrough = true;
    this.guard(() =>
      gotThrough(this.journal, this.deps.settings(), this.turn, this.run.sentAt, this.run.dispatch.model),
    );
  }

  onProgress(event: TurnEvent): void {
    this.guard(() => {
      const output =
        event.type === 'command_ended' && event.output && withoutValues(this.journal, this.turn, event.output);
      this.deps.publish(output ? { ...event, output } : event);
    });
  }

  onWork(item: LogItem): void {
    this.guard(() => {
      if (!addToLog(this.journal, this.run, item)) return;
      const count = (): Promise<void> => countRepeats(this.journal, this.deps.snapshots, this.run.turn, item);
      this.counting.runExclusive(count).then(
        () => this.tick(),
        (error: unknown) => this.onError(error),
      );
    });
  }

  onMessage(message: Aside): void {
    this.guard(() => {
      if (!KINDS[this.run.kind].works || !postMessage(this.journal, this.turn, this.run.key, message)) return;
      this.hasNewMessage = true;
      this.wakeWorkflow();
    });
  }

  onNote(note: Note): void {
    this.guard(() => addNote(this.journal, this.run.turn, note));
  }

  onTokens(usage: Usage): void {
    this.guard(() => countTokens(this.journal, this.run, usage));
    this.tick();
  }

  onRequest(request: RunnerRequest): void {
    this.guard(() => this.approvals.ask(request));
    this.changes.emit('change');
  }

  onRequestWithdrawn(id: RunnerRequest['id']): void {
    this.guard(() => this.approvals.withdraw(id));
  }

  onTakesSteers(): void {
    this.passSteers();
  }

  onAsleep(): void {
    this.guard(() => this.wakeWorkflow());
  }

  onSilent(): void {
    this.changes.emit('change');
  }

  onEnded(): void {
    this.conclude().catch((error: unknown) => this.onError(error));
  }

  onDisconnected(): void {
    // An ending that is under way either completes, or fails and closes.
    if (this.phase === 'watching') this.close();
  }

  onError(err: unknown): void {
    this.deps.log.warn({ err, turn: this.run.turn }, 'Lost sight of a run. It will be rejoined.');
    this.close();
  }

  private get needsDecision(): boolean {
    return (
      this.handle.isSilent || this.handle.isAsleep || this.approvals.waiting || this.hasNewMessage || this.isOverLimit
    );
  }

  private get isOverLimit(): boolean {
    return isOnThread(this.run) && this.meter.limit !== null;
  }

  private tick(): void {
    this.guard(() => {
      this.meter.tick(!this.approvals.waiting);
      if (this.isOverLimit) this.changes.emit('change');
    });
  }

  private wakeWorkflow(): void {
    if (!this.isAwaited) this.deps.events.emit('touched', this.run.turn, 'wake');
    this.changes.emit('change');
  }

  private recordStart(nativeId: string): void {
    if (!this.isStartRecorded) markStarted(this.journal, this.run, nativeId);
    this.isStartRecorded = true;
  }

  private async conclude(known: Circumstances = {}): Promise<void> {
    if (this.phase !== 'watching') return;
    this.phase = 'ending';
    try {
      await this.steering.waitForUnlock();
      const circumstances = { cause: this.cause, gotThrough: this.gotThrough, ...known };
      const report = await this.handle.report({ wasStopped: circumstances.cause === 'stopped' });
      if (report.nativeId !== null) this.recordStart(report.nativeId);
      const result = await resultOf(this.journal, this.run, report, circumstances, this.handle);
      faultPoint('before-ending');
      this.journal.write(() => {
        this.meter.tick(!this.approvals.waiting);
        this.meter.save();
        endRun(this.journal, this.deps.settings(), this.run, result);
      });
      this.close({ isOver: true });
      faultPoint('ended');
    } finally {
      this.close();
    }
  }

  /** One at a time and in order, each marked as offered before it goes. */
  private passSteers(): void {
    if (!KINDS[this.run.kind].works) return;
    const pass = async (): Promise<void> => {
      while (this.handle.takesSteers && this.phase === 'watching' && !this.cause) {
        const steer = offerSteer(this.journal, this.run.turn);
        if (steer === null) return;
        await this.handle.steer(steer.text, steer.clientId);
      }
    };
    this.steering.runExclusive(pass).catch((error: unknown) => this.onError(error));
  }

  private guard(act: () => void): void {
    try {
      if (!this.isClosed) act();
    } catch (error) {
      this.onError(error);
    }
  }
}
