import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createConnection } from 'node:net';
import { WebSocket } from 'ws';
import { z } from 'zod';
import { stringifyJson } from '../../../contract/json';
import { UNWANTED } from './notifications';
import { type Envelope, envelopeSchema, THREAD_EVENTS, type ThreadEvent, threadEventSchema } from './protocol';
import type { ListMethod, Method, Params } from './params';
import { SERVER_REQUESTS, type ServerRequest } from './server-requests';
import { noteOf } from './warnings';

/** Codex closes the socket on a frame over 16 MiB. */
const FRAME_BYTES = 4 * 2 ** 20;
const MAX_UNHEARD = 100;

/** Codex answered a request with an error. */
export class CodexError extends Error {
  override readonly name = 'CodexError';

  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** Says nothing about whether Codex acted on a request. */
export class ConnectionLost extends Error {
  override readonly name = 'ConnectionLost';
}

export interface ThreadListener {
  /** Null for a notification that only shows that the thread is alive. */
  onEvent(event: ThreadEvent | null): void;
  onRequest(request: ServerRequest): void;
  onClose(): void;
}

/** How a Codex was started. */
export interface Launched {
  /** Whether a mount hides Turnkeep's home from it. */
  isMounted: boolean;
  codexHome: string;
  programs: string[];
}

/** JSON-RPC over a WebSocket over the app-server's unix socket. */
export class Connection {
  readonly closed: Promise<void>;
  /** The threads that this connection is subscribed to, with the set-up that each is known to have. */
  readonly subscribed = new Map<string, string | null>();
  /** The native turn that is running on each subscribed thread. */
  readonly activeTurns = new Map<string, string>();
  version: string | null = null;

  private readonly listeners = new Map<string, ThreadListener>();
  private readonly pending = new Map<string | number, (reply: Envelope | null) => void>();
  /** Codex warns as it starts and as it opens a thread, when no run is listening yet. */
  private unheard: { thread: string; event: ThreadEvent }[] = [];
  private lastId = 0;

  private constructor(
    private readonly socket: WebSocket,
    /** Tells this Codex process from every other. */
    readonly process: string,
    private readonly patienceMs: () => number,
    readonly launched: Launched,
  ) {
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(() => this.onClose());
    socket.on('error', () => undefined);
    socket.on('message', (data: Buffer) => this.onMessage(data));
  }

  static async open(
    socketFile: string,
    process: string,
    patienceMs: () => number,
    launched: Launched,
  ): Promise<Connection> {
    // The file is a link to a short path, which a home folder's own may not be.
    const path = realpathSync(socketFile);
    const socket = new WebSocket('ws://localhost/', {
      createConnection: () => createConnection(path),
      maxPayload: 0,
      perMessageDeflate: false,
    });
    const connection = new Connection(socket, process, patienceMs, launched);
    const impatience = setTimeout(() => connection.close(), patienceMs());
    await once(socket, 'open').finally(() => clearTimeout(impatience));
    const { userAgent } = await connection.call('initialize', z.object({ userAgent: z.string() }), {
      clientInfo: { name: 'turnkeep', title: 'Turnkeep', version: '1' },
      capabilities: { experimentalApi: true, requestAttestation: false, optOutNotificationMethods: UNWANTED },
    });
    connection.version = /\/(\S+)/.exec(userAgent)?.[1] ?? null;
    connection.send({ method: 'initialized' });
    return connection;
  }

  get isOpen(): boolean {
    return this.socket.readyState === WebSocket.OPEN;
  }

  close(): void {
    this.socket.terminate();
  }

