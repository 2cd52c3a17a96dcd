import { MAX_IMAGE_BYTES } from '../../../../contract/jobs/limits';
import { ChatError, TRANSFER_TIMEOUT_MS } from '../chat-error';
import type { ChatFile, ChatImage } from '../service';
import { proxiedFetch } from './proxy';

/** Stops reading as soon as it is too large to be admitted. */
export async function readBounded(body: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_IMAGE_BYTES) throw new ChatError('refused', 'it is over 20 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function fetchAttachment(
  url: string,
  attachment: ChatImage | ChatFile,
  headers: Record<string, string> = {},
): Promise<Uint8Array> {
  const response = await proxiedFetch(url, { headers, signal: AbortSignal.timeout(TRANSFER_TIMEOUT_MS) });
  if (!response.ok || !response.body) {
    await response.body?.cancel();
    const isPassing = response.status === 429 || response.status >= 500;
    throw new ChatError(isPassing ? 'unavailable' : 'refused', `HTTP ${response.status}`);
  }
  const bytes = await readBounded(response.body);
  // Slack answers a bot that lacks the scope with its sign-in page. Only the size tells that from a page that was sent.
  const isPage = response.headers.get('content-type')?.startsWith('text/html') ?? false;
  if (isPage && !('bytes' in attachment && attachment.bytes === bytes.length))
    throw new ChatError('denied', 'the bot may not read files');
  return bytes;
}
