import { messageOf } from '../../../contract/refusal';
import type { RunPlan } from '../../../contract/steps';
import { noteHalted } from '../../journal/runs/controls';
import { beginSharedWait } from '../../journal/queue/shared-waits';
import { type Journal, JournalRefusal } from '../../journal/store/journal';
import { endRun } from '../../journal/runs/run-ending';
import { liveRun, type SentRun, whyNotSendable } from '../../journal/runs/runs';
import { getTurn, updateTurn } from '../../journal/store/turns';
import { CodexError, type Connection } from '../server/connection';
import { endWhatIsLeft } from './halt';
import { IdleThreads } from '../thread/idle-threads';
import { lacksLogin } from '../server/login';
import { endActiveTurn } from '../thread/native';
import { locate } from './rejoin';
import { resultOf } from '../result/run-result';
import { isFinalRefusal, send } from './send';
import type { CodexServer } from '../server/server';
import { Obstructed } from '../thread/threads';
import { Watch, type WatchDependencies } from './watch';
import type { Home } from '../../../contract/home';
import type { HostSettings } from '../../journal/host-settings';
import type { HostEvents } from '../../journal/host-events';

const NEWS_MS = 2000;

interface Dependencies extends WatchDependencies {
  home: Home;
  childEnv: () => NodeJS.ProcessEnv;
}

/** The host's hold on Codex's runs. What it does for one turn it does one thing at a time, whoever asks and how often. */
export class Driver {
  readonly journal: Journal;
  readonly settings: () => HostSettings;
  readonly home: Home;
  readonly events: HostEvents;
  readonly server: CodexServer;
  readonly childEnv: Dependencies['childEnv'];

  private readonly watches = new Map<string, Watch>();
  private readonly queues = new Map<string, Promise<unknown>>();
  private readonly idleThreads: IdleThreads;
  private readonly loggedIn = new WeakSet<Connection>();

  constructor(private readonly deps: Dependencies) {
    ({ journal: this.journal, server: this.server, childEnv: this.childEnv } = deps);
    ({ settings: this.settings, home: this.home, events: this.events } = deps);
    this.idleThreads = new IdleThreads(deps.journal);
    this.events.on('record', ({ turn, type }) => {
      if (type === 'steer' || type === 'approval_answered') this.watching(turn)?.lookAtJournal();
    });
  }

  watching(turn: string): Watch | undefined {
    const watch = this.watches.get(turn);
    return watch?.over ? undefined : watch;
  }

  /** A Codex whose requests are refused renews its token again and again. */
  get mayBeRenewingLogin(): boolean {
    return [...this.watches.values()].some((watch) => watch.signs.retrying);
  }

  watch(connection: Connection, run: SentRun): Watch {
    const watch = new Watch(this.deps, connection, run);
    this.watches.set(run.turn, watch);
    // Lets the workflow's `status` query show the run. A run that is over at once needs no such wake.
    const news = setTimeout(() => watch.over || this.events.emit('touched', run.turn, 'wake'), NEWS_MS).unref();
    void watch.end().then(() => {
      clearTimeout(news);
      if (this.watches.get(run.turn) === watch) this.watches.delete(run.turn);
      // No activity waits on a run that is held for approval.
      if (!watch.attended) this.events.emit('touched', run.turn, 'wake');
      if (watch.phase === 'concluded') this.idleThreads.add(connection, run.dispatch.thread);
    });
    return watch;
  }

  async run(name: string, plan: RunPlan): Promise<void> {
    await this.inTurn(name, async () => {
      if (whyNotSendable(this.journal, this.settings(), name, plan) !== null) return;
      try {
        const { connection, login } = await this.server.connectAfresh().catch(codexDown);
        if (!this.loggedIn.has(connection) && (await lacksLogin(connection))) {
          beginSharedWait(this.journal, 'login', { turn: name, sentAt: Date.now(), login, resetAt: null });
          return;
        }
        this.loggedIn.add(connection);
        await send(this, connection, login, getTurn(this.journal, name), plan);
      } catch (error) {
        if (error instanceof JournalRefusal && error.rule === 'out_of_phase') return;
        if (!(error instanceof CodexError) || liveRun(this.journal, name)) throw error;
        throw new Obstructed(isFinalRefusal(error) ? 'refused' : 'codex_down', error.message);
      }
    });
    await this.watching(name)?.attention();
  }

  async follow(name: string): Promise<void> {
    await this.inTurn(name, () => this.rejoin(name));
    await this.watching(name)?.attention();
  }

  interrupt(name: string): Promise<void> {
    return this.inTurn(name, async () => {
      const watch = this.watching(name);
      if (watch?.signs.asleep) await this.endRun(watch, 'question');
      else if (watch?.silent) await this.endRun(watch, 'stalled');
    });
  }

  halt(name: string): Promise<void> {
    return this.inTurn(name, async () => {
      const connection = await this.server.connect().catch(() => null);
      await this.stopLiveRun(name, connection);
      if (liveRun(this.journal, name)) return;
      await endWhatIsLeft(
        this.journal,
        this.settings,
        this.home,
        connection?.isOpen ? connection : null,
        getTurn(this.journal, name),
      );
      noteHalted(this.journal, name);
    });
  }

  private async stopLiveRun(name: string, connection: Connection | null): Promise<void> {
    const run = liveRun(this.journal, name);
    if (!run) return;
    // A run whose Codex is gone needs no rejoin, which might fail for ever.
    if (run.dispatch.codex !== connection?.process && !this.watching(name)) {
      endRun(
        this.journal,
        this.settings(),
        run,
        await resultOf(this, null, run, { native: null, items: [], cause: 'stopped' }),
      );
      return;
    }
    await this.rejoin(name, 'stopped');
    const watch = this.watching(name);
    if (watch) await this.endRun(watch, 'stopped');
  }

  private async rejoin(name: string, cause?: 'stopped'): Promise<void> {
    const run = liveRun(this.journal, name);
    if (!run || this.watching(name)) return;
    const connection = await this.server.connect().catch(codexDown);
    if (getTurn(this.journal, name).obstacle !== null) updateTurn(this.journal, name, { obstacle: null });
    const watch = this.watch(connection, run);
    watch.cause = cause;
    await locate(this, watch);
  }

  /** A Codex that will not end a turn is itself ended. Its other runs are recovered as after any crash. */
  private async endRun(watch: Watch, cause: 'stopped' | 'stalled' | 'question'): Promise<void> {
    const { connection, run } = watch;
    watch.cause = cause;
    if (!(await endActiveTurn(connection, run.dispatch.thread, this.server.patienceMs())))
      await this.server.replace(connection);
    // If the end event never comes, the run is read back.
    const impatience = setTimeout(() => watch.letGo(), this.server.patienceMs());
    await watch.end();
    clearTimeout(impatience);
  }

  private async inTurn(name: string, act: () => Promise<void>): Promise<void> {
    const acting = (this.queues.get(name) ?? Promise.resolve()).then(act);
    const settled = acting.catch(() => undefined);
    this.queues.set(name, settled);
    await settled;
    if (this.queues.get(name) === settled) this.queues.delete(name);
    await acting;
  }
}

export function codexDown(error: unknown): never {
  throw new Obstructed('codex_down', messageOf(error));
}
