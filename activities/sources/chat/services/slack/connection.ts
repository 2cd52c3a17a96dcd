import { SocketModeClient, type SocketModeOptions } from '@slack/socket-mode';
import { z } from 'zod';
import { ChatError, REQUEST_TIMEOUT_MS } from '../../chat-error';
import type { Listener } from '../../service';
import { eventOf } from './inbound';

const payloadSchema = z.object({ event: z.unknown() });

/** One Socket Mode connection. The SDK's own reconnection is off: when it fails, it throws where nobody can catch. */
export async function holdConnection(options: SocketModeOptions, self: string, listener: Listener): Promise<void> {
  if (listener.signal.aborted) return;
  const client = new SocketModeClient({ ...options, autoReconnectEnabled: false });
  let greeting: NodeJS.Timeout | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      listener.signal.addEventListener('abort', () => resolve());
      greeting = setTimeout(() => reject(new ChatError('unavailable', 'no greeting')), 2 * REQUEST_TIMEOUT_MS);
      client.on('slack_event', ({ body, ack }: { body: unknown; ack: () => Promise<void> }) => {
        const take = async (): Promise<void> => {
          const event = eventOf(payloadSchema.safeParse(body).data?.event, self);
          if (event) listener.store(event);
          await ack();
        };
        take().catch(reject);
      });
      client.once('connected', () => {
        clearTimeout(greeting);
        client.once('disconnected', () => resolve());
        listener.connected();
      });
      client
        .start()
        .catch((error: unknown) =>
          reject(error instanceof Error ? error : new ChatError('unavailable', 'closed before its greeting')),
        );
    });
  } finally {
    clearTimeout(greeting);
    client.removeAllListeners('slack_event');
    await client.disconnect();
  }
}
