import {
  type Cache,
  Client,
  defaultHttpInstance,
  type HttpInstance,
  type HttpRequestOptions,
  type Logger,
} from '@larksuiteoapi/node-sdk';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import type { z } from 'zod';
import { ChatError, REQUEST_TIMEOUT_MS, TRANSFER_TIMEOUT_MS } from '../../chat-error';
import { agentFor } from '../proxy';
import { RateLimiter } from '../rate-limiter';
import { classifyLark, refusalOf, responseSchema, STALE_TOKEN, verdictSchema } from './errors';

export interface LarkApp {
  domain: string;
  appId: string;
  appSecret: string;
}

const ignore = (): void => undefined;

/** The SDK's own logger prints whole requests, with the app's secret, on stdout. */
export const SILENT: Logger = { error: ignore, warn: ignore, info: ignore, debug: ignore, trace: ignore };

/** The SDK's HTTP client, which on its own would not tunnel to every proxy, nor agree with the socket on which to use. */
export function httpFor(domain: string): HttpInstance {
  const agent = agentFor(domain);
  const route = { proxy: false, httpAgent: agent, httpsAgent: agent };
  const http = defaultHttpInstance as HttpInstance;
  return {
    ...http,
    request: (options) => http.request({ ...options, ...route }),
    post: (url, data, options) => http.post(url, data, { ...options, ...route }),
  };
}

/** The SDK's client, with what it lacks: timeouts, errors for codes sent with HTTP 200, and a way to drop a token. */
export class LarkApi {
  readonly limiter: RateLimiter;
  private readonly client: Client;
  private readonly http: HttpInstance;
  private token: { value: string; expiresAtMs: number } | null = null;
  private lastToken = '';

  constructor(app: LarkApp) {
    const cache: Cache = {
      get: () => Promise.resolve(this.token && this.token.expiresAtMs > Date.now() ? this.token.value : undefined),
      set: (_key, value: string, expiresAtMs = 0) => {
        this.token = { value, expiresAtMs };
        this.lastToken = value;
        return Promise.resolve(true);
      },
    };
    const http = (this.http = httpFor(app.domain));
    const httpInstance: HttpInstance = {
      ...http,
      request: <R>(options: HttpRequestOptions<unknown>) => this.request<R>(options),
      // Only the token is fetched with `post`. Whatever goes wrong there, the call that needed it was not made.
      post: <R>(url: string, data: unknown) =>
        http.post<R>(url, data, { timeout: REQUEST_TIMEOUT_MS }).catch((error: unknown) => {
          throw new ChatError('unavailable', `no token: ${classifyLark(error).message}`);
        }),
    };
    this.client = new Client({ ...app, cache, httpInstance, logger: SILENT });
    this.limiter = new RateLimiter('Lark', () => [app.appSecret, this.lastToken], classifyLark);
  }

  call<T>(name: string, schema: z.ZodType<T>, request: (client: Client) => Promise<unknown>): Promise<T> {
    return this.use(name, async (client) => schema.parse(await request(client)));
  }

  use<T>(name: string, request: (client: Client) => Promise<T>): Promise<T> {
    return this.limiter.pass(name, () => request(this.client));
  }

  private async request<R>(options: HttpRequestOptions<unknown>): Promise<R> {
    const isTransfer = options.responseType === 'stream' || options.url?.endsWith('/files');
    // A signal, unlike the SDK's timeout, also ends a body that stalls.
    const bounded = {
      ...options,
      signal: AbortSignal.timeout(isTransfer ? TRANSFER_TIMEOUT_MS : REQUEST_TIMEOUT_MS),
    };
    const body = await this.http.request<R>(bounded).catch(async (error: unknown) => {
      const response = responseSchema.safeParse(error).data?.response;
      if (!response) throw error;
      const data = response.data instanceof Readable ? await json(response.data).catch(() => null) : response.data;
      throw this.refused(response.status, data, response.headers['x-ogw-ratelimit-reset']);
    });
    if (verdictSchema.safeParse(body).data?.code) throw this.refused(200, body);
    return body;
  }

  private refused(status: number, body: unknown, resetSeconds?: number): ChatError {
    if (status === 401 || STALE_TOKEN.includes(verdictSchema.safeParse(body).data?.code ?? 0)) this.token = null;
    return refusalOf(status, body, resetSeconds);
  }
}
