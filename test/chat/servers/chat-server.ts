import { createHash } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Busboy, type BusboyHeaders } from '@fastify/busboy';
import { type WebSocket, WebSocketServer } from 'ws';

/** People and groups are numbers, which each server turns into its service's ids. */
const ALLOWED = Array.from({ length: 60 }, (_, index) => index + 1);
export const STRANGER = 999;

export interface Upload {
  name: string;
  bytes: Buffer;
  type?: string;
  /** The JPEG that the service makes of an image. */
  thumbnail?: Buffer;
}

export interface Post {
  text?: string;
  from?: number;
  /** Without it, the message is a direct one. */
  group?: number;
  /** Puts the bot's mention before the text, with nothing between them. */
  mention?: boolean;
  image?: Buffer;
  /** Further images in the same message, which Telegram does not have. */
  moreImages?: Buffer[];
  album?: string;
  file?: Upload;
  /** What no adapter can read: a sticker, or on Slack a file that is hidden from the bot. */
  unreadable?: boolean;
  /** Someone else's messages. `forward()` posts them with a comment. */
  forwards?: { author: string; text: string }[];
  /** Pasted cells, which only Slack has. */
  table?: string[][];
  /** A monitoring bot's post, with the words where its service has them: in a card, an attachment, or the text. */
  alert?: string;
  /** The person posts through an app, which only Slack shows. */
  viaApp?: boolean;
  replyTo?: string;
  /** The message whose thread this one is in. */
  thread?: string;
  bot?: boolean;
  /** The first copy of the event is lost, and the second is marked as a retry. */
  asRetry?: boolean;
  /** No event is sent. Telegram always keeps one. */
  missed?: boolean;
}

export interface Posted extends Post {
  id: string;
  from: number;
  text: string;
  chat: string;
  atMs: number;
  edited: boolean;
  deleted: boolean;
}

export interface Reply {
  id: string;
  chat: string;
  thread: string | null;
  /** Slack has threads only. */
  replyTo: string | null;
  /** What a reader sees, or for Lark the card's Markdown with its entities decoded. */
  text: string;
  rich: boolean;
  /** Whether the service would notify anyone of a mention. */
  mentions: boolean;
  atMs: number;
  request: Record<string, unknown>;
  buttons: { label: string; data: unknown }[];
  file?: Upload;
  /** What it showed before each edit. */
  earlier: string[];
}

/**
 * `lose_answer` takes the message and drops the connection, `lose_request` only drops it, `limit` answers with a rate
 * limit of two seconds, `refuse_rich` refuses the formatting, and `refuse` the message in any form.
 */
export type SendFault = 'lose_answer' | 'lose_request' | 'limit' | 'refuse_rich' | 'refuse';

export interface Call {
  url: URL;
  body: string;
  bytes: Buffer;
  request: IncomingMessage;
  response: ServerResponse;
  json(body: unknown, status?: number, headers?: Record<string, string>): void;
}

/** What the three services have in common, as a person in the chat and a faulty network see it. */
export abstract class ChatServer {
  url = '';
  connections = 0;
  readonly posts = new Map<string, Posted>();
  readonly acknowledged = new Set<string>();
  /** The path of each HTTP call. */
  readonly calls: string[] = [];
  /** The scopes that the bot was not given. */
  readonly lacks = new Set<string>();
  readonly downloads: string[] = [];
  readonly reactions = new Set<string>();
  /** When each try at sending a message arrived. */
  readonly sendTimesMs: number[] = [];
  /** One is used up by each of the next messages sent. */
  readonly faults: SendFault[] = [];
  /** The same, for the messages that have a certain word. */
  readonly faultsByWord = new Map<string, SendFault[]>();
  /** Runs as a message arrives, before the service looks at it. */
  beforeSend?: (body: string) => void | Promise<void>;
  /** Runs once the service has taken a message, before it answers. */
  afterSend?: () => void | Promise<void>;
  /** Sees every call first, and returns true if it has answered it. */
  intercept?: (call: Call) => boolean;
  /** Added to the service's clock. */
  clockOffsetMs = 0;
  protected secretVersion = 1;
  protected readonly sent: Reply[] = [];
  protected readonly peers = new Set<WebSocket>();
  private readonly sockets = new Set<Socket>();
  private readonly http = createServer((request, response) => void this.serve(request, response));
  private port = 0;
  private presses = 0;
  private lastMs = 0;

