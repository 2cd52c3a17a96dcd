import type { ServerResponse } from 'node:http';
import type { HostApi, Problem } from '../../../contract/host-api';
import type { TurnEvent } from '../../../contract/events';
import { isFinal } from '../../../contract/states';
import { TurnStream, type Message, type StreamOptions } from './turn-stream';

export const HEARTBEAT_MS = 15_000;
const MAX_KEPT_CHARACTERS = 65_536;

/** Whether something keeps every turn from moving, and word of each change in that. */
export interface Stalls {
  readonly stall: Problem | null;
  onChange(listener: () => void): void;
}

/** All open event streams of a host. */
export class EventStreams {
  private readonly streams = new Map<string, Set<TurnStream>>();
  /** The message that each running turn is writing, for a stream that opens in the middle of it. */
  private readonly messages = new Map<string, Message>();
  private readonly heartbeat = setInterval(() => this.each((stream) => stream.beat()), HEARTBEAT_MS).unref();
  private readonly unsubscribe: () => void;

  constructor(
    private readonly host: HostApi,
    private readonly stalls: Stalls,
  ) {
    stalls.onChange(() => this.each((stream) => stream.catchUp()));
    this.unsubscribe = host.subscribe(null, (event) => this.take(event));
  }

  open(turn: string, outgoing: ServerResponse, options: StreamOptions): void {
    const stream = new TurnStream(this.host, this.host.show(turn), outgoing, options, () => this.stalls.stall);
    // A reader that has left already will never say so again.
    if (outgoing.destroyed) return;
    const streams = this.streams.get(turn) ?? new Set();
    this.streams.set(turn, streams.add(stream));
    outgoing.on('close', () => {
      streams.delete(stream);
      if (streams.size === 0) this.streams.delete(turn);
    });
    stream.begin(this.messages.get(turn));
  }

  messagesUnderWay(): Message[] {
    return [...this.messages.values()];
  }

  close(): void {
    clearInterval(this.heartbeat);
    this.unsubscribe();
    this.each((stream) => stream.drop());
  }

  private take(event: TurnEvent): void {
    this.keep(event);
    for (const stream of this.streams.get(event.turn) ?? []) stream.take(event);
    // A hold changes the outlook of the turns behind it, which get no event of their own.
    if (event.type === 'state' && event.state === 'held') this.each((stream) => stream.lookAhead());
  }

  private keep(event: TurnEvent): void {
    if (event.type === 'delta') {
      const kept = this.messages.get(event.turn);
      const before = kept?.item === event.item ? kept.text : '';
      const fits = before !== null && before.length + event.text.length <= MAX_KEPT_CHARACTERS;
      this.messages.set(event.turn, { ...event, text: fits ? before + event.text : null });
    } else if (event.type === 'reply' || (event.type === 'state' && isFinal(event.state))) {
      this.messages.delete(event.turn);
    }
  }

  private each(act: (stream: TurnStream) => void): void {
    for (const streams of this.streams.values()) streams.forEach(act);
  }
}
