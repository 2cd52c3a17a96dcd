import { z } from 'zod';
import { type ChatMessage, digestOf, withoutMentions } from '../../service';
import { contentOf } from './content';

const optional = z.string().nullish();

/** A message as the get and list calls give it. A recalled one may have little more than its id. */
export const itemSchema = z.object({
  message_id: z.string(),
  root_id: optional,
  parent_id: optional,
  thread_id: optional,
  msg_type: z.string().default(''),
  create_time: z.coerce.number().default(0),
  deleted: z.boolean().default(false),
  updated: z.boolean().optional(),
  sender: z.object({ id: z.string(), sender_type: z.string(), sender_name: z.string() }).partial().default({}),
  body: z.object({ content: z.string() }).default({ content: '' }),
  mentions: z.array(z.object({ key: z.string(), id: z.string(), name: z.string().default('') })).nullish(),
});
export type Item = z.infer<typeof itemSchema>;

const openId = z.object({ open_id: optional });

export const receivedSchema = z
  .object({
    sender: z.object({ sender_id: openId.optional(), sender_type: z.string() }),
    message: itemSchema
      .pick({ message_id: true, root_id: true, parent_id: true, thread_id: true, create_time: true })
      .extend({
        chat_id: z.string(),
        chat_type: z.string(),
        message_type: z.string(),
        content: z.string(),
        mentions: z.array(z.object({ key: z.string(), id: openId, name: z.string().default('') })).nullish(),
      }),
  })
  .transform(({ sender, message }) => ({
    chat: message.chat_id,
    direct: message.chat_type === 'p2p',
    item: {
      ...message,
      msg_type: message.message_type,
      deleted: false,
      sender: { id: sender.sender_id?.open_id ?? '', sender_type: sender.sender_type },
      body: { content: message.content },
      mentions: message.mentions?.map((mention) => ({ ...mention, id: mention.id.open_id ?? '' })),
    } satisfies Item,
  }));

export function isFromPerson(item: Item): boolean {
  return item.sender.sender_type === 'user' && item.msg_type !== 'system' && !item.deleted;
}

/** `self` has the ids that a mention of the bot may carry. */
export function messageOfItem(
  item: Item,
  { chat, direct }: { chat: string; direct: boolean },
  self: string[],
): ChatMessage {
  const { text, imageKeys, files, unread } = contentOf(item);
  const mentions = item.mentions ?? [];
  const pieces = [''];
  for (const token of text.split(/(@_user_\d+)/)) {
    const mention = mentions.find(({ key }) => key === token);
    if (mention && self.includes(mention.id)) pieces.push('');
    else pieces.push((pieces.pop() ?? '') + (mention ? `@${mention.name}` : token));
  }
  const thread = item.thread_id || null;
  const sender = item.sender.id ?? '';
  const author = item.sender.sender_name ?? sender;
  const words = withoutMentions(pieces);
  // A person cannot write a card.
  const isCard = item.msg_type === 'interactive';
  // With the placeholders, so that a person who changes their name does not edit the message.
  const digest = digestOf(isCard ? '' : text, ...imageKeys, ...files.map(({ key }) => key));
  return {
    id: item.message_id,
    chat,
    thread,
    direct,
    sender,
    author,
    sentAtMs: item.create_time,
    addressed: direct || mentions.some(({ id }) => self.includes(id)),
    text: isCard ? '' : words,
    images: imageKeys.map((key) => ({ key, location: item.message_id })),
    files: files.map((file) => ({ ...file, location: item.message_id, bytes: null })),
    forwards: isCard ? [{ author: item.sender.sender_type === 'user' ? 'a card' : author, text: words }] : [],
    unread,
    digest,
    album: null,
    quoted: item.parent_id
      ? { id: item.parent_id, opensThread: thread !== null && item.parent_id === item.root_id }
      : null,
    forwarded: isCard || item.msg_type === 'merge_forward',
    edited: item.updated,
    // An old message can come again under a new id, with its first time.
    ...(item.create_time > 0 && { copyKey: digestOf(sender, String(item.create_time), item.msg_type, digest) }),
  };
}

/** Adds the messages that a merged forward holds. Lark does not hand over their images and files. */
export function withMerged(message: ChatMessage, items: Item[], self: string[]): ChatMessage {
  const merged = items
    .filter(({ message_id, msg_type }) => message_id !== message.id && msg_type !== 'merge_forward')
    .map((item) => messageOfItem(item, message, self));
  const unread = merged.flatMap(({ images, files, unread: others }) => [
    ...images.map(() => 'a forwarded image'),
    ...files.map(({ name }) => `the forwarded file ${JSON.stringify(name)}`),
    ...others,
  ]);
  const forwards = merged.flatMap(({ author, text, forwards: cards }) => (text ? [{ author, text }] : cards));
  return { ...message, forwards: [...message.forwards, ...forwards], unread: [...message.unread, ...unread] };
}
