/** The people who answer a chat's questions and approvals with its buttons. They are impatient, and one is not allowed. */
import type { TurnView } from '../../contract/turn';
import { type Reply, STRANGER } from '../chat/servers';
import { type Job, optionsOf, questionOf } from './jobs';
import type { World } from './world';

/** A press that a dead host misses may be lost, so people try again after this long. */
const PATIENCE_MS = 2500;
/** Presses are spread over the time in which the next fault strikes. */
const SPREAD_MS = 1200;

export class Presser {
  /** The messages whose buttons were pressed, for each job. */
  readonly pressed = new Map<Job, Set<Reply>>();
  private readonly lastAt = new Map<string, number>();
  private count = 0;

  constructor(private readonly world: World) {}

  /** For a turn that is held for a question or an approval. */
  async answer({ turn, title, approval, deliveries }: TurnView) {
    const job = this.world.jobs.get(title)!;
    const chat = this.world.chats[job.source];
    const words = approval ? `approve ${approval.id}` : questionOf(job);
    const message: Reply | undefined = chat
      .replies(job.post)
      .findLast(({ text, buttons }) => text.includes(words) && buttons.length > 1);
    if (!message) {
      if (job.source !== 'telegram' || !deliveries.some(({ state }) => state === 'unknown')) return;
      // Its buttons may never come.
      const handle = this.world.host.turnkeep.turn(turn);
      return void (await (approval ? handle.approve(approval.id) : handle.resume(optionsOf(job)[0])));
    }
    if (Date.now() - (this.lastAt.get(turn) ?? 0) < PATIENCE_MS) return;
    this.lastAt.set(turn, Date.now());
    this.pressed.set(job, (this.pressed.get(job) ?? new Set<Reply>()).add(message));
    const [yes, no] = message.buttons;
    const { from } = chat.posts.get(job.post)!;
    const press = () => {
      chat.press(message, no, STRANGER);
      const again = chat.press(message, yes, from);
      again();
      chat.press(message, yes, from);
    };
    setTimeout(press, (this.count++ * 457) % SPREAD_MS).unref();
  }
}
