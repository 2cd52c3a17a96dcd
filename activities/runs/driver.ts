import type { Limit } from '../../contract/states';
import type { RunPlan } from '../../contract/steps';
import { Commands } from '../commands/commands';
import type { Shell } from '../commands/shell';
import type { HostEvents } from '../journal/host-events';
import type { HostSettings } from '../journal/host-settings';
import { recordCutOff } from '../journal/jobs/spending';
import { noteHalted } from '../journal/runs/controls';
import { endRun } from '../journal/runs/run-ending';
import { liveRun, type SentRun, sentRuns, whyNotSendable } from '../journal/runs/runs';
import { type Journal, JournalRefusal, stored } from '../journal/store/journal';
import { getTurn, updateTurn } from '../journal/store/turns';
import { KeyedMutex } from '../os/keyed-mutex';
import { HeadStart } from '../snapshots/head-start';
import type { SnapshotStore } from '../snapshots/store';
import { contextOf, runContextOf } from './context';
import { Meter } from './meter';
import { resultOf } from './result';
import type { RunHandle, Runner } from './runner';
import { send } from './send';
import { Watch, type WatchDependencies } from './watch';

const SHOW_RUN_AFTER_MS = 2000;

interface Dependencies extends WatchDependencies {
  runner: Runner;
  shell: Shell;
}

/** Carries out the steps that concern a run. For each turn it does one thing at a time, whoever asks and how often. */
export class Driver {
  readonly journal: Journal;
  readonly settings: () => HostSettings;
  readonly events: HostEvents;
  readonly runner: Runner;
  readonly snapshots: SnapshotStore;
  readonly commands: Commands;

  private readonly watches = new Map<string, Watch>();
  private readonly mutexes = new KeyedMutex();
  private readonly threadUsers = new KeyedMutex();
  private readonly headStart: HeadStart;

  constructor(private readonly deps: Dependencies) {
    ({ journal: this.journal, settings: this.settings, events: this.events, runner: this.runner } = deps);
    this.snapshots = deps.snapshots;
    this.commands = new Commands(deps);
    this.headStart = new HeadStart(deps.journal, deps.snapshots, deps.events);
    this.events.on('record', ({ turn, type }) => {
      if (type === 'steer' || type === 'approval_answered') this.watchOf(turn)?.passInput();
    });
  }

  /** Undefined unless this host is following a live run of the turn. */
  watchOf(turn: string): Watch | undefined {
    const watch = this.watches.get(turn);
    return watch?.isClosed ? undefined : watch;
  }

  /** A Codex whose requests are refused renews its token again and again. */
  get mayBeRenewingLogin(): boolean {
    return [...this.watches.values()].some((watch) => watch.handle.isUnanswered);
  }

  async run(name: string, plan: RunPlan): Promise<void> {
    const { journal, settings, runner, snapshots, headStart, startWatch } = this;
    await this.exclusively(name, async () => {
      if (whyNotSendable(journal, settings(), name, plan) !== null) return;
      try {
        await this.usingThread(getTurn(journal, name).conversation, () =>
          send({ journal, settings, runner, snapshots, headStart, startWatch }, name, plan),
        );
      } catch (error) {
        if (!(error instanceof JournalRefusal && error.rule === 'out_of_phase')) throw error;
      }
    });
    await this.watchOf(name)?.untilDecisionNeeded();
  }

  /** Sending a run, probing and handing over each load the conversation's thread in their own way, so they take turns. */
  usingThread<T>(conversation: string, act: () => Promise<T>): Promise<T> {
    return this.threadUsers.run(conversation, act);
  }

  probeThread(...[thread, conversation, ...rest]: Parameters<Runner['probeThread']>): Promise<void> {
    return this.usingThread(conversation.name, () => this.runner.probeThread(thread, conversation, ...rest));
  }

  async follow(name: string): Promise<void> {
    await this.exclusively(name, () => this.rejoin(name));
    await this.watchOf(name)?.untilDecisionNeeded();
  }

