import type { Message, MessageEntity, MessageOrigin, PhotoSize, Update, User, UserFromGetMe } from 'grammy/types';
import { isCommandName } from '../../command-names';
import {
  type ChatEvent,
  type ChatMessage,
  type Content,
  digestOf,
  isImageType,
  pressOf,
  withoutMentions,
} from '../../service';

const OTHER_CONTENT = {
  animation: 'an animation',
  audio: 'a sound file',
  checklist: 'a checklist',
  contact: 'a contact',
  dice: 'a dice',
  game: 'a game',
  giveaway: 'a giveaway',
  invoice: 'an invoice',
  live_photo: 'a live photo',
  location: 'a location',
  paid_media: 'paid media',
  poll: 'a poll',
  reply_to_story: 'a reply to a story',
  rich_message: 'a rich message',
  sticker: 'a sticker',
  story: 'a story',
  video: 'a video',
  video_note: 'a video message',
  voice: 'a voice message',
} satisfies Partial<Record<keyof Message, string>>;

const MAX_TEXT = 4096;
/** A client cuts a longer text at a break in the second half of a message, and trims each piece. */
const SHORTEST_PIECE = 2000;

/** A direct chat has the person's id with every bot, and counts its messages from one with each. */
export function chatOf(botId: number | string, chatId: number): string {
  return `${botId}:${chatId}`;
}

export function chatIdOf(chat: string): number {
  return Number(chat.split(':')[1]);
}

export function eventOf({ message, edited_message, callback_query }: Update, self: UserFromGetMe): ChatEvent | null {
  if (callback_query?.message && callback_query.data !== undefined) {
    const { id, from, data } = callback_query;
    return pressOf({ event: id, chat: chatOf(self.id, callback_query.message.chat.id), sender: String(from.id), data });
  }
  const source = message ?? edited_message;
  if (!source) return null;
  const { chat, migrate_from_chat_id: from = chat.id, migrate_to_chat_id: to = chat.id } = source;
  if (from !== to) return { type: 'moved', chat: chatOf(self.id, from), to: chatOf(self.id, to) };
  // With `sender_chat`, a channel or an anonymous admin wrote it, and `from` is a stand-in.
  if (source.from.is_bot || source.sender_chat) return null;
  // An ephemeral message can be answered for 15 seconds only.
  if (source.ephemeral_message_id !== undefined) return null;
  const parsed = messageOf(source, self);
  // Someone joined, pinned a message, and so on.
  const isNews = source.text === undefined && parsed.images.length + parsed.files.length + parsed.unread.length === 0;
  return isNews ? null : { type: message ? 'message' : 'edited', message: { ...parsed, edited: !message } };
}

type Written = Omit<Message, 'reply_to_message'>;

function nameOf({ first_name, last_name }: User): string {
  return [first_name, last_name].filter(Boolean).join(' ');
}

function authorOf(origin: MessageOrigin): string {
  if (origin.type === 'user') return nameOf(origin.sender_user);
  if (origin.type === 'hidden_user') return origin.sender_user_name;
  return (origin.type === 'chat' ? origin.sender_chat : origin.chat).title ?? 'a chat';
}

function attachmentsOf({ photo, document, animation }: Written): Pick<Content, 'images' | 'files'> {
  const keyed = (file: Pick<PhotoSize, 'file_id' | 'file_unique_id'> | undefined): Content['images'] =>
    file ? [{ key: file.file_unique_id, location: file.file_id }] : [];
  // An animation is a document too, for older bots.
  if (!document || animation)
    return { images: keyed(photo?.toSorted((a, b) => a.width * a.height - b.width * b.height).at(-1)), files: [] };
  if (isImageType(document.mime_type)) return { images: keyed(document), files: [] };
  const about = { name: document.file_name ?? 'file', bytes: document.file_size ?? null };
  return {
    // An iPhone's HEIC that is sent as a file has a JPEG of itself.
    images: keyed(document.mime_type?.startsWith('image/') ? document.thumbnail : undefined),
    files: keyed(document).map((file) => ({ ...file, ...about })),
  };
}

