import type { HostSettings } from '../journal/host-settings';
import { recordReading } from '../journal/queue/quota-readings';
import { noteDefaultModel, readSharedWait } from '../journal/queue/shared-waits';
import { waitKeyOf } from '../journal/queue/wait-store';
import { settingsOfTurn } from '../journal/requests/overrides';
import type { Journal } from '../journal/store/journal';
import type { StoredTurn } from '../journal/store/turns';
import type { Runner } from './runner';

/** Puts readings of the quota on record. However many turns ask, the host reads once for each interval. */
export class QuotaReadings {
  private readonly underWay = new Map<string, Promise<void>>();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly runner: Runner,
  ) {}

  /** `readings` is how many the asker knows of. */
  async readFor(turn: StoredTurn, readings: number): Promise<void> {
    const key = waitKeyOf(this.journal, this.settings(), 'quota', turn);
    const shared = readSharedWait(this.journal, this.settings(), key);
    if (shared?.readings !== readings) return;
    const read = async (): Promise<void> => {
      const reading = await this.runner.readQuota(shared.bucket?.id);
      recordReading(this.journal, this.settings(), turn, shared.failedAt, reading);
      if (shared.bucket) await this.checkDefaultModel(turn);
    };
    const reading = this.underWay.get(key) ?? read().finally(() => this.underWay.delete(key));
    this.underWay.set(key, reading);
    await reading;
  }

  /** Naming another default in Codex's config is a way out of one model's limit. */
  private async checkDefaultModel(turn: StoredTurn): Promise<void> {
    const agent = settingsOfTurn(this.journal, this.settings(), turn);
    if (agent?.model !== null) return;
    const model = await this.runner.readDefaultModel(agent, turn.workspace);
    if (model) noteDefaultModel(this.journal, model.name);
  }
}