  abstract readonly type: 'lark' | 'slack' | 'telegram';
  /** The variables that `source()` names, with the values that the service accepts now. */
  abstract get secrets(): Record<string, string>;
  abstract userId(person: number): string;
  /** Sends the event of a message once more. */
  abstract redeliver(id: string): void;
  protected abstract announcePress(id: string, reply: Reply, data: unknown, from: number): void;
  /** The service's way to refuse a message for what it says. */
  protected abstract refuse(call: Call): void;
  protected abstract credentials(): Record<string, string>;
  protected abstract chatOf(post: Post & { from: number }): string;
  protected abstract newId(): string;
  protected abstract announce(change: 'posted' | 'edited' | 'deleted', message: Posted): void;
  protected abstract handle(call: Call): Promise<void> | void;
  protected greet?(peer: WebSocket): void;

  constructor() {
    const upgrades = new WebSocketServer({ server: this.http });
    upgrades.on('connection', (peer) => {
      this.peers.add(peer);
      peer.on('close', () => this.peers.delete(peer)).on('error', () => peer.terminate());
      this.greet?.(peer);
    });
    this.http.on('connection', (socket) => {
      this.connections++;
      this.sockets.add(socket);
      socket.on('close', () => this.sockets.delete(socket));
    });
  }

  /** The entry for `sources` in turnkeep.yaml. */
  source(): Record<string, unknown> {
    return {
      type: this.type,
      url: this.url,
      allow: ALLOWED.map((person) => this.userId(person)),
      ...this.credentials(),
    };
  }

  /** Starts, or comes back on the same port with all its messages. */
  async up(): Promise<this> {
    await new Promise<void>((resolve) => this.http.listen(this.port, '127.0.0.1', resolve));
    this.port = (this.http.address() as AddressInfo).port;
    this.url = `http://127.0.0.1:${this.port}`;
    return this;
  }

  async down(): Promise<void> {
    const closed = new Promise((resolve) => this.http.close(resolve));
    this.dropConnections();
    await closed;
  }

  dropConnections(): void {
    this.peers.clear();
    for (const socket of this.sockets) socket.destroy();
  }

  /** The connections that are open now stay open, and carry nothing more. */
  goSilent(): void {
    for (const peer of this.peers) peer.pause();
    this.peers.clear();
  }

  /** Refuses the secrets in use from now on. `secrets` has the new ones. */
  revoke(): void {
    this.secretVersion++;
    this.dropConnections();
  }

  /** A person writes. Returns the message's id, which is also the id of its turn. */
  post(input: Post | string): string {
    const post = { from: 1, text: '', ...(typeof input === 'string' ? { text: input } : input) };
    const message = {
      ...post,
      bot: post.bot ?? post.alert !== undefined,
      id: this.newId(),
      chat: this.chatOf(post),
      atMs: this.tick(),
      edited: false,
      deleted: false,
    };
    this.posts.set(message.id, message);
    this.announce('posted', message);
    return message.id;
  }

  /** Forwards messages with a comment, as the service's client does. Returns the id of the message with the comment. */
  forward(comment: Post, forwards: NonNullable<Post['forwards']>): string {
    return this.post({ ...comment, forwards });
  }

  /** Returns a way to send the event of this very press again. A client may still show a button that was removed. */
  press(reply: Reply, { data }: Reply['buttons'][number], from = 1): () => void {
    const id = `press${++this.presses}`;
    this.announcePress(id, reply, data, from);
    return () => this.announcePress(id, reply, data, from);
  }

