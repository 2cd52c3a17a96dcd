import { SocketModeClient, type SocketModeOptions } from '@slack/socket-mode';
import { z } from 'zod';
import { parseOrNull } from '../../../../os/parse-or-null';
import { ChatError, REQUEST_TIMEOUT_MS } from '../../chat-error';
import type { Listener } from '../../service';
import { eventOf } from './inbound';

const refreshSchema = z.object({ type: z.literal('disconnect'), reason: z.enum(['warning', 'refresh_requested']) });

/** How long a socket that has been replaced may still bring events. */
const OVERLAP_MS = 15_000;

/** One socket. The SDK's own reconnection is off: when it fails, it throws where nobody can catch. */
class Socket extends SocketModeClient {
  /** Left to itself, the SDK would close the socket before there is another. */
  protected override async onWebSocketMessage(
    ...args: Parameters<SocketModeClient['onWebSocketMessage']>
  ): Promise<void> {
    const [data] = args;
    if (typeof data === 'string' && parseOrNull(refreshSchema, data)) this.emit('refresh');
    else await super.onWebSocketMessage(...args);
  }
}

/** One Socket Mode connection, which lasts through Slack's routine refreshes of its socket. */
export async function holdConnection(options: SocketModeOptions, self: string, listener: Listener): Promise<void> {
  if (listener.signal.aborted) return;
  const sockets = new Set<Socket>();
  const close = async (socket: Socket): Promise<void> => {
    socket.removeAllListeners('slack_event').removeAllListeners('refresh');
    if (sockets.delete(socket)) await socket.disconnect();
  };
  let greeting: NodeJS.Timeout | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      listener.signal.addEventListener('abort', () => resolve());
      let latest: Socket | undefined;
      const open = (previous?: Socket): void => {
        const socket = (latest = new Socket({ ...options, autoReconnectEnabled: false }));
        sockets.add(socket);
        greeting = setTimeout(() => reject(new ChatError('unavailable', 'no greeting')), 2 * REQUEST_TIMEOUT_MS);
        socket.on('slack_event', ({ body, ack }: { body: unknown; ack: () => Promise<void> }) => {
          const take = async (): Promise<void> => {
            const event = eventOf(body, self);
            if (event) listener.store(event);
            // What a socket on its way out could not acknowledge comes again.
            await (socket === latest ? ack() : ack().catch(() => undefined));
          };
          take().catch(reject);
        });
        socket.once('connected', () => {
          clearTimeout(greeting);
          socket.once('refresh', () => open(socket));
          socket.once('disconnected', () => (socket === latest ? resolve() : sockets.delete(socket)));
          if (previous) setTimeout(() => void close(previous), OVERLAP_MS).unref();
          else listener.connected();
        });
        socket
          .start()
          .catch((error: unknown) =>
            reject(error instanceof Error ? error : new ChatError('unavailable', 'closed before its greeting')),
          );
      };
      open();
    });
  } finally {
    clearTimeout(greeting);
    await Promise.all([...sockets].map(close));
  }
}
