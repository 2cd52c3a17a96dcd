import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { decompress } from 'fzstd';
import { type WebSocket, WebSocketServer } from 'ws';
import { bundledModels } from './bundled-models';
import { bodyOf, type Channel, httpChannel, type Refusal, sendJson, socketChannel } from './model-channels';
import { type Certificates, makeCertificates, ModelProxy } from './model-proxy';
import { usageReply, type Quota } from './model-quota';
import { header, parseModelRequest, type ModelRequest } from './model-request';
import { respond } from './model-response';
import { SocketHistory } from './model-socket';
import { outputItem, say, type Move } from './moves';

export type { Quota, QuotaBucket, QuotaWindow } from './model-quota';
export type { ModelRequest } from './model-request';

/** Decides the model's response to one request. It may take as long as it likes. */
export type Script = (request: ModelRequest) => Move | Move[] | Promise<Move | Move[]>;

/** Any request to the backend: for the model, the account, the quota or a new token. */
export interface BackendRequest {
  path: string;
  authorization: string | null;
}

const RESPONSES = ['/v1/responses', '/backend-api/codex/responses'];
const NOT_SERVED: Refusal = {
  status: 404,
  body: { error: 'The scripted model does not serve this path.' },
  headers: {},
};

/** A stand-in, on loopback, for the backend that a real Codex talks to. `url` serves it plainly, and as a proxy. */
export class ScriptedModel {
  /** Every request so far, in order of arrival. Warm-ups and compactions are not among them. */
  readonly requests: ModelRequest[] = [];
  /** `'error'` makes the quota endpoint fail. */
  quota: Quota | 'error' = { allowed: true };
  quotaReads = 0;
  /** Answers Codex's requests to compact a thread. */
  compact: Script = () => outputItem({ type: 'compaction', encrypted_content: 'Scripted summary' });
  /** Whether a token can be renewed. If not, a 401 is a login that only `logIn` can mend. */
  renewsTokens = false;
  tokenRenewals = 0;
  /** Stands in front of the backend, as a CDN does. An `httpError()` that it returns refuses the request. */
  intercept: (request: BackendRequest) => Move | undefined = () => undefined;
  /** The certificate by which Codex trusts this backend as OpenAI's. */
  readonly authority: string;

  private readonly arrivals = new EventEmitter().setMaxListeners(0);
  private readonly sockets = new WebSocketServer({ noServer: true, maxPayload: 0 });
  private readonly server = createServer({ keepAliveTimeout: 0 });
  private readonly proxy: ModelProxy;
  private port = 0;
  private isOffline = false;

  private constructor(
    public script: Script,
    { authority, cert, key }: Certificates,
  ) {
    this.authority = authority;
    const tls = createTlsServer({ cert, key, keepAliveTimeout: 0 });
    tls.on('upgrade', (incoming, socket, head) => this.upgrade(incoming, socket, head));
    for (const server of [this.server, tls]) {
      server.on('request', (incoming: IncomingMessage, response: ServerResponse) => {
        this.serve(incoming, response).catch(() => response.destroy());
      });
    }
    this.proxy = new ModelProxy(this.server, tls, () => this.isOffline);
  }

