import { Api, InputFile } from 'grammy';
import type { Message, UserFromGetMe } from 'grammy/types';
import { messageOf } from '../../../../../contract/refusal';
import { ChatError, TRANSFER_TIMEOUT_MS } from '../../chat-error';
import { COMMANDS } from '../../command-names';
import { agentFor } from '../proxy';
import { RateLimiter } from '../rate-limiter';
import { fetchAttachment } from '../download';
import type {
  Address,
  ChatFile,
  MissingScope,
  ChatImage,
  ChatMessage,
  ChatService,
  Listener,
  Part,
  Channel,
  Recovery,
} from '../../service';
import { classifyTelegram } from './errors';
import { chatIdOf, eventOf } from './inbound';
import { onNewConnection } from './connection';
import { fitsTelegram, keyboardOf, renderTelegram } from './render';

/** grammY declares the signal of a polyfill, and takes the platform's. */
type Signal = Parameters<Api['getMe']>[0];

const MENU = Object.entries(COMMANDS).map(([command, [, description]]) => ({ command, description }));
const NO_PREVIEW = { link_preview_options: { is_disabled: true } };

export class Telegram implements ChatService {
  readonly traits = {
    answersInThreads: false,
    commandPrefix: '/',
    gapMs: { direct: 1000, group: 3000 },
    commentWaitMs: 800,
    countsCalls: false,
  };
  readonly fits = fitsTelegram;
  private readonly files: string;
  private readonly call: <T>(request: (api: Api) => Promise<T>, timeoutMs?: number) => Promise<T>;
  private readonly poller: Api;
  private readonly pollSeconds: number;
  private readonly limiter: RateLimiter;

  constructor({ url, token, silenceMs }: { url: string | null; token: string; silenceMs: number }) {
    const apiRoot = url ?? 'https://api.telegram.org';
    this.call = (request, timeoutMs) => onNewConnection(apiRoot, token, request, timeoutMs);
    this.pollSeconds = Math.ceil(silenceMs / 500);
    const agent = agentFor(apiRoot);
    const timeoutSeconds = this.pollSeconds + silenceMs / 1000;
    this.poller = new Api(token, { apiRoot, timeoutSeconds, baseFetchConfig: agent && { agent } });
    this.files = `${apiRoot}/file/bot${token}`;
    const [botId = '', secret = ''] = token.split(':');
    this.limiter = new RateLimiter(
      'Telegram',
      () => [token, secret],
      (error) => classifyTelegram(error, botId),
    );
  }

  async listen(listener: Listener): Promise<void> {
    const self = await this.self();
    let offset: number | undefined;
    let drained = false;
    while (!listener.signal.aborted) {
      const query = {
        offset,
        timeout: drained ? this.pollSeconds : 0,
        allowed_updates: ['message', 'edited_message', 'callback_query'] as const,
      };
      const updates = await this.limiter.pass('getUpdates', () =>
        this.poller.getUpdates(query, listener.signal as Signal),
      );
      for (const update of updates) {
        const event = eventOf(update, self);
        if (event) listener.store(event);
        const press = update.callback_query?.id;
        // The button spins until then.
        if (press) this.inPassing('answerCallbackQuery', (api) => api.answerCallbackQuery(press));
      }
      // The next call's offset is the acknowledgement. It is used once: after a quiet week the ids start anew, maybe lower.
      const last = updates.at(-1);
      offset = last && last.update_id + 1;
      if (!drained && !last) {
        drained = true;
        listener.connected();
        this.inPassing('setMyCommands', (api) => api.setMyCommands(MENU));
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

  complete(message: ChatMessage): Promise<ChatMessage> {
    return Promise.resolve(message);
  }

  before(): Promise<ChatMessage[]> {
    return Promise.resolve([]);
  }

  download(attachment: ChatImage | ChatFile): Promise<Uint8Array> {
    return this.limiter.pass('download', async () => {
      const { file_path } = await this.call((api) => api.getFile(attachment.location));
      if (!file_path) throw new ChatError('refused', 'the file is not available');
      return fetchAttachment(`${this.files}/${file_path}`, attachment);
    });
  }

  async react({ chat }: Channel, id: string): Promise<void> {
    await this.limiter.pass('setMessageReaction', () =>
      this.call((api) => api.setMessageReaction(chatIdOf(chat), Number(id), [{ type: 'emoji', emoji: '👀' }])),
    );
  }

  async send({ chat, replyTo }: Address, part: Part): Promise<string> {
    // A reply goes to the topic of its message. That it fails is the only sign that the request was deleted.
    const reply_parameters =
      replyTo === null ? undefined : { message_id: Number(replyTo), allow_sending_without_reply: false };
    const { file } = part;
    const { text, entities } = renderTelegram(part);
    const options = { entities, reply_parameters, reply_markup: keyboardOf(part), ...NO_PREVIEW };
    const sent = await this.limiter.pass<Message>('sendMessage', () =>
      file
        ? this.call(
            (api) => api.sendDocument(chatIdOf(chat), new InputFile(file.bytes, file.name), { reply_parameters }),
            TRANSFER_TIMEOUT_MS,
          )
        : this.call((api) => api.sendMessage(chatIdOf(chat), text, options)),
    );
    return String(sent.message_id);
  }

  async edit({ chat }: Channel, id: string, part: Part): Promise<void> {
    const { text, entities } = renderTelegram(part);
    const options = { entities, reply_markup: keyboardOf(part), ...NO_PREVIEW };
    await this.limiter.pass('editMessageText', () =>
      this.call((api) => api.editMessageText(chatIdOf(chat), Number(id), text, options)).catch((error: unknown) => {
        if (!messageOf(error).includes('message is not modified')) throw error;
      }),
    );
  }

  /** Telegram has no scopes. */
  async missingScopes(): Promise<MissingScope[]> {
    await this.self();
    return [];
  }

  recover(): Promise<Recovery> {
    return Promise.resolve({ found: 'unknown' });
  }

  /** For a call on which nothing depends. */
  private inPassing(name: string, request: (api: Api) => Promise<unknown>): void {
    this.limiter.pass(name, () => this.call(request)).catch(() => undefined);
  }

  private self(): Promise<UserFromGetMe> {
    return this.limiter.pass('getMe', () => this.call((api) => api.getMe()));
  }
}
