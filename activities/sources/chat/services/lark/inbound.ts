import { z } from 'zod';
import { fenced } from '../../outbound/markup/plain';
import { type ChatMessage, digestOf, withoutMentions } from '../../service';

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
  sender: z.object({ id: z.string(), sender_type: z.string() }).partial().default({}),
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

const elementSchema = z.object({
  tag: z.string(),
  text: optional,
  href: optional,
  user_id: optional,
  user_name: optional,
  image_key: optional,
  language: optional,
  emoji_type: optional,
});
const postSchema = z.object({ title: optional, content: z.array(z.array(elementSchema)) });
const anyPostSchema = z.union([
  postSchema,
  z.record(z.string(), postSchema).transform((locales) => Object.values(locales)[0]),
]);

/** Its text has Lark's placeholders, such as `@_user_1`, where people are mentioned. */
interface Content {
  text: string;
  keys: string[];
  unsupported: boolean;
}

export function contentOf(item: Item): Content {
  try {
    const body: unknown = JSON.parse(item.body.content);
    if (item.msg_type === 'text')
      return { text: z.object({ text: z.string() }).parse(body).text, keys: [], unsupported: false };
    if (item.msg_type === 'image')
      return { text: '', keys: [z.object({ image_key: z.string() }).parse(body).image_key], unsupported: false };
    if (item.msg_type === 'post') return postContent(postSchema.parse(anyPostSchema.parse(body)), item);
  } catch {
    // The sender is told that it cannot be read, as for any other kind of message.
  }
  return { text: '', keys: [], unsupported: true };
}

function postContent({ title, content }: z.infer<typeof postSchema>, item: Item): Content {
  const textOf = (element: z.infer<typeof elementSchema>): string => {
    const text = element.text ?? '';
    switch (element.tag) {
      case 'a':
        return !element.href || element.href === text || element.href === `http://${text}`
          ? text
          : `[${text}](${element.href})`;
      case 'at':
        return (
          item.mentions?.find(({ key, id }) => [key, id].includes(element.user_id ?? ''))?.key ??
          `@${element.user_name || 'all'}`
        );
      case 'code_block':
        return fenced(text.replace(/\n$/, ''), element.language?.toLowerCase().replace('plain_text', '') ?? '');
      case 'emotion':
        return `[${element.emoji_type ?? ''}]`;
      case 'hr':
        return '---';
      default:
        return text;
    }
  };
  const lines = content
    .filter((line) => line.length === 0 || line.some(({ tag }) => tag !== 'img'))
    .map((line) => line.map(textOf).join(''));
  const elements = content.flat();
  return {
    text: (title ? [title, ...lines] : lines).join('\n'),
    keys: elements.flatMap(({ tag, image_key }) => (tag === 'img' && image_key ? [image_key] : [])),
    unsupported: elements.some(({ tag }) => tag === 'media'),
  };
}

export function isFromPerson(item: Item): boolean {
  return item.sender.sender_type === 'user' && item.msg_type !== 'system' && !item.deleted;
}

/** `self` has the ids that a mention of the bot may carry. */
export function messageOfItem(
  item: Item,
  { chat, direct }: { chat: string; direct: boolean },
  self: string[],
): ChatMessage {
  const { text, keys, unsupported } = contentOf(item);
  const mentions = item.mentions ?? [];
  const pieces = [''];
  for (const token of text.split(/(@_user_\d+)/)) {
    const mention = mentions.find(({ key }) => key === token);
    if (mention && self.includes(mention.id)) pieces.push('');
    else pieces.push((pieces.pop() ?? '') + (mention ? `@${mention.name}` : token));
  }
  const thread = item.thread_id || null;
  return {
    id: item.message_id,
    chat,
    thread,
    direct,
    sender: item.sender.id ?? '',
    sentAtMs: item.create_time,
    addressed: direct || mentions.some(({ id }) => self.includes(id)),
    text: withoutMentions(pieces),
    images: keys.map((key) => ({ key, location: item.message_id })),
    // With the placeholders, so that a person who changes their name does not edit the message.
    digest: digestOf(text, ...keys),
    album: null,
    quoted: item.parent_id
      ? { id: item.parent_id, images: null, opensThread: thread !== null && item.parent_id === item.root_id }
      : null,
    unsupported,
  };
}
