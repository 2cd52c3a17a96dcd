import { z } from 'zod';
import { beforeSending, ChatError, noneIfClosed } from '../../chat-error';
import { readBounded } from '../download';
import { missingOf, type NeededScope } from '../scopes';
import { plainText } from '../../outbound/markup/plain';
import { allPages, type Page } from '../pages';
import {
  type Address,
  type ChatFile,
  type ChatImage,
  type ChatMessage,
  type ChatService,
  CLOCK_SKEW_MS,
  type Listener,
  type MissingScope,
  type Part,
  type Channel,
  type Recovery,
} from '../../service';
import { LarkApi, type LarkApp } from './api';
import { holdConnection } from './connection';
import { contentOf } from './content';
import { isFromPerson, type Item, itemSchema, messageOfItem, withMerged } from './inbound';
import { fitsLark, markOf, type Rendered, renderLark } from './render';

/** Lark drops a second message with the same `uuid` for an hour. */
const DEDUPE_MS = 50 * 60_000;

const pageOf = <T>(item: z.ZodType<T>): z.ZodType<Page<T>> =>
  z
    .object({
      data: z.object({
        items: z.array(item).nullish(),
        has_more: z.boolean().nullish(),
        page_token: z.string().nullish(),
      }),
    })
    .transform(({ data }) => ({ items: data.items ?? [], next: (data.has_more && data.page_token) || undefined }));

const itemsSchema = pageOf(itemSchema);
const chatsSchema = pageOf(z.object({ chat_id: z.string() }));
const botSchema = z.object({ bot: z.object({ open_id: z.string() }) });
const sentSchema = z.object({ code: z.literal(0), data: z.object({ message_id: z.string().optional() }).nullish() });
const uploadedSchema = z.object({ file_key: z.string() });
const scopesSchema = z.object({
  data: z.object({
    scopes: z.array(z.object({ scope_name: z.string(), grant_status: z.number(), scope_type: z.string().optional() })),
  }),
});
const GRANTED = 1;

const SCOPES: NeededScope[] = [
  ['im:message:send_as_bot', null, 'im:message'],
  ['im:message:readonly', null, 'im:message'],
  ['im:message.p2p_msg:readonly', 'direct messages', 'im:message.p2p_msg'],
  ['im:message.group_at_msg:readonly', 'groups', 'im:message.group_at_msg', 'im:message.group_msg'],
  ['im:message.group_msg', 'groups'],
  ['im:chat:readonly', 'catching up', 'im:chat', 'im:chat:read'],
  ['im:resource', 'sending files', 'im:resource:upload'],
  ['im:message.reactions:write_only', 'reactions', 'im:message'],
];

/** Without these, a card reads as a stub and an author as an id. */
const IN_FULL = { card_msg_content_type: 'user_card_content', with_sender_name: true };

export class Lark implements ChatService {
  readonly traits = {
    answersInThreads: false,
    commandPrefix: '/',
    gapMs: { direct: 250, group: 250 },
    commentWaitMs: 0,
    countsCalls: true,
  };
  readonly fits = fitsLark;
  private readonly app: LarkApp;
  private readonly api: LarkApi;
  private readonly silenceMs: number;
  private ids: string[] | undefined;

  constructor(options: { url: string | null; appId: string; appSecret: string; silenceMs: number }) {
    const { url, appId, appSecret } = options;
    // For any other id the SDK never connects, and does not say so.
    if (!/^cli_[0-9a-fA-F]{16}$/.test(appId)) {
      throw new ChatError('unavailable', 'The appId is not a Lark app id, which is cli_ and 16 hex digits.');
    }
    this.app = { domain: url ?? 'https://open.larksuite.com', appId, appSecret };
    this.api = new LarkApi(this.app);
    this.silenceMs = options.silenceMs;
  }

