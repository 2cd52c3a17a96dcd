import { setTimeout as sleep } from 'node:timers/promises';
import { ChatError, MAX_PATIENCE_MS } from '../chat-error';

const TRIES_PER_PAGE = 4;

export interface Page<T> {
  items: T[];
  /** Empty or missing on the last page. */
  next: string | undefined;
}

/** The SDKs' own iterators cannot go on after an error. */
export async function allPages<T>(
  read: (cursor: string | undefined) => Promise<Page<T>>,
  isEnough?: (items: T[]) => boolean,
): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await patiently(() => read(cursor));
    items.push(...page.items);
    cursor = page.next;
  } while (cursor && !isEnough?.(items));
  return items;
}

/** A list would never be read to its end if each rate limit made it start again. */
async function patiently<T>(request: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (error) {
      if (
        !(error instanceof ChatError) ||
        error.trouble !== 'limited' ||
        error.retryAfterMs > MAX_PATIENCE_MS ||
        tries === TRIES_PER_PAGE
      )
        throw error;
      await sleep(error.retryAfterMs + 1, undefined, { ref: false });
    }
  }
}
