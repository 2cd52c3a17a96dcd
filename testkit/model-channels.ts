/** The two ways in which a response reaches Codex: server-sent events, and messages on a WebSocket. */
import type { ServerResponse } from 'node:http';
import type { WebSocket } from 'ws';
import type { Move } from './moves';

export type Refusal = Pick<Extract<Move, { kind: 'http-error' }>, 'status' | 'body' | 'headers'>;

export interface Channel {
  readonly isOpen: boolean;
  /** Only before the first event. */
  refuse(refusal: Refusal): void;
  send(event: { type: string } & Record<string, unknown>): void;
  end(): void;
  cut(): void;
}

export function bodyOf({ body, headers }: Omit<Refusal, 'status'>): { text: string; headers: Refusal['headers'] } {
  return {
    text: typeof body === 'string' ? body : JSON.stringify(body),
    headers: { 'content-type': 'application/json', ...headers },
  };
}

export function sendJson(response: ServerResponse, status: number, body: unknown, extraHeaders = {}): void {
  const { text, headers } = bodyOf({ body, headers: extraHeaders });
  response.writeHead(status, headers).end(text);
}

export function httpChannel(response: ServerResponse): Channel {
  return {
    get isOpen() {
      return !response.destroyed;
    },
    refuse: ({ status, body, headers }) => sendJson(response, status, body, headers),
    send(event) {
      if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    },
    end: () => void response.end(),
    cut: () => void response.socket?.end(),
  };
}

export function socketChannel(socket: WebSocket): Channel {
  const send = (event: object): void => socket.send(JSON.stringify(event));
  return {
    get isOpen() {
      return socket.readyState === socket.OPEN;
    },
    refuse({ status, body, headers }) {
      send({
        type: 'error',
        status,
        headers,
        ...(typeof body === 'string' ? { error: { message: body } } : { ...(body as object) }),
      });
    },
    send,
    end: () => undefined,
    cut: () => socket.close(1011),
  };
}