  async listen(listener: Listener): Promise<void> {
    const self = await this.self();
    await this.api.limiter.pass('connection', () => holdConnection(this.app, self, this.silenceMs, listener));
  }

  /** Lark lists groups only. */
  async chats(): Promise<Channel[]> {
    const chats = await allPages((page_token) =>
      this.api.call('list chats', chatsSchema, (client) =>
        client.im.v1.chat.list({ params: { page_size: 100, page_token } }),
      ),
    );
    return chats.map(({ chat_id }) => ({ chat: chat_id, thread: null, direct: false }));
  }

  async history(channel: Channel, sinceMs: number): Promise<ChatMessage[]> {
    const self = await this.self();
    const items = await this.list(channel, sinceMs);
    // A chat's list has only the first message of each thread.
    const threads = channel.thread ? [] : new Set(items.flatMap(({ thread_id }) => thread_id || []));
    for (const thread of threads) items.push(...(await this.list({ ...channel, thread }, sinceMs).catch(noneIfClosed)));
    const unique = new Map(items.filter(isFromPerson).map((item) => [item.message_id, item]));
    return [...unique.values()].map((item) => messageOfItem(item, channel, self));
  }

  async read(channel: Channel, id: string): Promise<ChatMessage | 'deleted'> {
    const self = await this.self();
    try {
      const { items } = await this.api.call('get message', itemsSchema, (client) =>
        client.im.v1.message.get({ path: { message_id: id }, params: IN_FULL }),
      );
      const item = items.find(({ message_id }) => message_id === id);
      return !item || item.deleted ? 'deleted' : withMerged(messageOfItem(item, channel, self), items, self);
    } catch (error) {
      if (error instanceof ChatError && error.trouble === 'gone') return 'deleted';
      throw error;
    }
  }

  async complete(message: ChatMessage): Promise<ChatMessage> {
    if (!message.forwarded || message.forwards.length + message.unread.length > 0) return message;
    const now = await this.read(message, message.id);
    return now === 'deleted' ? message : { ...message, forwards: now.forwards, unread: now.unread };
  }

  async before(message: ChatMessage, count: number): Promise<ChatMessage[]> {
    const self = await this.self();
    const isEarlier = ({ create_time, deleted, msg_type }: Item): boolean =>
      create_time < message.sentAtMs && !deleted && msg_type !== 'system';
    const items = await this.list(message, 0, (found) => found.filter(isEarlier).length >= count);
    return items
      .filter(isEarlier)
      .slice(-count)
      .map((item) => messageOfItem(item, message, self));
  }

  download(attachment: ChatImage | ChatFile): Promise<Uint8Array> {
    const { key, location } = attachment;
    return this.api.use('download', async (client) => {
      const file = await client.im.v1.messageResource.get({
        path: { message_id: location, file_key: key },
        params: { type: 'name' in attachment ? 'file' : 'image' },
      });
      return readBounded(file.getReadableStream());
    });
  }

  async react(_place: Channel, id: string): Promise<void> {
    await this.api.use('react', (client) =>
      client.im.v1.messageReaction.create({
        path: { message_id: id },
        data: { reaction_type: { emoji_type: 'OnIt' } },
      }),
    );
  }

  async send({ replyTo, thread }: Address, part: Part): Promise<string | null> {
    if (replyTo === null) throw new ChatError('gone', 'Lark reply: there is no message to reply to');
    const content = part.file ? await this.upload(part.file) : renderLark(part);
    const data = { ...content, uuid: part.key, reply_in_thread: thread !== null };
    const sent = await this.api.call('reply', sentSchema, (client) =>
      client.im.v1.message.reply({ path: { message_id: replyTo }, data }),
    );
    return sent.data?.message_id ?? null;
  }

