import type { ServerResponse } from 'node:http';
import type { StreamEvent } from '../../../contract/api';
import type { Problem, Reader } from '../../../contract/host-api';
import type { TurnEvent } from '../../../contract/events';
import { stringifyJson } from '../../../contract/json';
import { isFinal, type State } from '../../../contract/states';
import type { TurnView } from '../../../contract/turn';

/** A reader that is this far behind gets nothing more until it has caught up. */
const MAX_UNREAD_BYTES = 256 * 1024;

/** A message so far, as one delta. Its text is null once it is too long to keep. */
export type Message = Omit<Extract<TurnEvent, { type: 'delta' }>, 'text'> & { text: string | null };

export interface StreamOptions {
  /** The last `seq` that the reader has, if it is reconnecting. */
  after: number | null;
  live: boolean;
}

/**
 * One reader of one turn's events. Nothing is queued for it: journalled events are read from the journal when it can
 * take them, and live ones are dropped when it cannot.
 */
export class TurnStream {
  private readonly turn: string;
  private state: State;
  private seq: number;
  private behindHold: string | null = null;
  /** A message that lost a piece. It gets no further ones, so what a reader has of a message is always its start. */
  private brokenItem: string | null = null;
  private owesCatchUp = false;
  /** The stall that the reader was last told of. */
  private toldStall: Problem | null = null;

  constructor(
    private readonly reader: Reader,
    view: TurnView,
    private readonly outgoing: ServerResponse,
    private readonly options: StreamOptions,
    private readonly stallOf: () => Problem | null,
  ) {
    this.turn = view.turn;
    this.state = view.state;
    this.seq = options.after ?? 0;
  }

  begin(message: Message | undefined): void {
    this.outgoing.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
    this.outgoing.on('drain', () => {
      if (this.owesCatchUp) this.catchUp();
    });
    this.outgoing.write(': open\n\n');
    this.catchUp();
    if (message === undefined) return;
    if (message.text === null || this.options.after !== null) this.brokenItem = message.item;
    else this.take({ ...message, text: message.text });
  }

  take(event: TurnEvent): void {
    if ('seq' in event) {
      this.catchUp();
      return;
    }
    if (!this.options.live || (event.type === 'delta' && event.item === this.brokenItem)) return;
    if (this.canWrite()) this.write(event);
    else if (event.type === 'delta') this.brokenItem = event.item;
  }

  /** Tells a queued turn's reader of a hold further up the queue. */
  lookAhead(): void {
    if (this.state === 'queued') this.catchUp();
  }

  beat(): void {
    if (this.canWrite()) this.outgoing.write(':\n\n');
    this.lookAhead();
  }

  drop(): void {
    this.outgoing.destroy();
  }

  catchUp(): void {
    try {
      this.owesCatchUp = !this.writeWhatIsNew();
    } catch {
      // The caller is whoever wrote to the journal, and must not fail for a reader's sake. The reader reconnects.
      this.drop();
    }
  }

  /** Returns whether it got through. */
  private writeWhatIsNew(): boolean {
    if (!this.canWrite()) return false;
    const seq = this.seq;
    for (const event of this.reader.eventsAfter(this.turn, this.seq)) {
      this.write(event);
      if ('seq' in event) this.seq = event.seq;
      if (event.type === 'state') this.state = event.state;
      if (!this.canWrite()) return false;
    }
    this.tellOfStall(seq !== this.seq);
    if (this.state === 'running' || this.state === 'waiting') return true;
    const view = this.reader.show(this.turn);
    const isNewlyBehindHold = view.behindHold !== null && view.behindHold !== this.behindHold;
    this.behindHold = view.behindHold;
    if (isFinal(view.state) || view.state === 'held' || isNewlyBehindHold) this.write({ type: 'view', view });
    if (isFinal(view.state)) this.outgoing.end();
    return true;
  }

  /** After a record too, which would otherwise be the last word on the turn. */
  private tellOfStall(hasNewRecords: boolean): void {
    const stall = this.stallOf();
    if (stall === this.toldStall && (stall === null || !hasNewRecords)) return;
    this.toldStall = stall;
    const { state, reason, detail, next, nextCheckAt, expectedResetAt, blockedBy } = this.reader.show(this.turn);
    if (isFinal(state)) return;
    this.write({
      type: 'status',
      turn: this.turn,
      state,
      reason,
      detail,
      next,
      nextCheckAt,
      expectedResetAt,
      blockedBy,
    });
  }

  private canWrite(): boolean {
    return !this.outgoing.writableEnded && this.outgoing.writableLength < MAX_UNREAD_BYTES;
  }

  private write(event: StreamEvent): void {
    const id = 'seq' in event ? `id: ${event.seq}\n` : '';
    this.outgoing.write(`${id}event: ${event.type}\ndata: ${stringifyJson(event)}\n\n`);
  }
}
