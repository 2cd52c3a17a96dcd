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
    /** The chat's new id, if it was refused for having one. */
    readonly movedTo?: string,
  ) {
    super(message);
  }

  /** Whether time alone may cure it. */
  get passing(): boolean {
    return this.trouble === 'limited' || this.trouble === 'unavailable' || this.trouble === 'uncertain';
  }
}

export const REQUEST_TIMEOUT_MS = 15_000;
export const TRANSFER_TIMEOUT_MS = 60_000;
/** A rate limit up to this long is sat through. */
export const MAX_PATIENCE_MS = 60_000;

const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT.*|.*CERT.*)$/;

/** A request that got no answer. Only a failure to connect proves that the service did not take it. */
export function networkError(error: unknown): ChatError {
  for (let cause = error; typeof cause === 'object' && cause !== null; cause = 'cause' in cause ? cause.cause : null) {
    const code = 'code' in cause ? String(cause.code) : '';
    if (NEVER_CONNECTED.test(code) || ('syscall' in cause && cause.syscall === 'connect')) {
      return new ChatError('unavailable', `cannot connect (${code})`);
    }
  }
  return new ChatError('uncertain', `no answer (${messageOf(error)})`);
}

/** For a step that only leads up to a send: however it fails, no message was made. */
export function beforeSending(error: unknown): never {
  throw error instanceof ChatError && error.trouble === 'uncertain'
    ? new ChatError('unavailable', error.message)
    : error;
}

/** For one thread of a chat, which must not cost the chat's other messages if the bot cannot read it. */
export function noneIfClosed(error: unknown): [] {
  if (error instanceof ChatError && !error.passing) return [];
  throw error;
}