  async recover(address: Address, part: Part, sentAtMs: number): Promise<Recovery> {
    if (Date.now() - sentAtMs < DEDUPE_MS) {
      try {
        return { found: 'delivered', id: await this.send(address, part) };
      } catch (error) {
        // A refusal may be of the part or of the repeated `uuid`. The chat shows which.
        if (!(error instanceof ChatError) || error.passing) throw error;
      }
    }
    const self = await this.self();
    const ours = (await this.list(address, sentAtMs - CLOCK_SKEW_MS)).filter(
      ({ sender, parent_id }) =>
        self.includes(sender.id ?? '') && (address.thread !== null || parent_id === address.replyTo),
    );
    const { file } = part;
    if (file) {
      const sent = ours.find((item) => contentOf(item).files.some(({ name }) => name === file.name));
      if (sent) return { found: 'delivered', id: sent.message_id };
      return { found: ours.some(({ deleted }) => deleted) ? 'unknown' : 'absent' };
    }
    const { msg_type } = renderLark(part);
    const candidates = ours.filter((item) => item.deleted || item.msg_type === msg_type);
    const match = candidates.find((item) =>
      msg_type === 'post'
        ? contentOf(item).text === plainText(part.blocks)
        : item.body.content.includes(markOf(part.key)),
    );
    if (match) return { found: 'delivered', id: match.message_id };
    // Only a card that shows the mark of another part is certainly not this one.
    return { found: candidates.every(({ body }) => /\bk[0-9a-f]{19}\b/.test(body.content)) ? 'absent' : 'unknown' };
  }

  async edit(_place: Channel, id: string, part: Part): Promise<void> {
    const { msg_type, content } = renderLark(part);
    if (msg_type !== 'interactive') throw new ChatError('refused', 'Lark edit: only a card can be edited');
    await this.api.use('edit', (client) => client.im.v1.message.patch({ path: { message_id: id }, data: { content } }));
  }

  async missingScopes(): Promise<MissingScope[]> {
    await this.self();
    const { data } = await this.api.call('list scopes', scopesSchema, (client) => client.application.v6.scope.list());
    const granted = data.scopes.filter(
      ({ grant_status, scope_type }) => grant_status === GRANTED && scope_type !== 'user',
    );
    return missingOf(
      SCOPES,
      granted.map(({ scope_name }) => scope_name),
    );
  }

  private async upload({ name, bytes }: NonNullable<Part['file']>): Promise<Rendered> {
    const uploaded = await this.api
      .call('upload', uploadedSchema, (client) =>
        client.im.v1.file.create({ data: { file_type: 'stream', file_name: name, file: bytes } }),
      )
      .catch(beforeSending);
    return { msg_type: 'file', content: JSON.stringify(uploaded) };
  }

  /** The bot is named by its open id in events, and by its app id in lists. */
  private async self(): Promise<string[]> {
    if (this.ids) return this.ids;
    const { bot } = await this.api.call('bot info', botSchema, (client) =>
      client.request({ method: 'GET', url: '/open-apis/bot/v3/info' }),
    );
    return (this.ids = [bot.open_id, this.app.appId]);
  }

  /** Oldest first. It is read from the newest, because a thread's list takes no start time. */
  private async list(
    { chat, thread }: Channel,
    sinceMs: number,
    isEnough?: (items: Item[]) => boolean,
  ): Promise<Item[]> {
    const container = thread
      ? { container_id_type: 'thread', container_id: thread }
      : { container_id_type: 'chat', container_id: chat, start_time: String(Math.floor(sinceMs / 1000)) };
    const items = await allPages(async (page_token) => {
      const params = {
        ...container,
        page_token,
        page_size: 50,
        sort_type: 'ByCreateTimeDesc' as const,
        ...IN_FULL,
      };
      const page = await this.api.call('list messages', itemsSchema, (client) => client.im.v1.message.list({ params }));
      const recent = page.items.filter(({ create_time }) => create_time >= sinceMs);
      return { items: recent, next: recent.length === page.items.length ? page.next : undefined };
    }, isEnough);
    return items.reverse();
  }
}
