/** What a live run's events say about why the model is not at work. */
import { asideOf } from '../result/answers';
import type { OpenQuestion } from '../result/open-question';
import type { Item } from '../server/protocol';

export class Pauses {
  /** The model has asked the user something, and has done nothing since but sleep. */
  asleep = false;
  /** Codex's last request failed, and it is waiting to make it again. */
  retrying = false;
  /** How long Codex waited before its last try. It keeps to `Retry-After`, and tells that to nobody. */
  lastDelayMs = 0;

  private failedAt = 0;

  constructor(private readonly question: OpenQuestion) {}

  failed(): void {
    this.lastDelayMs = this.retrying ? performance.now() - this.failedAt : 0;
    this.failedAt = performance.now();
    this.retrying = true;
  }

  /** Called when an item starts, and again when it ends. */
  saw(item: Item, hasEnded: boolean): void {
    const isChatter = item.type === 'reasoning' || asideOf(item) !== null || item.phase === 'commentary';
    this.question.saw(item);
    // A command in the background may end at any time.
    if (hasEnded) return;
    if (!isChatter) this.asleep = item.type === 'sleep' && this.question.text !== null;
    this.retrying = false;
    this.lastDelayMs = 0;
  }
}
