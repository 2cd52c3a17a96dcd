import type { Message, MessageEntity, Update, UserFromGetMe } from 'grammy/types';
import {
  type ChatEvent,
  type ChatImage,
  type ChatMessage,
  COMMAND_NAMES,
  digestOf,
  withoutMentions,
} from '../../service';

const OTHER_CONTENT = [
  'animation',
  'audio',
  'checklist',
  'contact',
  'dice',
  'document',
  'game',
  'live_photo',
  'location',
  'paid_media',
  'poll',
  'rich_message',
  'sticker',
  'story',
  'video',
  'video_note',
  'voice',
] as const;

/** A direct chat has the person's id with every bot, and counts its messages from one with each. */
function chatOf(self: UserFromGetMe, chatId: number): string {
  return `${self.id}:${chatId}`;
}

export function chatIdOf(chat: string): number {
  return Number(chat.split(':')[1]);
}

export function eventOf({ message, edited_message }: Update, self: UserFromGetMe): ChatEvent | null {
  const source = message ?? edited_message;
  // With `sender_chat`, a channel or an anonymous admin wrote it, and `from` is a stand-in.
  if (!source?.from || source.from.is_bot || source.sender_chat) return null;
  // An ephemeral message can be answered for 15 seconds only.
  if (source.ephemeral_message_id !== undefined) return null;
  const parsed = messageOf(source, String(source.from.id), self);
  // Someone joined, pinned a message, and so on.
  const isNews = parsed.text === '' && parsed.images.length === 0 && !parsed.unsupported && source.text === undefined;
  return isNews ? null : { type: message ? 'message' : 'edited', message: parsed };
}

function imagesOf({ photo, document }: Pick<Message, 'photo' | 'document'>): ChatImage[] {
  const largest = photo?.toSorted((a, b) => a.width * a.height - b.width * b.height).at(-1);
  const file = largest ?? (document?.mime_type?.startsWith('image/') ? document : undefined);
  return file ? [{ key: file.file_unique_id, location: file.file_id }] : [];
}

function messageOf(message: Message, sender: string, self: UserFromGetMe): ChatMessage {
  const typed = message.text ?? message.caption ?? '';
  const entities = message.entities ?? message.caption_entities ?? [];
  const pieces = piecesBetweenMentions(typed, entities, self);
  const text = withoutMentions(pieces);
  const images = imagesOf(message);
  const direct = message.chat.type === 'private';
  // In a forum, every message of a topic replies to the note that opened it.
  const parent = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  const isOpenCommand = entities.some(
    ({ type, offset, length }) =>
      type === 'bot_command' && offset === 0 && COMMAND_NAMES.some((name) => typed.slice(0, length) === `/${name}`),
  );
  return {
    id: String(message.message_id),
    chat: chatOf(self, message.chat.id),
    thread: message.is_topic_message ? String(message.message_thread_id) : null,
    direct,
    sender,
    sentAtMs: message.date * 1000,
    addressed: direct || pieces.length > 1 || isOpenCommand || parent?.from?.id === self.id,
    text,
    images,
    digest: digestOf(text, ...images.map(({ key }) => key)),
    album: message.media_group_id ?? null,
    quoted: parent ? { id: String(parent.message_id), images: imagesOf(parent), opensThread: false } : null,
    unsupported: images.length === 0 && OTHER_CONTENT.some((field) => field in message),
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
