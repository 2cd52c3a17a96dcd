/** The model's provider: an account with a quota, a login, and outages. */
import type { QuotaReading } from '../../contract/facts';
import { HOUR } from './clock';
import type { World } from './world';

export interface Limit {
  resetAt: number;
  /** Whether the failure names the reset time. */
  tellsReset: boolean;
  /** When the journal first had a failure from this limit. */
  knownAt: number | null;
}

export class Provider {
  login = 1;
  loginState: 'good' | 'expired' | 'missing' = 'good';
  downUntil = 0;
  takesImages = false;
  private accounts = 1;
  private struck: Limit | null = null;
  private readonly givesVerdict: boolean;

  constructor(private readonly world: World) {
    this.givesVerdict = world.plot.switchesAccount || world.dice.chance(0.5);
  }

  get account() {
    return `account ${this.accounts}`;
  }

  get limit() {
    return this.struck && this.world.clock.now < this.struck.resetAt ? this.struck : null;
  }

  reachLimit(forMs: number, tellsReset = this.world.dice.chance(0.7)) {
    const { clock } = this.world;
    if (!this.limit) this.struck = { resetAt: clock.now + forMs, tellsReset, knownAt: null };
  }

  liftLimit() {
    this.struck = null;
  }

  logIn(anotherAccount: boolean) {
    this.login++;
    this.loginState = 'good';
    if (!anotherAccount) return;
    this.accounts++;
    this.liftLimit();
  }

  /** Why a request would fail now. */
  refusal() {
    if (this.world.clock.now < this.downUntil) return 'provider';
    if (this.loginState !== 'good') return 'login';
    return this.limit ? 'usage_limit' : null;
  }

  /** Under a limit the balance moves and the reset time drifts, which must end nothing. */
  readQuota(): QuotaReading {
    const { clock, dice, odds, plot } = this.world;
    const [at, limit] = [clock.now, this.limit];
    if (plot.apiKey) return { at, result: 'impossible' };
    if (dice.chance(odds.readingFails)) return { at, result: 'failed' };
    const window = limit
      ? { usedPercent: dice.pick([100, 100, 99]), resetsAt: limit.resetAt + dice.between(0, 20_000) }
      : { usedPercent: dice.between(0, 50), resetsAt: (Math.floor(at / (5 * HOUR)) + 1) * 5 * HOUR };
    const allowed = this.givesVerdict && dice.chance(0.8) ? !limit : null;
    return { at, result: 'read', account: this.account, allowed, windows: [{ id: 'primary', ...window }] };
  }
}
