import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { faultPoint } from '../../../fault-points';
import type { Journal } from '../../../journal/store/journal';
import { changePart, getPart, isDue, isOpen, reserveParts, type StoredPart } from '../../../journal/replies/parts';
import { ChatError, MAX_PATIENCE_MS } from '../chat-error';
import { Inbox } from '../inbound/inbox';
import { type Block, blockSchema } from './markup/blocks';
import { splitBlocks } from './markup/split';
import { isAllowed, type Recipient, recipientOfPart, recipientSchema } from '../origin';
import { type ChatService, digestOf, type Part } from '../service';
import type { HostSettings } from '../../../journal/host-settings';

/** Enough for a rate limit, a lost answer and a refused form in a row. */
const STEPS_PER_PART = 8;

/** A chat's parts go out one at a time, also across a change of its source's settings. */
export type SendQueues = Map<string, { mutex: Mutex; sentAtMs: number }>;

export interface PartSenderOptions {
  journal: Journal;
  settings: () => HostSettings;
  source: string;
  service: ChatService;
  sendQueues: SendQueues;
  /** How long a request that got no answer may still take effect. */
  settleMs: number;
  report: (error: ChatError) => void;
}

/** Takes each part from reserved to sent to confirmed. A part is marked before the call, and never sent on a guess. */
export class PartSender {
  private readonly inbox: Inbox;

  constructor(private readonly options: PartSenderOptions) {
    this.inbox = new Inbox(options.journal, options.settings, options.source);
  }

  reserve(
    message: Pick<StoredPart, 'owner' | 'message' | 'loose'>,
    to: Recipient,
    blocks: () => Block[],
  ): StoredPart[] {
    const { journal, source, service } = this.options;
    const split = (): string[] =>
      splitBlocks(blocks(), (some) => service.fits(some)).map((part) => JSON.stringify(part));
    return reserveParts(journal, { ...message, source, recipient: JSON.stringify(recipientSchema.parse(to)) }, split);
  }

  /** The parts are for one chat. False when one is still open, and the service should be tried again later. */
  carry(chat: string, parts: StoredPart[]): Promise<boolean> {
    const name = `${this.options.source}/${chat}`;
    const queue = this.options.sendQueues.get(name) ?? { mutex: new Mutex(), sentAtMs: 0 };
    this.options.sendQueues.set(name, queue);
    return queue.mutex.runExclusive(async () => {
      for (const { seq } of parts) if (!(await this.settle(seq, queue))) return false;
      return true;
    });
  }

  private async settle(seq: number, queue: { sentAtMs: number }): Promise<boolean> {
    const { journal, settings, source, service } = this.options;
    const to = recipientOfPart(getPart(journal, seq));
    const gapMs = service.traits.gapMs[to.direct ? 'direct' : 'group'];
    for (let step = 0; step < STEPS_PER_PART; step++) {
      if (!isOpen(getPart(journal, seq))) return true;
      await sleep(Math.max(0, Math.min(gapMs, queue.sentAtMs + gapMs - Date.now())));
      const part = getPart(journal, seq);
      if (!isDue(journal, part)) return true;
      const isDeleted = this.inbox.find(to.chat, to.replyTo)?.deleted === 1;
      if (isDeleted || !isAllowed(settings(), source, to.sender)) {
        const detail = isDeleted ? 'The message that asked was deleted.' : 'The sender is no longer allowed.';
        changePart(journal, seq, { state: part.state === 'sent' ? 'unknown' : 'failed', detail });
        return true;
      }
      try {
        await (part.state === 'sent' ? this.recover(part, to) : this.send(part, to));
      } catch (error) {
        if (!(error instanceof ChatError)) throw error;
        this.options.report(error);
        if (error.trouble !== 'limited' || error.retryAfterMs > MAX_PATIENCE_MS) return false;
        await sleep(error.retryAfterMs + 1, undefined, { ref: false });
      } finally {
        queue.sentAtMs = Date.now();
      }
    }
    return !isOpen(getPart(journal, seq));
  }

  private async send(part: StoredPart, to: Recipient): Promise<void> {
    const { journal, service } = this.options;
    const outgoing = outgoingOf(part);
    changePart(journal, part.seq, { state: 'sent', sentAt: Date.now() });
    faultPoint('part-marked');
    try {
      const id = await service.send(to, outgoing);
      faultPoint('part-taken');
      changePart(journal, part.seq, { state: 'confirmed' }, id);
    } catch (error) {
      if (!(error instanceof ChatError)) throw error;
      if (error.trouble === 'uncertain') {
        this.options.report(error);
        return;
      }
      changePart(journal, part.seq, { state: 'reserved', detail: error.message });
      if (error.passing) throw error;
      await this.afterRefusal(part, to, error);
    }
  }

  private async afterRefusal({ seq, plain }: StoredPart, to: Recipient, error: ChatError): Promise<void> {
    const { journal, service } = this.options;
    this.options.report(error);
    // The error alone may not say that the message is gone.
    const isGone = error.trouble === 'gone' || (await service.read(to, to.replyTo).catch(() => null)) === 'deleted';
    journal.write(() => {
      const tryPlain = !isGone && error.trouble === 'refused' && !plain;
      changePart(
        journal,
        seq,
        tryPlain ? { state: 'reserved', plain: 1, detail: error.message } : { state: 'failed', detail: error.message },
      );
      if (isGone) this.inbox.noteDeleted(to.chat, to.replyTo);
    });
  }

  private async recover(part: StoredPart, to: Recipient): Promise<void> {
    const { journal, service, settleMs } = this.options;
    const check = (): ReturnType<ChatService['recover']> =>
      service.recover(to, outgoingOf(part), part.sentAt ?? 0).catch((error: unknown) => {
        if (!(error instanceof ChatError) || error.passing) throw error;
        this.options.report(error);
        return { found: 'unknown' };
      });
    let recovery = await check();
    if (recovery.found === 'absent') recovery = await sleep(settleMs).then(check);
    if (recovery.found === 'delivered') changePart(journal, part.seq, { state: 'confirmed' }, recovery.id);
    else if (recovery.found === 'absent') changePart(journal, part.seq, { state: 'reserved' });
    else {
      const detail = `The service did not say whether it arrived. If it did not: \`turnkeep resend ${part.owner} ${part.key}\`.`;
      changePart(journal, part.seq, { state: 'unknown', detail });
    }
  }
}

function outgoingOf({ owner, key, round, plain, blocks }: StoredPart): Part {
  return {
    key: digestOf(owner, key, String(round), String(plain)).slice(0, 32),
    blocks: blockSchema.array().parse(JSON.parse(blocks)),
    plain: plain === 1,
  };
}
