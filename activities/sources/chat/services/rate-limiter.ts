import { ChatError } from '../chat-error';

/** Every call of an adapter goes through this, which keeps to rate limits and lets only scrubbed errors out. */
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

  private scrubbed(call: string, { trouble, message, retryAfterMs, movedTo }: ChatError): ChatError {
    if (trouble === 'limited') this.closedUntil.set(call, Date.now() + retryAfterMs);
    const clean = this.secrets()
      .filter((secret) => secret !== '')
      .flatMap((secret) => [secret, encodeURIComponent(secret)])
      .reduce((text, secret) => text.replaceAll(secret, '[secret]'), message);
    return new ChatError(trouble, `${this.service} ${call}: ${clean.slice(0, 300)}`, retryAfterMs, movedTo);
  }
}