  /**
   * A request that gets no reply closes the connection, because only then can a later one learn what became of it.
   * One that merely reads from the network may `lapse` instead.
   */
  async call<M extends Method, T>(
    method: M,
    schema: z.ZodType<T>,
    params: Params<M>,
    late: 'close' | 'lapse' = 'close',
  ): Promise<T> {
    const id = ++this.lastId;
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<Envelope | null>((resolve) => {
      if (!this.isOpen) return resolve(null);
      this.send({ id, method, params });
      this.pending.set(id, resolve);
      timer = setTimeout(() => (late === 'close' ? this.close() : resolve(null)), this.patienceMs());
    });
    clearTimeout(timer);
    this.pending.delete(id);
    if (reply === null) throw new ConnectionLost(`Codex did not answer ${method}.`);
    if (reply.error) throw new CodexError(reply.error.code, reply.error.message);
    return schema.parse(reply.result);
  }

  async tell<M extends Method>(method: M, params: Params<M>): Promise<void> {
    await this.call(method, z.unknown(), params);
  }

  /** Every page of a list, or as many as it takes to meet `enough`. */
  async list<M extends ListMethod, T>(
    method: M,
    entry: z.ZodType<T>,
    params: Params<M>,
    enough?: (entry: T) => boolean,
  ): Promise<T[]> {
    const pageSchema = z.object({ data: z.array(entry), nextCursor: z.string().nullish() });
    const entries: T[] = [];
    let cursor: string | null | undefined;
    do {
      const page = await this.call(method, pageSchema, { ...params, cursor } as Params<M>);
      entries.push(...page.data);
      cursor = enough && page.data.some(enough) ? null : page.nextCursor;
    } while (cursor);
    return entries;
  }

  /** Returns the way to stop listening. */
  listen(thread: string, listener: ThreadListener): () => void {
    this.listeners.set(thread, listener);
    const missed = this.unheard.filter((each) => each.thread === thread || each.thread === '');
    this.unheard = this.unheard.filter((each) => !missed.includes(each));
    for (const { event } of missed) listener.onEvent(event);
    if (!this.isOpen) queueMicrotask(() => listener.onClose());
    return () => {
      if (this.listeners.get(thread) === listener) this.listeners.delete(thread);
    };
  }

  isWatched(thread: string): boolean {
    return this.listeners.has(thread);
  }

  answer({ id, method }: Pick<ServerRequest, 'id' | 'method'>, approved: boolean): void {
    const result = SERVER_REQUESTS[method]?.[approved ? 'yes' : 'no'];
    this.send(result ? { id, result } : { id, error: { code: -32601, message: `Turnkeep does not serve ${method}.` } });
  }

  private send(message: object): void {
    if (!this.isOpen) return;
    const bytes = Buffer.from(stringifyJson(message));
    for (let at = 0; at < bytes.length; at += FRAME_BYTES) {
      this.socket.send(bytes.subarray(at, at + FRAME_BYTES), { binary: false, fin: at + FRAME_BYTES >= bytes.length });
    }
  }

  private onMessage(data: Buffer): void {
    const message = envelopeSchema.safeParse(JSON.parse(data.toString())).data;
    if (!message) return;
    const { id, method, params } = message;
    if (method === undefined) return id === undefined ? undefined : this.pending.get(id)?.(message);
    const thread = params?.threadId ?? '';
    const listener = this.listeners.get(thread);
    if (id !== undefined)
      return listener ? listener.onRequest({ id, method, params }) : this.answer({ id, method }, false);

    const event = THREAD_EVENTS.has(method) ? (threadEventSchema.safeParse(message).data ?? null) : null;
    if (event?.method === 'turn/started') this.activeTurns.set(thread, event.params.turn.id);
    if (event?.method === 'turn/completed' && this.activeTurns.get(thread) === event.params.turn.id)
      this.activeTurns.delete(thread);
    if (method === 'thread/closed') this.subscribed.delete(thread);
    if (listener) listener.onEvent(event);
    else if (event && noteOf(event)) this.unheard = [...this.unheard.slice(1 - MAX_UNHEARD), { thread, event }];
  }

  private onClose(): void {
    for (const resolve of this.pending.values()) resolve(null);
    for (const listener of [...this.listeners.values()]) listener.onClose();
  }
}