  interrupt(name: string): Promise<void> {
    return this.exclusively(name, async () => {
      const watch = this.watchOf(name);
      if (watch?.handle.isAsleep) await this.cutShort(watch, 'question');
      else if (watch?.handle.isSilent) await this.cutShort(watch, 'stalled');
    });
  }

  halt(name: string): Promise<void> {
    return this.exclusively(name, async () => {
      if (await this.endEverything(name, 'stopped')) noteHalted(this.journal, name);
    });
  }

  cutOff(name: string, limit: Limit): Promise<void> {
    return this.exclusively(name, async () => {
      // A resume or an edit of the config may have come since this was decided.
      if (new Meter(this.journal, this.settings, name).limit === null) return;
      if (await this.endEverything(name, 'limit')) recordCutOff(this.journal, name, limit);
    });
  }

  /** False if the run's end is not on record yet. */
  private async endEverything(name: string, cause: 'stopped' | 'limit'): Promise<boolean> {
    await this.commands.end(name);
    await this.stopLiveRun(name, await this.runner.connect().catch(() => null), cause);
    if (liveRun(this.journal, name)) return false;
    await this.endWhatIsLeft(name);
    return true;
  }

  private readonly startWatch = (handle: RunHandle, run: SentRun): Watch => {
    const watch = new Watch(this.deps, handle, run);
    this.watches.set(run.turn, watch);
    const wake = (): boolean => this.events.emit('touched', run.turn, 'wake');
    // Lets the workflow's `status` query show the run. A run that is over at once needs no such wake.
    const show = setTimeout(() => watch.isClosed || wake(), SHOW_RUN_AFTER_MS).unref();
    void watch.untilClosed().then(() => {
      clearTimeout(show);
      if (this.watches.get(run.turn) === watch) this.watches.delete(run.turn);
      // No activity waits on a run that is held for approval.
      if (!watch.isAwaited) wake();
    });
    return watch;
  };

  private async rejoin(name: string, cause?: 'stopped' | 'limit'): Promise<void> {
    const run = liveRun(this.journal, name);
    if (!run || this.watchOf(name)) return;
    const handle = await this.runner.follow(runContextOf(this.journal, this.settings(), run));
    if (getTurn(this.journal, name).obstacle !== null) updateTurn(this.journal, name, { obstacle: null });
    const watch = this.startWatch(handle, run);
    watch.cause = cause;
    await watch.locate();
  }

  private async stopLiveRun(name: string, process: string | null, cause: 'stopped' | 'limit'): Promise<void> {
    const run = liveRun(this.journal, name);
    if (!run) return;
    // A run whose process is gone needs no rejoin, which might fail for ever.
    if (run.dispatch.codex !== process && !this.watchOf(name)) {
      const report = await this.runner.reportAbandoned(runContextOf(this.journal, this.settings(), run));
      const result = await resultOf(this.journal, run, report, { cause }, null);
      endRun(this.journal, this.settings(), run, result);
      return;
    }
    await this.rejoin(name, cause);
    const watch = this.watchOf(name);
    if (watch) await this.cutShort(watch, cause);
  }

  private async cutShort(watch: Watch, cause: Watch['cause']): Promise<void> {
    watch.cause = cause;
    await watch.handle.interrupt();
    // If the end is never reported, the run is rejoined and read back.
    const impatience = setTimeout(() => watch.close(), this.runner.patienceMs);
    await watch.untilClosed();
    clearTimeout(impatience);
  }

  private async endWhatIsLeft(name: string): Promise<void> {
    const context = contextOf(this.journal, this.settings(), name);
    // Once the turn has given up its place, what runs on the thread may be the next turn's.
    if (!context.turn.placed) return;
    const runs = sentRuns(this.journal, name);
    const withScripts = runs.findLast(({ ending }) => ending?.outcome !== 'stopped' && ending?.background);
    const left = {
      threads: [...new Set(runs.map(({ dispatch }) => dispatch.thread))],
      spared: stored<string[]>(context.turn.spared) ?? [],
      scriptsOn: withScripts?.dispatch.thread ?? null,
    };
    await this.runner.halt(left, context);
  }

  private exclusively(name: string, act: () => Promise<void>): Promise<void> {
    return this.mutexes.run(name, act);
  }
}