  edit(id: string, change: Pick<Post, 'text' | 'image' | 'moreImages' | 'file' | 'mention'>): void {
    this.announce('edited', Object.assign(this.message(id), change, { edited: true }));
  }

  remove(id: string, { missed = false } = {}): void {
    this.message(id).deleted = true;
    if (!missed) this.announce('deleted', this.message(id));
  }

  /** What the bot has sent, oldest first: everywhere, or in the chat of the message `id`. */
  replies(id?: string): Reply[] {
    return this.sent.filter(({ chat }) => id === undefined || chat === this.message(id).chat);
  }

  protected message(id: string): Posted {
    const message = this.posts.get(id);
    if (!message) throw new Error(`No message ${id}`);
    return message;
  }

  protected now(): number {
    return Date.now() + this.clockOffsetMs;
  }

  /** No two messages have the same millisecond. */
  protected tick(): number {
    this.lastMs = Math.max(this.lastMs + 1, Date.now());
    return this.lastMs + this.clockOffsetMs;
  }

  protected change(reply: Reply, now: Pick<Reply, 'text' | 'buttons' | 'request'>): void {
    reply.earlier.push(reply.text);
    Object.assign(reply, now);
  }

  /** Plays the next fault around `take`, which stores the message and returns the way to answer. */
  protected async sending(call: Call, limit: () => void, take: (refuseRich: boolean) => () => void): Promise<void> {
    this.sendTimesMs.push(Date.now());
    await this.beforeSend?.(call.body);
    const [, faults = this.faults] = [...this.faultsByWord].find(([word]) => call.body.includes(word)) ?? [];
    const fault = faults.shift();
    if (fault === 'limit') return limit();
    if (fault === 'refuse') return this.refuse(call);
    if (fault === 'lose_request') return void call.response.destroy();
    const answer = take(fault === 'refuse_rich');
    await this.afterSend?.();
    if (fault === 'lose_answer') call.response.destroy();
    else answer();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const bytes = await buffer(request).catch(() => null);
    if (bytes === null) return;
    const json: Call['json'] = (value, status = 200, headers = {}) =>
      void response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
    const call = { url: new URL(request.url ?? '/', this.url), body: String(bytes), bytes, request, response, json };
    this.calls.push(call.url.pathname);
    if (!this.intercept?.(call)) await this.handle(call);
  }
}

/** The fields of a multipart body, and its one file. */
export function formOf({ bytes, request }: Call): Promise<{ fields: Record<string, string>; file: Upload }> {
  return new Promise((resolve, reject) => {
    const fields: Record<string, string> = {};
    let file: Promise<Upload>;
    new Busboy({ headers: request.headers as BusboyHeaders })
      .on('field', (name, value) => (fields[name] = value))
      .on('file', (_field, stream, name) => (file = buffer(stream).then((content) => ({ name, bytes: content }))))
      .on('finish', async () => resolve({ fields, file: await file }))
      .on('error', reject)
      .end(bytes);
  });
}

export function keyOf(id: string, { bytes }: Upload): string {
  return createHash('md5').update(id).update(bytes).digest('hex');
}

/** A message's images, each under a key that follows from the message and the bytes. */
export function imagesOf({ id, image, moreImages = [] }: Posted): Map<string, Buffer> {
  const images = image ? [image, ...moreImages] : [];
  return new Map(images.map((bytes) => [createHash('md5').update(id).update(bytes).digest('hex'), bytes]));
}

/** Pages are short, so that every caller has to page. */
export function page<T>(items: T[], cursor: string | null | undefined): { items: T[]; next: string } {
  const from = Number(cursor || 0);
  return { items: items.slice(from, from + 4), next: from + 4 < items.length ? String(from + 4) : '' };
}
