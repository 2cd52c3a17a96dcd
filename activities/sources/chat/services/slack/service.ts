import { type Logger, LogLevel, WebClient, type WebClientOptions } from '@slack/web-api';
import { z } from 'zod';
import {
  beforeSending,
  ChatError,
  networkError,
  noneIfClosed,
  REQUEST_TIMEOUT_MS,
  TRANSFER_TIMEOUT_MS,
} from '../../chat-error';
import { RateLimiter } from '../rate-limiter';
import { fetchAttachment } from '../download';
import { dispatcherFor, proxiedFetch } from '../proxy';
import { missingOf, type NeededScope } from '../scopes';
import { allPages } from '../pages';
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
import { holdConnection } from './connection';
import { classifySlack } from './errors';
import { attachedOf, fileSchema, together, UNDESCRIBED } from './content';
import { isWritten, type Item, itemSchema, mayBeFromPerson, messageOfItem, timeOf, TOMBSTONE } from './inbound';
import { fitsSlack, renderSlack } from './render';

const ignore = (): void => undefined;

/** The SDK's own logger writes to the console. */
const logger: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

const pageSchema = z.object({
  messages: z.array(itemSchema),
  response_metadata: z.object({ next_cursor: z.string().optional() }),
});

const uploadSchema = z.object({ upload_url: z.string(), file_id: z.string() });

const SCOPES: NeededScope[] = [
  ['chat:write', null],
  ['im:history', 'direct messages'],
  ['channels:history', 'public channels'],
  ['groups:history', 'private channels'],
  ['mpim:history', 'group messages'],
  ...['im', 'channels', 'groups', 'mpim'].map((kind): NeededScope => [`${kind}:read`, 'catching up']),
  ['files:read', 'reading images and files'],
  ['files:write', 'sending files'],
  ['reactions:write', 'reactions'],
];

interface SlackOptions {
  url: string | null;
  botToken: string;
  appToken: string;
  silenceMs: number;
}

export class Slack implements ChatService {
  // Slack's clients keep a message that starts with a slash for themselves.
  readonly traits = {
    answersInThreads: true,
    commandPrefix: '!',
    gapMs: { direct: 1000, group: 1000 },
    commentWaitMs: 0,
    countsCalls: false,
  };
  readonly fits = fitsSlack;
  private readonly api: URL;
  private readonly clientOptions: WebClientOptions;
  private readonly web: WebClient;
  private readonly limiter: RateLimiter;
  private userId: string | undefined;

  constructor(private readonly options: SlackOptions) {
    this.api = new URL(options.url ?? 'https://slack.com');
    if (this.api.pathname === '/') this.api.pathname = '/api/';
    // Left to itself, the SDK sends a message up to ten more times when it hears nothing back.
    this.clientOptions = {
      slackApiUrl: this.api.href,
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      timeout: REQUEST_TIMEOUT_MS,
      fetch: (url, init) =>
        proxiedFetch(url, init).catch((error: unknown) =>
          Promise.reject(error instanceof ChatError ? error : networkError(error)),
        ),
    };
    this.web = new WebClient(options.botToken, { ...this.clientOptions, logger });
    this.limiter = new RateLimiter('Slack', () => [options.botToken, options.appToken], classifySlack);
  }

  async listen(listener: Listener): Promise<void> {
    const self = await this.self();
    const { appToken, silenceMs } = this.options;
    const socket = { appToken, logger, clientOptions: { ...this.clientOptions }, clientPingTimeout: silenceMs };
    await this.limiter.pass('connection', () =>
      holdConnection({ ...socket, dispatcher: dispatcherFor(this.api) }, self, listener),
    );
  }

  async chats(): Promise<Channel[]> {
    const query = { types: 'public_channel,private_channel,mpim,im', exclude_archived: true, limit: 200 };
    const channels = await allPages(async (cursor) => {
      const page = await this.limiter.pass('users.conversations', () =>
        this.web.users.conversations({ ...query, cursor }),
      );
      return { items: page.channels ?? [], next: page.response_metadata?.next_cursor };
    });
    return channels.flatMap(({ id }) => (id ? [{ chat: id, thread: null, direct: id.startsWith('D') }] : []));
  }

  async history(channel: Channel, sinceMs: number): Promise<ChatMessage[]> {
    const self = await this.self();
    const oldest = (sinceMs / 1000).toFixed(6);
    const items = await this.list(channel, { oldest }).catch(noneIfGone);
    // A channel's history has only the first message of each thread.
    const threads = channel.thread
      ? []
      : items.filter(({ latest_reply }) => latest_reply && timeOf(latest_reply) >= sinceMs);
    for (const { ts } of threads)
      items.push(...(await this.list({ ...channel, thread: ts }, { oldest }).catch(noneIfClosed)));
    return [...new Map(items.map((item) => [item.ts, item])).values()]
      .filter((item) => mayBeFromPerson(item, self) && timeOf(item.ts) >= sinceMs)
      .sort((a, b) => a.ts.localeCompare(b.ts))
      .map((item) => messageOfItem(item, channel.chat, self));
  }

  async read(channel: Channel, id: string): Promise<ChatMessage | 'deleted'> {
    const self = await this.self();
    const items = await this.list(channel.thread === id ? { ...channel, thread: null } : channel, {
      oldest: id,
      latest: id,
    }).catch(noneIfGone);
    const item = items.find(({ ts }) => ts === id);
    return !item || item.subtype === TOMBSTONE ? 'deleted' : messageOfItem(item, channel.chat, self);
  }

