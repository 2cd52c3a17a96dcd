/** What a live run's events say about why the model is not at work. */
import { asideOf } from '../result/answers';
import type { Item } from '../server/protocol';

export class Signs {
  /** The model has asked the user something, and has done nothing since but sleep. */
  asleep = false;
  /** Codex's last request failed, and it is waiting to make it again. */
  retrying = false;
  /** How long Codex waited before its last try. It keeps to `Retry-After`, and tells that to nobody. */
  lastDelayMs = 0;

  private hasAsked = false;
  private failedAt = 0;

  failed(): void {
    this.lastDelayMs = this.retrying ? performance.now() - this.failedAt : 0;
    this.failedAt = performance.now();
    this.retrying = true;
  }

  /** Called when an item starts, and again when it ends. */
  saw(item: Item, hasEnded: boolean): void {
    const aside = asideOf(item);
    const isChatter = item.type === 'reasoning' || aside !== null || item.phase === 'commentary';
    if (item.type === 'userMessage') this.hasAsked = false;
    if (aside?.isQuestion) this.hasAsked = true;
    // A command in the background may end at any time.
    if (hasEnded) return;
    if (!isChatter) this.asleep = this.hasAsked && item.type === 'sleep';
    this.retrying = false;
    this.lastDelayMs = 0;
  }
}
