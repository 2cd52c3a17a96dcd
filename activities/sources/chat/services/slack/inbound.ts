import { z } from 'zod';
import { type ChatEvent, type ChatMessage, digestOf, pressOf, withoutMentions } from '../../service';
import { asTyped, carriedBy, carriedSchema } from './content';

const optional = z.string().nullish();

export const itemSchema = carriedSchema.extend({
  ts: z.string(),
  thread_ts: optional,
  subtype: optional,
  user: optional,
  username: optional,
  user_profile: z.object({ real_name: optional }).nullish(),
  bot_id: optional,
  bot_profile: z.object({ name: optional }).nullish(),
  edited: z.unknown().optional(),
  latest_reply: optional,
  // Other apps put there what they like.
  metadata: z
    .object({ event_payload: z.object({ key: z.string() }) })
    .nullish()
    .catch(null),
});
export type Item = z.infer<typeof itemSchema>;

const eventSchema = z.object({
  event: itemSchema.extend({
    type: z.enum(['message', 'app_mention']),
    channel: z.string(),
    deleted_ts: optional,
    message: itemSchema.optional(),
  }),
});

const pressSchema = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string() }),
  channel: z.object({ id: z.string() }),
  actions: z.tuple([z.object({ value: z.string(), action_ts: z.string() })], z.unknown()),
});

/** What stays of a deleted message that has replies. */
export const TOMBSTONE = 'tombstone';

export function timeOf(ts: string): number {
  return Math.floor(Number(ts) * 1000);
}

export function isWritten({ subtype }: Item): boolean {
  return !subtype || ['file_share', 'thread_broadcast', 'me_message', 'bot_message'].includes(subtype);
}

export function mayBeFromPerson(item: Item, self: string): boolean {
  const { user, subtype } = item;
  return isWritten(item) && subtype !== 'bot_message' && Boolean(user) && user !== self && user !== 'USLACKBOT';
}

/** `payload` is that of a Socket Mode envelope. */
export function eventOf(payload: unknown, self: string): ChatEvent | null {
  const press = pressSchema.safeParse(payload).data;
  if (press) {
    const [{ value, action_ts }] = press.actions;
    return pressOf({
      event: `${press.user.id} ${action_ts}`,
      chat: press.channel.id,
      sender: press.user.id,
      data: value,
    });
  }
  const event = eventSchema.safeParse(payload).data?.event;
  if (!event) return null;
  const { channel: chat, subtype, deleted_ts, message } = event;
  if (subtype === 'message_deleted' && deleted_ts) return { type: 'deleted', chat, id: deleted_ts };
  if (subtype === 'message_changed' && message) {
    if (message.subtype === TOMBSTONE) return { type: 'deleted', chat, id: message.ts };
    return mayBeFromPerson(message, self) ? { type: 'edited', message: messageOfItem(message, chat, self) } : null;
  }
  return mayBeFromPerson(event, self) ? { type: 'message', message: messageOfItem(event, chat, self) } : null;
}

export function messageOfItem(item: Item, chat: string, self: string): ChatMessage {
  const pieces = (item.text ?? '').split(new RegExp(`<@${self}(?:\\|[^>]*)?>`));
  const author = item.user_profile?.real_name ?? item.username ?? item.bot_profile?.name ?? item.user ?? '';
  const { tables, ownKeys, ...carried } = carriedBy(item, author);
  const direct = chat.startsWith('D');
  // A message gains a `thread_ts` of its own once it has a reply.
  const thread = item.thread_ts && item.thread_ts !== item.ts ? item.thread_ts : null;
  return {
    ...carried,
    id: item.ts,
    chat,
    thread,
    direct,
    sender: item.user ?? '',
    author,
    sentAtMs: timeOf(item.ts),
    addressed: direct || pieces.length > 1,
    text: [withoutMentions(pieces.map(asTyped)), ...tables].filter(Boolean).join('\n\n'),
    // Slack adds and drops the names in mentions of people and channels as it pleases, and unfurls messages later.
    digest: digestOf((item.text ?? '').replace(/(<[@#!][^|<>]*)\|[^<>]*>/g, '$1>'), ...ownKeys, ...tables),
    album: null,
    quoted: thread ? { id: thread, opensThread: true } : null,
    edited: Boolean(item.edited),
    viaApp: Boolean(item.bot_id),
  };
}