function piecesOf(message: Written, self: UserFromGetMe): string[] {
  return piecesBetweenMentions(message.text ?? message.caption ?? '', entitiesOf(message), self);
}

function entitiesOf(message: Written): MessageEntity[] {
  return message.entities ?? message.caption_entities ?? [];
}

function contentOf(message: Written, self: UserFromGetMe): Content {
  const { from, sender_chat, forward_origin, external_reply, quote } = message;
  const pieces = piecesOf(message, self);
  const unread = Object.entries(OTHER_CONTENT).flatMap(([field, name]) => (field in message ? [name] : []));
  const forwards = forward_origin ? [{ author: authorOf(forward_origin), text: pieces.join(`@${self.username}`) }] : [];
  if (external_reply && quote) forwards.push({ author: authorOf(external_reply.origin), text: quote.text });
  else if (external_reply) unread.push('a reply to a message of another chat');
  return {
    sender: String(from?.id ?? ''),
    author: sender_chat?.title ?? (from ? nameOf(from) : ''),
    text: forward_origin ? '' : withoutMentions(pieces),
    ...attachmentsOf(message),
    forwards,
    unread,
  };
}

function messageOf(message: Message, self: UserFromGetMe): ChatMessage {
  const content = contentOf(message, self);
  const typed = message.text ?? '';
  const direct = message.chat.type === 'private';
  const forwarded = message.forward_origin !== undefined;
  // In a forum, every message of a topic replies to the note that opened it.
  const parent = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  const isOpenCommand = entitiesOf(message).some(
    ({ type, offset, length }) => type === 'bot_command' && offset === 0 && isCommandName(typed.slice(1, length)),
  );
  const callsBot = piecesOf(message, self).length > 1 || isOpenCommand || parent?.from?.id === self.id;
  // A reply may single out some of the words.
  const singledOut = message.quote && { text: message.quote.text, forwards: [] };
  return {
    ...content,
    id: String(message.message_id),
    chat: chatOf(self.id, message.chat.id),
    thread: message.is_topic_message ? String(message.message_thread_id) : null,
    direct,
    sentAtMs: message.date * 1000,
    addressed: direct || (callsBot && !forwarded),
    digest: digestOf(content.text, ...[...content.images, ...content.files].map(({ key }) => key)),
    album: message.media_group_id ?? null,
    quoted: parent
      ? {
          id: String(parent.message_id),
          opensThread: false,
          content: { ...contentOf(parent, self), ...(!parent.forward_origin && singledOut) },
        }
      : null,
    forwarded,
    ...(!forwarded && typed.length >= SHORTEST_PIECE && { cutAt: typed.length >= MAX_TEXT ? '' : '\n' }),
  };
}

/** Telegram takes the backticks off code and the address off a link, and this puts them back. */
function piecesBetweenMentions(text: string, entities: MessageEntity[], self: UserFromGetMe): string[] {
  const name = `@${self.username.toLowerCase()}`;
  const pieces: string[] = [];
  let [piece, at] = ['', 0];
  for (const entity of entities.toSorted((a, b) => a.offset - b.offset)) {
    const end = entity.offset + entity.length;
    const inner = text.slice(entity.offset, end);
    if (entity.offset < at) continue;
    const before = piece + text.slice(at, entity.offset);
    if ((entity.type === 'mention' || entity.type === 'bot_command') && inner.toLowerCase().endsWith(name)) {
      pieces.push(before + inner.slice(0, -name.length));
      piece = '';
    } else if (entity.type === 'text_link') piece = `${before}[${inner}](${entity.url})`;
    else if (entity.type === 'code') piece = `${before}\`${inner}\``;
    else if (entity.type === 'pre') piece = `${before}\`\`\`${entity.language ?? ''}\n${inner}\n\`\`\``;
    else continue;
    at = end;
  }
  return [...pieces, piece + text.slice(at)];
}
