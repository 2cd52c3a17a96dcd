/** A host that can die before or after any write, and the Temporal server that outlives it. */
import { journalActivities } from '../../activities/journal/activities';
import { factsOf } from '../../activities/journal/reading/facts';
import { Journal } from '../../activities/journal/store/journal';
import { noteObstacle } from '../../activities/journal/runs/runs';
import { getTurn, openTurns, originOf } from '../../activities/journal/store/turns';
import { checkSource, deliver } from '../../activities/sources/activities';
import { localSource, localVerdict, mayStillAsk } from '../../activities/sources/local';
import type { ActivityResult } from '../../contract/facts';
import { wakeWhenDue } from '../../worker/temporal/waker';
import { turn as turnWorkflow } from '../../workflows/turn';
import { MINUTE, SECOND } from './clock';
import type { Native } from './codex';
import { Driver, Mishap, Obstructed } from './driver';
import { ActivityFailure, Execution } from './temporal';
import type { World } from './world';
import { hostSettings } from '../../activities/journal/host-settings';
import { HostEvents } from '../../activities/journal/host-events';

const HEARTBEAT_TIMEOUT_MS = 30 * SECOND;

export class Host {
  /** While the host is down, this is the dead one's: it can be read, and refuses to write. */
  journal: Journal;
  readonly settings = () => hostSettings(this.world.settings, this.world.home);
  up = false;
  readonly executions = new Map<string, Execution>();
  private driver: Driver;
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
    this.driver = new Driver(this.world, journal, settings, events);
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
      if (record.type === 'approval_answered') soon(() => this.hear(this.driver.watches.get(record.turn)?.native));
    });
    wakeWhenDue(journal, settings, events, () => !isAlive());
    for (const act of this.backlog.splice(0)) this.whenUp(act);
    for (const { name } of openTurns(journal)) soon(() => this.signal(name, 'wake'));
  }

  die() {
    if (!this.up) return;
    const { clock, dice } = this.world;
    this.world.note('the host dies');
    this.up = false;
    this.died.reject(new Mishap('The host died.'));
    clock.after(dice.pick([SECOND, 5 * SECOND, 2 * MINUTE]), () => this.start());
  }

  whenUp(act: () => void) {
    if (this.up) act();
    else this.backlog.push(act);
  }

  hear(native: Native | undefined) {
    if (this.up && native) this.driver.hear(native);
  }

  loseCodex() {
    if (this.up) for (const name of [...this.driver.watches.keys()]) this.driver.letGo(name);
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

  private observe = (name: string): Pick<ActivityResult, 'facts'> => {
    const { journal, settings } = this;
    const turn = getTurn(journal, name);
    const watch = this.driver.watches.get(name);
    const isLocal = originOf(turn).type === 'local';
    const source = isLocal
      ? localVerdict(journal, settings(), turn)
      : mayStillAsk(journal, settings(), turn)
        ? null
        : 'forbidden';
    const live = { codex: this.world.codex.process, watched: !!watch, silent: !!watch?.native.silent, source };
    // No decision reads the view, and a whole one takes long to make.
    const view = { state: turn.state, handoffs: [] };
    return { facts: factsOf(journal, settings(), turn, live), view, searchable: false };
  };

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
        const observed = await journalActivities(this.journal, this.settings, this.observe)[activity](...args);
        if (!dice.chance(odds.stepTwice)) return promises.onObserved(observed);
      } catch (error) {
        if (!(error instanceof Mishap)) this.world.fail(error);
      }
    }
  }

  private async outside(name: string, activity: string, args: unknown[]) {
    const { dice, odds, promises } = this.world;
    await this.hop();
    promises.onStep(name, activity, args);
    const { journal } = this;
    const attempt = () => Promise.race([this.died.promise, this.perform(name, activity, args)]);
    try {
      let seen = await attempt();
      if (this.up && dice.chance(odds.stepTwice)) seen = await attempt();
      if (!this.up) throw new Mishap('The host died.');
      const observed = { ...this.observe(name), seen };
      await this.hop();
      return promises.onObserved(observed);
    } catch (error) {
      if (!(error instanceof Mishap)) this.world.fail(error);
      await this.hop(this.up && this.journal === journal ? 10 : HEARTBEAT_TIMEOUT_MS);
      throw new ActivityFailure();
    }
  }

  /** Returns what it saw. */
  private async perform(name: string, activity: string, args) {
    const { journal, settings, driver } = this;
    const sources = { local: localSource(journal, settings), chat: this.world.chat };
    const [, what] = args;
    try {
      if (activity === 'deliver') return (await deliver(journal, sources, name, what)) ? {} : { source: 'unreachable' };
      if (activity === 'look' && what === 'source')
        return { source: await checkSource(journal, settings, sources, name) };
      if (activity === 'look') return { [what]: driver.look(name, what) };
      await driver[activity](...args);
      return {};
    } catch (error) {
      if (!(error instanceof Obstructed)) throw error;
      return { obstacle: noteObstacle(journal, name, error) };
    }
  }
}
