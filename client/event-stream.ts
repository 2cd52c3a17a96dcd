import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import type { StreamEvent } from '../contract/api';
import { isFinal } from '../contract/states';
import { decode, open, type Call } from './http';
import type { HostConnection } from './host-connection';

const RECONNECT_MS = 50;

export interface StreamOptions {
  /** Whether to get deltas, commands and changed files too. */
  live: boolean;
  signal?: AbortSignal;
}

/** A turn's events from its start to its final view, over as many connections as that takes. */
export async function* streamTurn(
  connection: HostConnection,
  turn: string,
  { live, signal }: StreamOptions,
): AsyncGenerator<StreamEvent> {
  let after = '';
  let seq = 0;
  for (;;) {
    const call: Call = { method: 'GET', path: `/v1/turns/${turn}/events?live=${String(live)}${after}`, signal };
    const response = await connection.persist((endpoint) => open(endpoint, call), { signal, patienceMs: Infinity });
    // A host that has just started cannot know whether the first message that it hears of began before it did.
    let suspectItem: string | null | undefined = after === '' ? null : undefined;
    let isOver = false;
    try {
      for await (const event of eventsOf(response)) {
        if (event.type === 'delta' && suspectItem === undefined) suspectItem = event.item;
        if (event.type === 'delta' && event.item === suspectItem) continue;
        if ('seq' in event) seq = event.seq;
        isOver = event.type === 'view' && isFinal(event.view.state);
        yield event;
        if (isOver) return;
      }
    } finally {
      // Reading a finished stream to its end keeps the connection for the next call.
      if (isOver) response.on('error', () => undefined).resume();
      else response.destroy();
    }
    signal?.throwIfAborted();
    after = `&after=${seq}`;
    await sleep(RECONNECT_MS);
  }
}

/** Ends quietly when the connection breaks. */
async function* eventsOf(response: IncomingMessage): AsyncGenerator<StreamEvent> {
  const data: string[] = [];
  const parser = createParser({ onEvent: (event) => data.push(event.data) });
  try {
    for await (const chunk of response.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
      parser.feed(String(chunk));
      for (const text of data.splice(0)) yield decode(text) as StreamEvent;
    }
  } catch (error) {
    if (!response.destroyed) throw error;
  }
}
