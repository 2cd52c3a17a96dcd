import { EventDispatcher, WSClient } from '@larksuiteoapi/node-sdk';
import { z } from 'zod';
import { messageOf } from '../../../../../contract/refusal';
import { ChatError, REQUEST_TIMEOUT_MS } from '../../chat-error';
import { type ChatEvent, type Listener, pressOf } from '../../service';
import { agentFor } from '../proxy';
import { httpFor, type LarkApp, SILENT } from './api';
import { isFromPerson, messageOfItem, receivedSchema } from './inbound';

const recalledSchema = z.object({ chat_id: z.string(), message_id: z.string() });
const pressSchema = z.object({
  event_id: z.string(),
  operator: z.object({ open_id: z.string() }),
  context: z.object({ open_chat_id: z.string() }),
  action: z.object({ value: z.object({ data: z.string() }) }),
});

/** One long connection. The SDK's own reconnection is off: it would give up on a refused secret, and catch nothing up. */
export async function holdConnection(
  app: LarkApp,
  self: string[],
  silenceMs: number,
  listener: Listener,
): Promise<void> {
  if (listener.signal.aborted) return;
  let client: WSClient | undefined;
  let watch: NodeJS.Timeout | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      listener.signal.addEventListener('abort', () => resolve());
      client = new WSClient({
        ...app,
        agent: agentFor(app.domain),
        httpInstance: httpFor(app.domain),
        logger: SILENT,
        autoReconnect: false,
        handshakeTimeoutMs: REQUEST_TIMEOUT_MS,
        wsConfig: { pingTimeout: silenceMs / 1000 },
        onError: (error) => reject(new ChatError('unavailable', error.message)),
        onReady: () => {
          // Without its own reconnection, the SDK tells nobody that the socket closed.
          watch = setInterval(() => {
            if (client?.getConnectionStatus().state !== 'connected') resolve();
          }, silenceMs / 10);
          listener.connected();
        },
      });
      client.start({ eventDispatcher: dispatcherFor(self, listener, reject) }).catch(reject);
    });
  } finally {
    clearInterval(watch);
    client?.close({ force: true });
  }
}

/** The SDK answers a handler's error with a failure code and tells nobody else, so `fail` hears of it too. */
function dispatcherFor(self: string[], listener: Listener, fail: (error: unknown) => void): EventDispatcher {
  const storing =
    (eventOf: (data: unknown) => ChatEvent | null) =>
    (data: unknown): void => {
      try {
        const event = eventOf(data);
        if (event) listener.store(event);
      } catch (error) {
        fail(new ChatError('unavailable', `an event was not stored (${messageOf(error)})`));
        throw error;
      }
    };
  return new EventDispatcher({ logger: SILENT }).register({
    'im.message.receive_v1': storing((data) => {
      const { item, ...channel } = receivedSchema.parse(data);
      return isFromPerson(item) ? { type: 'message', message: messageOfItem(item, channel, self) } : null;
    }),
    'im.message.recalled_v1': storing((data) => {
      const { chat_id, message_id } = recalledSchema.parse(data);
      return { type: 'deleted', chat: chat_id, id: message_id };
    }),
    'card.action.trigger': storing((data) => {
      const press = pressSchema.safeParse(data).data;
      if (!press) return null;
      const { event_id, operator, context, action } = press;
      return pressOf({
        event: event_id,
        chat: context.open_chat_id,
        sender: operator.open_id,
        data: action.value.data,
      });
    }),
  });
}
