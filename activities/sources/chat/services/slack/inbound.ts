import { z } from 'zod';
import { type ChatEvent, type ChatMessage, digestOf, withoutMentions } from '../../service';

const optional = z.string().nullish();

export const fileSchema = z.object({
  id: z.string(),
  mimetype: optional,
  url_private: optional,
  file_access: optional,
});

export const itemSchema = z.object({
  ts: z.string(),
  thread_ts: optional,
  subtype: optional,
  user: optional,
  bot_id: optional,
  text: optional,
  latest_reply: optional,
  files: z.array(fileSchema).nullish(),
  // Other apps put there what they like.
  metadata: z
    .object({ event_payload: z.object({ key: z.string() }) })
    .nullish()
    .catch(null),
});
export type Item = z.infer<typeof itemSchema>;

const eventSchema = itemSchema.extend({
  type: z.enum(['message', 'app_mention']),
  channel: z.string(),
  deleted_ts: optional,
  message: itemSchema.optional(),
});

/** What stays of a deleted message that has replies. */
export const TOMBSTONE = 'tombstone';

/** The location of a file in a channel that is shared with another workspace, whose events give only its id. */
export const UNDESCRIBED = 'files.info';

export function imageUrlOf({ mimetype, url_private }: z.infer<typeof fileSchema>): string | null {
  return mimetype?.startsWith('image/') && url_private ? url_private : null;
}

export function timeOf(ts: string): number {
  return Math.floor(Number(ts) * 1000);
}

export function isFromPerson({ user, bot_id, subtype }: Item, self: string): boolean {
  const written = !subtype || ['file_share', 'thread_broadcast', 'me_message'].includes(subtype);
  return written && !bot_id && Boolean(user) && user !== self && user !== 'USLACKBOT';
}

export function eventOf(payload: unknown, self: string): ChatEvent | null {
  const event = eventSchema.safeParse(payload).data;
  if (!event) return null;
  const { channel: chat, subtype, deleted_ts, message } = event;
  if (subtype === 'message_deleted' && deleted_ts) return { type: 'deleted', chat, id: deleted_ts };
  if (subtype === 'message_changed' && message) {
    if (message.subtype === TOMBSTONE) return { type: 'deleted', chat, id: message.ts };
    return isFromPerson(message, self) ? { type: 'edited', message: messageOfItem(message, chat, self) } : null;
  }
  return isFromPerson(event, self) ? { type: 'message', message: messageOfItem(event, chat, self) } : null;
}

export function messageOfItem(item: Item, chat: string, self: string): ChatMessage {
  const pieces = (item.text ?? '').split(new RegExp(`<@${self}(?:\\|[^>]*)?>`));
  const text = withoutMentions(pieces.map(asTyped));
  const files = item.files ?? [];
  const images = files.flatMap((file) => {
    const location = file.file_access === 'check_file_info' ? UNDESCRIBED : imageUrlOf(file);
    return location === null ? [] : [{ key: file.id, location }];
  });
  const direct = chat.startsWith('D');
  // A message gains a `thread_ts` of its own once it has a reply.
  const thread = item.thread_ts && item.thread_ts !== item.ts ? item.thread_ts : null;
  return {
    id: item.ts,
    chat,
    thread,
    direct,
    sender: item.user ?? '',
    sentAtMs: timeOf(item.ts),
    addressed: direct || pieces.length > 1,
    text,
    images,
    // Slack adds and drops the names in mentions of people and channels as it pleases.
    digest: digestOf((item.text ?? '').replace(/(<[@#!][^|<>]*)\|[^<>]*>/g, '$1>'), ...images.map(({ key }) => key)),
    album: null,
    quoted: thread ? { id: thread, images: null, opensThread: true } : null,
    unsupported: images.length < files.length,
  };
}

/** Undoes Slack's links and its three entities, in one pass, so that nothing is decoded twice. */
function asTyped(text: string): string {
  return text
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => {
      if (/^[@#]/.test(target)) return target.charAt(0) + (label || target.slice(1));
      if (target.startsWith('!')) return label ?? `@${target.slice(1)}`;
      if (!label) return target;
      return [label, `http://${label}`, `https://${label}`, `mailto:${label}`, `tel:${label}`].includes(target)
        ? label
        : `[${label}](${target})`;
    })
    .replace(/&(amp|lt|gt);/g, (_, name) => (name === 'amp' ? '&' : name === 'lt' ? '<' : '>'));
}
