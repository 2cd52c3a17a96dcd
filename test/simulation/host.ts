/** A host that can die before or after any write, and the Temporal server that outlives it. */
import { createActivities } from '../../activities';
import { HostEvents } from '../../activities/journal/host-events';
import { hostSettings } from '../../activities/journal/host-settings';
import { Journal } from '../../activities/journal/store/journal';
import { getTurn, openTurns } from '../../activities/journal/store/turns';
import { Driver } from '../../activities/runs/driver';
import { localSource } from '../../activities/sources/local';
import type { RunPlan } from '../../contract/steps';
import { wakeWhenDue } from '../../worker/temporal/waker';
import { turn as turnWorkflow } from '../../workflows/turn';
import { callActivity } from './activity';
import { MINUTE, SECOND } from './clock';
import type { Native } from './codex';
import { Mishap } from './mishap';
import { SimulatedRunner } from './runner';
import { ActivityFailure, Execution } from './temporal';
import type { World } from './world';

const HEARTBEAT_TIMEOUT_MS = 30 * SECOND;

export class Host {
  /** While the host is down, this is the dead one's: it can be read, and refuses to write. */
  journal: Journal;
  readonly settings = () => hostSettings(this.world.settings, this.world.home);
  up = false;
  readonly executions = new Map<string, Execution>();
  private runner: SimulatedRunner;
  private activities: ReturnType<typeof createActivities>;
  private died: { promise: Promise<never>; reject: (error: Error) => void };
  private readonly backlog: (() => void)[] = [];

  constructor(private readonly world: World) {}

  start() {
    const { home, clock, dice, odds, promises } = this.world;
    const dead = this.journal;
    const { settings } = this;
    const events = new HostEvents();
    const journal = (this.journal = Journal.open(home, 'sim', events));
    dead?.close();
    this.addFaults(journal);
    const runner = (this.runner = new SimulatedRunner(this.world));
    const log = { warn: ({ err }) => void (err instanceof Mishap || this.world.fail(err)) };
    const { workshop } = this.world;
    const [shell, snapshots, worktrees] = [workshop.shellOf(runner), workshop.snapshots, workshop.worktreesOf(journal)];
    const driver = new Driver({ journal, settings, events, runner, shell, snapshots, log, publish: () => undefined });
    const sources = { local: localSource(journal, settings), chat: this.world.chat };
    this.activities = createActivities({ driver, sources, worktrees, uiUrlOf: () => null, searchable: false });
    let reject;
    this.died = { promise: new Promise((_, rejectIt) => (reject = rejectIt)), reject };
    this.died.promise.catch(() => undefined);
    this.up = true;

    const isAlive = () => this.up && this.journal === journal;
    const soon = (act: () => void) => clock.after(dice.between(1, 30), () => isAlive() && act());
    events.on('admitted', (turn) => soon(() => this.signal(turn, 'wake')));
    events.on('touched', (turn, by) => soon(() => dice.chance(odds.wakeLost) || this.signal(turn, by)));
    events.on('record', (record) => {
      promises.onRecord(record);
      if (record.type === 'handoff_sent') this.world.people.seeHandoff(JSON.parse(record.data).recipient);
      if (record.type === 'run_ended' && JSON.parse(record.data).outcome === 'usage_limit')
        this.world.people.seeLimit();
    });
    wakeWhenDue(journal, settings, events, () => !isAlive());
    for (const act of this.backlog.splice(0)) this.whenUp(act);
    for (const { name } of openTurns(journal)) soon(() => this.signal(name, 'wake'));
  }

  die() {
    if (!this.up) return;
    const { clock, dice } = this.world;
    this.world.note('the host dies');
    this.end();
    clock.after(dice.pick([SECOND, 5 * SECOND, 2 * MINUTE]), () => this.start());
  }

  end() {
    this.up = false;
    this.runner.isDead = true;
    this.died.reject(new Mishap('The host died.'));
  }

  whenUp(act: () => void) {
    if (this.up) act();
    else this.backlog.push(act);
  }

  hear(native: Native) {
    for (const handle of [...this.runner.handles]) if (this.up && handle.native === native) handle.tell();
  }

  loseCodex() {
    if (this.up) for (const handle of [...this.runner.handles]) handle.listener.onDisconnected();
  }

  /** Starts the turn's workflow if it has none. */
  signal(name: string, signal: string, payload?: unknown) {
    if (!this.executions.has(name)) {
      const execution = new Execution(getTurn(this.journal, name).workflowId, {
        local: (activity, args) => this.local(name, activity, args),
        outside: (activity, args) => this.outside(name, activity, args),
        timer: (ms, fire) =>
          this.world.clock.after(ms, () => this.whenUp(() => (this.world.promises.onNews(), fire()))),
      });
      this.executions.set(name, execution);
      execution.run(turnWorkflow, null, { signals: 0 }).catch(this.world.fail);
    }
    this.executions.get(name).signal(signal, payload);
  }

  private addFaults(journal: Journal) {
    const { dice, odds } = this.world;
    const { db } = journal;
    // Power loss is not simulated, so there is no need to wait for the disk.
    db.pragma('synchronous = OFF');
    const write = journal.write.bind(journal);
    const mayDie = () => {
      if (this.journal === journal && dice.chance(odds.hostDies)) this.die();
      if (this.journal !== journal || !this.up) throw new Mishap('The host died.');
    };
    journal.write = (change) => {
      if (db.inTransaction) return write(change);
      mayDie();
      const result = write(() => {
        const changed = change();
        if (dice.chance(odds.diskFull)) throw new Mishap('The disk is full.');
        return changed;
      });
      mayDie();
      return result;
    };
  }

  /** Temporal hands nothing to a worker that is down. */
  private async hop(ms = this.world.dice.between(1, 30)) {
    await this.world.clock.sleep(ms);
    await new Promise<void>((resolve) => this.whenUp(resolve));
  }

  /** Tried until it succeeds, and sometimes once more. */
  private async local(name: string, activity: string, args: unknown[]) {
    const { dice, odds, promises } = this.world;
    for (;;) {
      await this.hop();
      promises.onStep(name, activity, args);
      try {
        const observed = await this.activities[activity](...args);
        if (!dice.chance(odds.stepTwice)) return promises.onObserved(observed);
      } catch (error) {
        if (!(error instanceof Mishap)) this.world.fail(error);
      }
    }
  }

  private async outside(name: string, activity: string, args: unknown[]) {
    const { dice, odds, promises } = this.world;
    const goesOn = activity === 'run' && (args[1] as RunPlan).kind === 'continue';
    if (goesOn && odds.powerCutAfterPlan > 0 && dice.chance(odds.powerCutAfterPlan)) this.world.strike('powerCut');
    await this.hop();
    promises.onStep(name, activity, args);
    const { journal } = this;
    const attempt = () => callActivity(this.died.promise, () => this.activities[activity](...args));
    try {
      let observed = await attempt();
      if (this.up && dice.chance(odds.stepTwice)) observed = await attempt();
      if (!this.up) throw new Mishap('The host died.');
      if (observed.seen.images) promises.of(name).imagesFit = this.world.provider.takesImages;
      await this.hop();
      return promises.onObserved(observed);
    } catch (error) {
      if (!(error instanceof Mishap)) this.world.fail(error);
      await this.hop(this.up && this.journal === journal ? 10 : HEARTBEAT_TIMEOUT_MS);
      throw new ActivityFailure();
    }
  }
}
