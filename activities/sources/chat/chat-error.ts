import { messageOf } from '../../../contract/refusal';

export type Trouble =
  /** Not taken: a rate limit. */
  | 'limited'
  /** Not taken: the service is out of reach, or refuses the bot's secret. It may be tried again. */
  | 'unavailable'
  /** The service may or may not have taken it. */
  | 'uncertain'
  /** The message or the chat no longer exists. */
  | 'gone'
  /** The bot lacks a scope, or is not in that chat. */
  | 'denied'
  /** The service will not take this request as it is. */
  | 'refused';

/** It has no `cause`: the SDKs' own errors hold the whole request, with its secrets. */
export class ChatError extends Error {
  override readonly name = 'ChatError';

  constructor(
    readonly trouble: Trouble,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }

  /** Whether time alone may cure it. */
  get passing(): boolean {
    return this.trouble === 'limited' || this.trouble === 'unavailable' || this.trouble === 'uncertain';
  }
}

export const REQUEST_TIMEOUT_MS = 15_000;
export const DOWNLOAD_TIMEOUT_MS = 60_000;
/** A rate limit up to this long is sat through. */
export const MAX_PATIENCE_MS = 60_000;

const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT.*|.*CERT.*)$/;

/** A request that got no answer. Only a failure to connect proves that the service did not take it. */
export function networkError(error: unknown): ChatError {
  for (let link = error; typeof link === 'object' && link !== null; link = 'cause' in link ? link.cause : null) {
    const code = 'code' in link ? String(link.code) : '';
    if (NEVER_CONNECTED.test(code) || ('syscall' in link && link.syscall === 'connect')) {
      return new ChatError('unavailable', `cannot connect (${code})`);
    }
  }
  return new ChatError('uncertain', `no answer (${messageOf(error)})`);
}

/** For one thread of a chat, which must not cost the chat's other messages if the bot cannot read it. */
export function noneIfClosed(error: unknown): [] {
  if (error instanceof ChatError && !error.passing) return [];
  throw error;
}

/** Every call of an adapter goes through its gate, which keeps to rate limits and lets only scrubbed errors out. */
export class RateLimiter {
  private readonly closedUntil = new Map<string, number>();

  constructor(
    private readonly service: string,
    private readonly secrets: () => string[],
    private readonly classify: (error: unknown) => ChatError,
  ) {}

  async pass<T>(call: string, request: () => Promise<T>): Promise<T> {
    const waitMs = (this.closedUntil.get(call) ?? 0) - Date.now();
    if (waitMs > 0) throw new ChatError('limited', `${this.service} ${call}: rate limited`, waitMs);
    try {
      return await request();
    } catch (error) {
      throw this.scrubbed(call, error instanceof ChatError ? error : this.classify(error));
    }
  }

  private scrubbed(call: string, { trouble, message, retryAfterMs }: ChatError): ChatError {
    if (trouble === 'limited') this.closedUntil.set(call, Date.now() + retryAfterMs);
    const clean = this.secrets()
      .filter((secret) => secret !== '')
      .flatMap((secret) => [secret, encodeURIComponent(secret)])
      .reduce((text, secret) => text.replaceAll(secret, '[secret]'), message);
    return new ChatError(trouble, `${this.service} ${call}: ${clean.slice(0, 300)}`, retryAfterMs);
  }
}
