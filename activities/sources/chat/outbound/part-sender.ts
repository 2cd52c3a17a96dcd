import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { faultPoint } from '../../../fault-points';
import type { Journal } from '../../../journal/store/journal';
import {
  appendParts,
  changePart,
  getPart,
  isDue,
  isOpen,
  reserveParts,
  STATUS,
  type StoredPart,
} from '../../../journal/replies/parts';
import { presentChat, recordMove } from '../../../journal/chat/channels';
import { findTurn } from '../../../journal/store/turns';
import { ChatError, MAX_PATIENCE_MS } from '../chat-error';
import { Inbox } from '../inbound/inbox';
import type { Block } from './markup/blocks';
import { refusedNotice } from './notices';
import { blocksOfPart, type Outgoing, piecesOf, sendable, textPieces } from './outgoing';
import { isAllowed, type Recipient, recipientOfPart, recipientSchema } from '../origin';
import type { Address, ChatService, Recovery } from '../service';
import type { HostSettings } from '../../../journal/host-settings';

/** Enough for a rate limit, a lost answer and a refused form in a row. */
const STEPS_PER_PART = 8;
/** The `message` that tells of a refused one. */
const REFUSED = 'refused';

interface SendQueue {
  mutex: Mutex;
  sentAtMs: number;
}

/** A chat's parts go out one at a time, also across a change of its source's settings. */
export type SendQueues = Map<string, SendQueue>;

export interface PartSenderOptions {
  journal: Journal;
  settings: () => HostSettings;
  source: string;
  service: ChatService;
  sendQueues: SendQueues;
  /** How long a request that got no answer may still take effect. */
  settleMs: number;
  report: (error: unknown) => void;
  /** Parts are being reserved that no workflow will send. It may be called inside their transaction. */
  onLoose: () => void;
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
    outgoing: () => Outgoing,
  ): StoredPart[] {
    const { journal, source, service, onLoose } = this.options;
    const heading = { ...message, source, recipient: JSON.stringify(recipientSchema.parse(to)) };
    return reserveParts(journal, heading, () => {
      if (message.loose) onLoose();
      return piecesOf(outgoing(), service.fits, journal.blobs);
    });
  }

  /** The parts are for one chat. False when one is still open, and the service should be tried again later. */
  carry(chat: string, parts: StoredPart[]): Promise<boolean> {
    const queue = this.queueOf(chat);
    return queue.mutex.runExclusive(async () => {
      for (const { seq } of parts) if (!(await this.settle(seq, queue))) return false;
      return true;
    });
  }

  /** For a part that no other may wait for. */
  async carryAside(part: StoredPart): Promise<void> {
    const queue = this.queueOf(recipientOfPart(part).chat);
    if (!queue.mutex.isLocked()) await this.settle(part.seq, queue);
  }

  /** One try, for a part that has arrived. */
  async edit(part: StoredPart, blocks: Block[], withButtons: boolean): Promise<void> {
    const { journal, service } = this.options;
    if (part.messageId === null) return;
    const to = recipientOfPart(part);
    const queue = this.queueOf(to.chat);
    await this.keepGap(to, queue);
    queue.sentAtMs = Date.now();
    const shown = sendable(part, journal.blobs);
    await service.edit(this.addressOf(to), part.messageId, { ...shown, blocks, ...(!withButtons && { buttons: [] }) });
  }

  /** Only tidies up: a second press does nothing either way. A status loses its button when its turn ends. */
  removeButtons(part: StoredPart): void {
    if (part.message !== STATUS) this.edit(part, blocksOfPart(part), false).catch(this.options.report);
  }

  private queueOf(chat: string): SendQueue {
    const name = `${this.options.source}/${chat}`;
    const queue = this.options.sendQueues.get(name) ?? { mutex: new Mutex(), sentAtMs: 0 };
    this.options.sendQueues.set(name, queue);
    return queue;
  }

  private keepGap({ direct }: Recipient, { sentAtMs }: SendQueue): Promise<void> {
    const gapMs = this.options.service.traits.gapMs[direct ? 'direct' : 'group'];
    return sleep(Math.max(0, Math.min(gapMs, sentAtMs + gapMs - Date.now())));
  }

  private addressOf(to: Recipient): Address {
    const chat = presentChat(this.options.journal, this.options.source, to.chat);
    return chat === to.chat ? to : { ...to, chat, replyTo: null };
  }

  private async settle(seq: number, queue: SendQueue): Promise<boolean> {
    const { journal, settings, source } = this.options;
    const to = recipientOfPart(getPart(journal, seq));
    for (let step = 0; step < STEPS_PER_PART; step++) {
      if (!isOpen(getPart(journal, seq))) return true;
      await this.keepGap(to, queue);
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
    const { journal, service, source } = this.options;
    try {
      const outgoing = sendable(part, journal.blobs);
      changePart(journal, part.seq, { state: 'sent', sentAt: Date.now() });
      faultPoint(outgoing.file ? 'file-marked' : 'part-marked');
      const id = await service.send(this.addressOf(to), outgoing);
      faultPoint(outgoing.file ? 'file-taken' : 'part-taken');
      changePart(journal, part.seq, { state: 'confirmed' }, id);
    } catch (error) {
      if (!(error instanceof ChatError)) throw error;
      if (error.trouble === 'uncertain') {
        this.options.report(error);
        return;
      }
      changePart(journal, part.seq, { state: 'reserved', detail: error.message });
      if (error.passing) throw error;
      if (error.movedTo === undefined) await this.afterRefusal(part, to, error);
      else recordMove(journal, source, to.chat, error.movedTo);
    }
  }

  /** A plainer form comes first: text for a file, and no formatting for text. Failing that, the chat is told. */
  private async afterRefusal(part: StoredPart, to: Recipient, error: ChatError): Promise<void> {
    const { journal, service } = this.options;
    const { seq, owner, message, round, file, plain } = part;
    this.options.report(error);
    // The error alone may not say that the message is gone.
    const isGone = error.trouble === 'gone' || (await service.read(to, to.replyTo).catch(() => null)) === 'deleted';
    journal.write(() => {
      if (!isGone && error.trouble === 'refused' && !plain && file === null && message !== STATUS) {
        changePart(journal, seq, { state: 'reserved', plain: 1, detail: error.message });
        return;
      }
      const instead = file === null || isGone ? [] : textPieces(blocksOfPart(part), service.fits);
      changePart(journal, seq, { state: 'failed', detail: error.message, ...(instead.length > 0 && { blocks: '[]' }) });
      if (isGone) this.inbox.noteDeleted(to.chat, to.replyTo);
      else if (instead.length > 0) {
        appendParts(journal, part, instead);
        this.options.onLoose();
      } else if (message !== STATUS && message !== REFUSED) {
        const notice = (): Outgoing =>
          refusedNotice(part, findTurn(journal, owner), error, service.traits.commandPrefix);
        this.reserve({ owner: `${owner}:${message}:${round}`, message: REFUSED, loose: 1 }, to, notice);
      }
    });
  }

  private async recover(part: StoredPart, to: Recipient): Promise<void> {
    const { journal, service, settleMs } = this.options;
    const check = async (): Promise<Recovery> => {
      try {
        return await service.recover(this.addressOf(to), sendable(part, journal.blobs), part.sentAt ?? 0);
      } catch (error) {
        if (!(error instanceof ChatError) || error.passing) throw error;
        this.options.report(error);
        return { found: 'unknown' };
      }
    };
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
