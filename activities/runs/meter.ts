import { limitReached } from '../../contract/policy';
import type { Limit } from '../../contract/states';
import type { HostSettings } from '../journal/host-settings';
import { budgetOf, spend } from '../journal/jobs/spending';
import type { Journal } from '../journal/store/journal';
import { getTurn } from '../journal/store/turns';

export const TICK_MS = 500;
const SAVE_MS = 10_000;

/** Counts a turn's working time while the host sees it work, so a night with the machine off costs it nothing. */
export class Meter {
  private unsavedMs = 0;
  private tickedAt = performance.now();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly turn: string,
  ) {}

  /** By what is on record. */
  get limit(): Limit | null {
    return limitReached(budgetOf(this.journal, this.settings(), getTurn(this.journal, this.turn)));
  }

  tick(isWorking = true): void {
    const now = performance.now();
    if (isWorking) this.unsavedMs += now - this.tickedAt;
    this.tickedAt = now;
    const { timeMs, maxTimeMs } = budgetOf(this.journal, this.settings(), getTurn(this.journal, this.turn));
    if (this.unsavedMs >= Math.min(SAVE_MS, (maxTimeMs ?? Infinity) - timeMs)) this.save();
  }

  save(): void {
    const more = Math.ceil(this.unsavedMs);
    if (more > 0) spend(this.journal, this.turn, ({ timeMs }) => ({ timeMs: timeMs + more }));
    this.unsavedMs = 0;
  }
}
