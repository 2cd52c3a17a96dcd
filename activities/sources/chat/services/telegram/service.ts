import { Api } from 'grammy';
import type { UserFromGetMe } from 'grammy/types';
import { ChatError } from '../../chat-error';
import { RateLimiter } from '../rate-limiter';
import { fetchImage } from '../download';
import type { Address, ChatImage, ChatMessage, ChatService, Listener, Part, Channel, Recovery } from '../../service';
import { classifyTelegram } from './errors';
import { chatIdOf, eventOf } from './inbound';
import { onNewConnection } from './connection';
import { fitsTelegram, renderTelegram } from './render';

/** grammY declares the signal of a polyfill, and takes the platform's. */
type Signal = Parameters<Api['getMe']>[0];

export class Telegram implements ChatService {
  readonly traits = { answersInThreads: false, commandPrefix: '/', gapMs: { direct: 1000, group: 3000 } };
  readonly fits = fitsTelegram;
  private readonly files: string;
  private readonly call: <T>(request: (api: Api) => Promise<T>) => Promise<T>;
  private readonly poller: Api;
  private readonly pollSeconds: number;
  private readonly limiter: RateLimiter;

  constructor({ url, token, silenceMs }: { url: string | null; token: string; silenceMs: number }) {
    const apiRoot = url ?? 'https://api.telegram.org';
    this.call = (request) => onNewConnection(apiRoot, token, request);
    this.pollSeconds = Math.ceil(silenceMs / 500);
    this.poller = new Api(token, { apiRoot, timeoutSeconds: this.pollSeconds + silenceMs / 1000 });
    this.files = `${apiRoot}/file/bot${token}`;
    this.limiter = new RateLimiter('Telegram', () => [token, token.split(':')[1] ?? ''], classifyTelegram);
  }

  async listen(listener: Listener): Promise<void> {
    const self = await this.self();
    let offset: number | undefined;
    let drained = false;
    while (!listener.signal.aborted) {
      const query = {
        offset,
        timeout: drained ? this.pollSeconds : 0,
        allowed_updates: ['message', 'edited_message'] as const,
      };
      const updates = await this.limiter.pass('getUpdates', () =>
        this.poller.getUpdates(query, listener.signal as Signal),
      );
      for (const update of updates) {
        const event = eventOf(update, self);
        if (event) listener.store(event);
      }
      // The next call's offset is the acknowledgement. It is used once: after a quiet week the ids start anew, maybe lower.
      const last = updates.at(-1);
      offset = last && last.update_id + 1;
      if (!drained && !last) {
        drained = true;
        listener.connected();
      }
    }
  }

  /** Telegram lists neither chats nor messages. It keeps unacknowledged updates for a day. */
  chats(): Promise<Channel[]> {
    return Promise.resolve([]);
  }

  history(): Promise<ChatMessage[]> {
    return Promise.resolve([]);
  }

  async read(): Promise<'unknown'> {
    await this.self();
    return 'unknown';
  }

  download({ location }: ChatImage): Promise<Uint8Array> {
    return this.limiter.pass('download', async () => {
      const { file_path } = await this.call((api) => api.getFile(location));
      if (!file_path) throw new ChatError('refused', 'the file is not available');
      return fetchImage(`${this.files}/${file_path}`);
    });
  }

  async react({ chat }: Channel, id: string): Promise<void> {
    await this.limiter.pass('setMessageReaction', () =>
      this.call((api) => api.setMessageReaction(chatIdOf(chat), Number(id), [{ type: 'emoji', emoji: '👀' }])),
    );
  }

  async send({ chat, thread, replyTo }: Address, part: Part): Promise<string> {
    const { text, entities } = renderTelegram(part);
    const sent = await this.limiter.pass('sendMessage', () =>
      this.call((api) =>
        api.sendMessage(chatIdOf(chat), text, {
          entities,
          message_thread_id: thread === null ? undefined : Number(thread),
          // That this fails is the only sign that the request was deleted.
          reply_parameters: { message_id: Number(replyTo), allow_sending_without_reply: false },
          link_preview_options: { is_disabled: true },
        }),
      ),
    );
    return String(sent.message_id);
  }

  recover(): Promise<Recovery> {
    return Promise.resolve({ found: 'unknown' });
  }

  private self(): Promise<UserFromGetMe> {
    return this.limiter.pass('getMe', () => this.call((api) => api.getMe()));
  }
}
