import { MAX_IMAGE_BYTES } from '../../../../contract/jobs/limits';
import { ChatError, DOWNLOAD_TIMEOUT_MS } from '../chat-error';

/** Stops reading as soon as the image is too large to be admitted. */
export async function readImage(body: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_IMAGE_BYTES) throw new ChatError('refused', 'the image is over 20 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function fetchImage(url: string, headers: Record<string, string> = {}): Promise<Uint8Array> {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
  // Slack answers a bot that lacks the scope with its sign-in page.
  const isPage = response.headers.get('content-type')?.startsWith('text/html') ?? false;
  if (response.ok && response.body && !isPage) return readImage(response.body);
  await response.body?.cancel();
  if (response.ok) throw new ChatError('denied', 'the bot may not read files');
  throw new ChatError(
    response.status === 429 || response.status >= 500 ? 'unavailable' : 'refused',
    `HTTP ${response.status}`,
  );
}
