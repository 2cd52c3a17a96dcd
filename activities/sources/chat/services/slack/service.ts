import { type Logger, LogLevel, WebClient, type WebClientOptions } from '@slack/web-api';
import { z } from 'zod';
import { ChatError, networkError, noneIfClosed, REQUEST_TIMEOUT_MS } from '../../chat-error';
import { RateLimiter } from '../rate-limiter';
import { fetchImage } from '../download';
import { allPages } from '../pages';
import {
  type Address,
  type ChatImage,
  type ChatMessage,
  type ChatService,
  CLOCK_SKEW_MS,
  type Listener,
  type Part,
  type Channel,
  type Recovery,
} from '../../service';
import { holdConnection } from './connection';
import { classifySlack } from './errors';
import {
  fileSchema,
  imageUrlOf,
  isFromPerson,
  type Item,
  itemSchema,
  messageOfItem,
  timeOf,
  TOMBSTONE,
  UNDESCRIBED,
} from './inbound';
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

interface SlackOptions {
  url: string | null;
  botToken: string;
  appToken: string;
  silenceMs: number;
}

export class Slack implements ChatService {
  // Slack's clients keep a message that starts with a slash for themselves.
  readonly traits = { answersInThreads: true, commandPrefix: '!', gapMs: { direct: 1000, group: 1000 } };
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
      fetch: (url, init) => fetch(url, init).catch((error: unknown) => Promise.reject(networkError(error))),
    };
    this.web = new WebClient(options.botToken, { ...this.clientOptions, logger });
    this.limiter = new RateLimiter('Slack', () => [options.botToken, options.appToken], classifySlack);
  }

  async listen(listener: Listener): Promise<void> {
    const self = await this.self();
    const { appToken, silenceMs } = this.options;
    const socket = { appToken, logger, clientOptions: { ...this.clientOptions }, clientPingTimeout: silenceMs };
    await this.limiter.pass('connection', () => holdConnection(socket, self, listener));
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
      .filter((item) => isFromPerson(item, self) && timeOf(item.ts) >= sinceMs)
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

  download(image: ChatImage): Promise<Uint8Array> {
    return this.limiter.pass('download', async () => {
      const location =
        image.location === UNDESCRIBED
          ? imageUrlOf(fileSchema.parse((await this.web.files.info({ file: image.key })).file))
          : image.location;
      if (location === null) throw new ChatError('refused', 'the file is not an image');
      const url = URL.canParse(location) ? new URL(location) : null;
      // The address of a file that is hosted elsewhere is its sender's choice, and must not get the token.
      const isSlacks =
        (url?.origin === this.api.origin && !url.pathname.startsWith(this.api.pathname)) ||
        (url?.protocol === 'https:' && url.hostname === `files.${this.api.hostname}`);
      if (!isSlacks) throw new ChatError('refused', 'the image is not hosted by Slack');
      return fetchImage(location, { authorization: `Bearer ${this.options.botToken}` });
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
    const match = items.find(({ metadata }) => metadata?.event_payload.key === part.key);
    return match ? { found: 'delivered', id: match.ts } : { found: 'absent' };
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

  private list({ chat, thread }: Channel, range: { oldest: string; latest?: string }): Promise<Item[]> {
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