  async complete(message: ChatMessage): Promise<ChatMessage> {
    const all = [];
    for (const image of message.images) {
      const info = async (): Promise<unknown> => (await this.web.files.info({ file: image.key })).file;
      if (image.location !== UNDESCRIBED) all.push({ images: [image], files: [], unread: [] });
      else
        all.push(attachedOf(await this.limiter.pass('files.info', async () => fileSchema.parse(await info())), true));
    }
    return { ...message, ...together([...all, { ...message, images: [] }]) };
  }

  async before(message: ChatMessage, count: number): Promise<ChatMessage[]> {
    const self = await this.self();
    return (await this.list(message, { latest: message.id }))
      .filter((item) => isWritten(item) && item.ts < message.id)
      .slice(-count)
      .map((item) => messageOfItem(item, message.chat, self));
  }

  download(attachment: ChatImage | ChatFile): Promise<Uint8Array> {
    return this.limiter.pass('download', async () => {
      const { location } = attachment;
      const url = URL.canParse(location) ? new URL(location) : null;
      // The address of a file that is hosted elsewhere is its sender's choice, and must not get the token.
      const isSlacks =
        (url?.origin === this.api.origin && !url.pathname.startsWith(this.api.pathname)) ||
        (url?.protocol === 'https:' && url.hostname === `files.${this.api.hostname}`);
      if (!isSlacks) throw new ChatError('refused', 'the file is not hosted by Slack');
      return fetchAttachment(location, attachment, { authorization: `Bearer ${this.options.botToken}` });
    });
  }

  async react({ chat }: Channel, id: string): Promise<void> {
    await this.limiter.pass('reactions.add', () =>
      this.web.reactions.add({ channel: chat, timestamp: id, name: 'eyes' }).catch((error: unknown) => {
        if (classifySlack(error).message !== 'already_reacted') throw error;
      }),
    );
  }

  async send({ chat, thread }: Address, part: Part): Promise<string | null> {
    if (part.file) return this.upload(chat, thread, part.file);
    const { ts } = await this.limiter.pass('chat.postMessage', () =>
      this.web.chat.postMessage({
        ...renderSlack(part),
        channel: chat,
        thread_ts: thread ?? undefined,
        metadata: { event_type: 'turnkeep_part', event_payload: { key: part.key } },
        mrkdwn: false,
        parse: 'none',
        unfurl_links: false,
        unfurl_media: false,
      }),
    );
    return ts ?? null;
  }

  async recover(address: Address, part: Part, sentAtMs: number): Promise<Recovery> {
    const items = await this.list(address, { oldest: ((sentAtMs - CLOCK_SKEW_MS) / 1000).toFixed(6) });
    const self = await this.self();
    // An upload takes no metadata.
    const match = items.find(({ metadata, user, files }) =>
      part.file
        ? user === self && files?.some(({ name }) => name === part.file?.name)
        : metadata?.event_payload.key === part.key,
    );
    return match ? { found: 'delivered', id: match.ts } : { found: 'absent' };
  }

  async edit({ chat }: Channel, id: string, part: Part): Promise<void> {
    await this.limiter.pass('chat.update', () =>
      this.web.chat.update({ ...renderSlack(part), channel: chat, ts: id, parse: 'none' }),
    );
  }

  async missingScopes(): Promise<MissingScope[]> {
    const granted = (await this.limiter.pass('auth.test', () => this.web.auth.test())).response_metadata?.scopes;
    if (!granted) throw new ChatError('denied', "Slack auth.test: it does not list the token's scopes");
    return missingOf(SCOPES, granted);
  }

  /** Only the last of the three calls shows anything in the chat, and it does not say as which message. */
  private async upload(chat: string, thread: string | null, { name, bytes }: NonNullable<Part['file']>): Promise<null> {
    const id = await this.limiter
      .pass('upload', async () => {
        const place = await this.web.files.getUploadURLExternal({ filename: name, length: bytes.length });
        const { upload_url, file_id } = uploadSchema.parse(place);
        const signal = AbortSignal.timeout(TRANSFER_TIMEOUT_MS);
        const response = await proxiedFetch(upload_url, { method: 'POST', body: bytes, signal });
        await response.body?.cancel();
        if (response.ok) return file_id;
        throw new ChatError(
          response.status === 429 || response.status >= 500 ? 'unavailable' : 'refused',
          `HTTP ${response.status}`,
        );
      })
      .catch(beforeSending);
    const where = thread === null ? { channel_id: chat } : { channel_id: chat, thread_ts: thread };
    await this.limiter.pass('files.completeUploadExternal', () =>
      this.web.files.completeUploadExternal({ ...where, files: [{ id, title: name }] }),
    );
    return null;
  }

  private async self(): Promise<string> {
    this.userId ??= await this.limiter.pass('auth.test', async () =>
      z
        .string()
        .regex(/^\w+$/)
        .parse((await this.web.auth.test()).user_id),
    );
    return this.userId;
  }

  private list({ chat, thread }: Channel, range: { oldest?: string; latest?: string }): Promise<Item[]> {
    const { conversations } = this.web;
    return allPages((cursor) =>
      this.limiter.pass(thread ? 'conversations.replies' : 'conversations.history', async () => {
        const query = { ...range, channel: chat, inclusive: true, include_all_metadata: true, limit: 200, cursor };
        const page = pageSchema.parse(
          await (thread ? conversations.replies({ ...query, ts: thread }) : conversations.history(query)),
        );
        return { items: page.messages, next: page.response_metadata.next_cursor };
      }),
    );
  }
}

function noneIfGone(error: unknown): Item[] {
  if (error instanceof ChatError && error.trouble === 'gone') return [];
  throw error;
}
