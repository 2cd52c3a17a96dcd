/** One seed's story: requests and incidents, then calm, in which every turn has to end. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as settled } from 'node:timers/promises';
import { openTurns } from '../../activities/journal/store/turns';
import { type Home, homeAt } from '../../contract/home';
import type { Settings } from '../../contract/settings';
import { parseSettings } from '../../worker/config/settings-file';
import { Chat } from './chat';
import { Clock, DAY, Dice, HOUR, MINUTE, SECOND } from './clock';
import { Codex } from './codex';
import { Host } from './host';
import { People } from './people';
import { INCIDENTS, type Plot, PLOTS, USUAL_ODDS } from './plots';
import { Promises } from './promises';
import { Provider } from './provider';
import { SETUP, Workshop } from './workshop';

/** Long intervals, so that a wait of days takes few steps. */
const CONFIG = `
timings: { retry: 2m, recheck: 1h }
agents:
  default: { handoffs: [reviewer, default] }
  bold: { onUnknownEffect: continue, handoffs: [reviewer] }
  reviewer: { sandbox: read-only, handoffs: [default] }
`;
const LONGEST_STORY_MS = 30 * DAY;
const LINES_SHOWN = Number(process.env.SIM_LINES ?? 40);

export class World {
  readonly clock = new Clock();
  readonly dice: Dice;
  readonly plot: Plot;
  readonly odds: typeof USUAL_ODDS;
  readonly home: Home = homeAt(realpathSync(mkdtempSync(join(tmpdir(), 'turnkeep-simulation-'))));
  readonly settings: Settings = parseSettings(this.home, CONFIG);
  readonly provider: Provider;
  readonly codex = new Codex(this);
  readonly workshop = new Workshop(this);
  readonly chat = new Chat(this);
  readonly host = new Host(this);
  readonly people = new People(this);
  readonly promises = new Promises(this);
  /** The kinds of run, state and record that came up. */
  readonly reached = new Set<string>();
  readonly log: string[] = [];
  private failure: { error: Error; lines: number } | null = null;
  private calm = false;

  constructor(private readonly seed: number) {
    this.dice = new Dice(Math.imul(seed, 0x2545f491));
    this.plot = PLOTS[seed % PLOTS.length];
    this.odds = { ...USUAL_ODDS, ...this.plot.odds };
    this.settings.repos.set(this.home.dir, { setup: SETUP, until: null });
    this.provider = new Provider(this);
    this.settings.maxRunningTurns = this.dice.between(1, 3);
  }

  note(what: string) {
    this.log.push(`${((this.clock.now - this.clock.start) / SECOND).toFixed(3).padStart(12)} ${what}`);
  }

  /** The first failure ends the story. It is not thrown, since the code under test would catch it. */
  fail = (error: Error) => void (this.failure ??= { error, lines: this.log.length });

  strike(incident: string) {
    this.note(`incident: ${incident}`);
    this.promises.onNews();
    INCIDENTS[incident](this);
  }

  async play() {
    const uninstall = this.clock.install();
    try {
      this.host.start();
      this.plan();
      while (!this.failure && !this.isOver()) await this.tick();
      this.promises.atTheEnd();
    } catch (error) {
      this.fail(error);
    } finally {
      uninstall();
      this.host.end();
      this.host.journal.close();
      rmSync(this.home.dir, { recursive: true });
    }
    if (!this.failure) return;
    const { error, lines } = this.failure;
    const story = this.log.slice(0, lines).slice(-LINES_SHOWN).join('\n');
    const again = `SIM_SEED=${this.seed} SIM_COUNT=1 npx jest test/simulation`;
    throw new Error(`Seed ${this.seed} (${this.plot.name}): ${error.message}\nAgain: ${again}\n${story}`, {
      cause: error,
    });
  }

  private plan() {
    const { clock, dice, people } = this;
    const happen = (afterMs: number, name: string) => clock.after(afterMs, () => this.strike(name));
    for (let count = dice.between(5, 8); count > 0; count--)
      clock.after(dice.between(0, 2 * MINUTE), () => people.send());
    let at = 0;
    for (const name of this.plot.incidents) happen((at += dice.between(20 * SECOND, MINUTE)), name);
    const others = Object.keys(INCIDENTS).filter((name) => name !== 'longOutage' && name !== 'newModel');
    for (let count = dice.between(0, 3); count > 0; count--) {
      happen(dice.between(0, dice.pick([5 * MINUTE, 3 * HOUR])), dice.pick(others));
    }
    clock.after(4 * HOUR, () => this.calmDown());
    const attend = (afterMs: number) =>
      clock.after(afterMs, () => {
        people.attendToHolds();
        attend(Math.min(2 * afterMs, DAY));
      });
    attend(2 * MINUTE);
  }

  private calmDown() {
    const { provider, plot } = this;
    this.note('calm');
    this.calm = true;
    this.promises.onNews();
    Object.assign(this.odds, {
      hostDies: 0,
      powerCutAfterPlan: 0,
      codexDies: 0,
      diskFull: 0,
      startLost: 0,
      stall: 0,
      approval: 0,
      asks: 0,
      commandFails: 0,
    });
    this.codex.tooLarge.clear();
    provider.takesImages = !plot.noImages;
    if (provider.loginState !== 'good') provider.logIn(!!plot.apiKey);
  }

  private isOver() {
    const { clock, host } = this;
    if (clock.now - clock.start > LONGEST_STORY_MS) return true;
    if (!this.calm || !host.up || ![...host.executions.values()].every(({ closed }) => closed)) return false;
    return openTurns(host.journal).length === 0;
  }

  private async tick() {
    const { clock, host } = this;
    if (host.up && this.odds.wakeLost === 0 && clock.nextAt - clock.now > MINUTE) this.promises.onQuiet();
    clock.tick();
    do {
      await settled();
      // The waker checks one round after a write.
      await settled();
    } while (host.up && [...host.executions.values()].filter((execution) => execution.unblock()).length > 0);
  }
}