  static async start(script: Script = () => say('OK')): Promise<ScriptedModel> {
    const model = new ScriptedModel(script, await makeCertificates());
    await once(model.server.listen(0, '127.0.0.1'), 'listening');
    model.port = (model.server.address() as AddressInfo).port;
    return model;
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Takes the network away from a Codex on the stock provider, with its open connections, or gives it back. */
  setOffline(isOffline: boolean): void {
    this.isOffline = isOffline;
    if (isOffline) this.proxy.closeTunnels();
  }

  /** The first request that matches, whether it has come already or is yet to come. */
  async waitForRequest(matches: (request: ModelRequest) => boolean = () => true): Promise<ModelRequest> {
    for (;;) {
      const found = this.requests.find(matches);
      if (found) return found;
      await once(this.arrivals, 'request');
    }
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    this.setOffline(true);
    await closed;
  }

  private pathOf({ url = '/' }: IncomingMessage): string {
    return new URL(url, this.url).pathname;
  }

  private refusalOf(incoming: IncomingMessage): Refusal | null {
    const authorization = header(incoming.headers, 'authorization');
    const move = this.intercept({ path: this.pathOf(incoming), authorization });
    return move?.kind === 'http-error' ? move : null;
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(incoming);
    const refusal = this.refusalOf(incoming);
    if (refusal === null && RESPONSES.includes(this.pathOf(incoming))) {
      const plain = incoming.headers['content-encoding'] === 'zstd' ? Buffer.from(decompress(body)) : body;
      await this.answer(httpChannel(response), incoming, plain.toString());
      return;
    }
    const reply = refusal ?? (await this.backendReply(incoming));
    sendJson(response, reply.status, reply.body, reply.headers);
  }

  private async backendReply(incoming: IncomingMessage): Promise<Refusal> {
    const reply = (status: number, body: unknown): Refusal => ({ status, body, headers: {} });
    const account = header(incoming.headers, 'chatgpt-account-id');
    switch (this.pathOf(incoming)) {
      case '/backend-api/codex/models':
        return reply(200, await bundledModels());
      case '/backend-api/wham/usage':
        this.quotaReads += 1;
        if (this.quota === 'error') return reply(500, { error: 'Scripted quota failure' });
        return reply(200, usageReply(this.quota, account));
      case '/backend-api/wham/accounts/check': {
        // Codex reports no account without this. It insists on an HTTPS origin, which a custom provider never uses.
        const origin = `https://${incoming.headers.host ?? ''}`;
        const entry = { id: account, workspace_backend_origin: origin, account_routing_override: 'NO_CONSTRAINT' };
        return reply(200, { accounts: [entry] });
      }
      case '/oauth/token': {
        if (!this.renewsTokens) return reply(401, { error: { code: 'refresh_token_expired' } });
        this.tokenRenewals += 1;
        const token = `renewed-${randomUUID()}`;
        return reply(200, { access_token: token, refresh_token: `${token}-r` });
      }
      default:
        return NOT_SERVED;
    }
  }

  private upgrade(incoming: IncomingMessage, socket: Duplex, head: Buffer): void {
    socket.on('error', () => undefined);
    const refusal = this.refusalOf(incoming) ?? (RESPONSES.includes(this.pathOf(incoming)) ? null : NOT_SERVED);
    if (refusal === null) {
      this.sockets.handleUpgrade(incoming, socket, head, (opened) => this.converse(opened, incoming));
      return;
    }
    const { text, headers } = bodyOf(refusal);
    const lines = Object.entries({ ...headers, 'content-length': Buffer.byteLength(text) }).map((pair) =>
      pair.join(': '),
    );
    socket.end([`HTTP/1.1 ${refusal.status} ${STATUS_CODES[refusal.status] ?? ''}`, ...lines, '', text].join('\r\n'));
  }

  private converse(socket: WebSocket, incoming: IncomingMessage): void {
    const channel = socketChannel(socket);
    const history = new SocketHistory();
    const serve = async (text: string): Promise<void> => {
      const refusal = this.refusalOf(incoming);
      if (refusal) {
        channel.refuse(refusal);
        return;
      }
      const { rawBody, isWarmUp } = history.read(text);
      const response = await (isWarmUp ? respond(channel, [], false) : this.answer(channel, incoming, rawBody));
      if (response) history.completed(response.id, response.output);
    };
    socket.on('error', () => undefined);
    socket.on('message', (data: Buffer) => void serve(data.toString()).catch(() => channel.cut()));
  }

  private async answer(channel: Channel, { headers }: IncomingMessage, rawBody: string): ReturnType<typeof respond> {
    try {
      const request = parseModelRequest(headers, rawBody);
      if (!request.compaction) {
        this.requests.push(request);
        this.arrivals.emit('request');
      }
      const moves = await (request.compaction ? this.compact(request) : this.script(request));
      return await respond(channel, [moves].flat(), request.codeMode);
    } catch (cause) {
      // This refusal is final, so a faulty script fails the turn with its own message.
      const error = { code: 'invalid_prompt', message: `The model's script failed: ${String(cause)}` };
      channel.send({ type: 'response.failed', response: { error } });
      channel.end();
      return null;
    }
  }
}
