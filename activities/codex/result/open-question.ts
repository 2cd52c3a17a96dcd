import { asideOf } from './answers';
import type { Item } from '../server/protocol';

/** A model that has told the user something, and then only sleeps this often, is waiting for a reply. */
const IDLE_SLEEPS = 5;
const WORK = ['commandExecution', 'fileChange', 'mcpToolCall'];
const STEER = /\/steer-[^/]*$/;

/** Follows a run's items, to tell what the model has asked since the user last spoke. */
export class OpenQuestion {
  private readonly asked = new Set<string>();
  /** Messages that only read like questions. A model that works on did not mean them so. */
  private readonly seeming = new Set<string>();
  private lastMessage: string | null = null;
  private readonly sleeps = new Set<string>();
  private readonly running = new Set<string>();

  /** `earlier` is what the run before this one left open. */
  constructor(earlier: string | null, items: Item[] = []) {
    if (earlier !== null) this.asked.add(earlier);
    for (const item of items) this.saw(item);
  }

  get text(): string | null {
    const isIdle = this.sleeps.size >= IDLE_SLEEPS && this.running.size === 0;
    return [...this.asked, ...this.seeming].join('\n\n') || (isIdle ? this.lastMessage : null);
  }

  /** The same for a run that was interrupted for it, whose last sleep has left no item. */
  get textOrLastMessage(): string | null {
    return this.text ?? this.lastMessage;
  }

  /** An item may come twice: when it starts, and when it ends. */
  saw(item: Item): void {
    const aside = asideOf(item);
    const userSpoke = item.type === 'userMessage' && STEER.test(item.clientId ?? '');
    if (userSpoke) this.asked.clear();
    if (userSpoke || (WORK.includes(item.type) && !this.running.delete(item.id))) {
      this.seeming.clear();
      this.lastMessage = null;
    }
    if (item.status === 'inProgress') this.running.add(item.id);
    if (item.type === 'sleep') this.sleeps.add(item.id);
    if (!aside) return;
    if (aside.text !== this.lastMessage) this.sleeps.clear();
    this.lastMessage = aside.text;
    if (aside.isQuestion) (item.questions?.length ? this.asked : this.seeming).add(aside.text);
  }
}
