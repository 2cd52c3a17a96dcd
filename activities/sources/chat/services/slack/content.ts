/** All that a Slack message carries besides its text: files, shared messages, tables and the blocks of apps. */
import { z } from 'zod';
import { type Content, type Forward, isImageType } from '../../service';

const optional = z.string().nullish().catch(null);
const flag = z.boolean().nullish().catch(null);

export const fileSchema = z.object({
  id: z.string(),
  name: optional,
  mimetype: optional,
  mode: optional,
  size: z.number().nullish(),
  url_private: optional,
  file_access: optional,
  thumb_1024: optional,
  thumb_720: optional,
  thumb_480: optional,
  thumb_360: optional,
});
type File = z.infer<typeof fileSchema>;

const blockSchema = z.looseObject({ type: optional, rows: z.array(z.array(z.unknown())).nullish().catch(null) });
type SlackBlock = z.infer<typeof blockSchema>;

const attachmentSchema = z.object({
  is_share: flag,
  is_msg_unfurl: flag,
  is_app_unfurl: flag,
  from_url: optional,
  original_url: optional,
  author_name: optional,
  author_id: optional,
  pretext: optional,
  title: optional,
  text: optional,
  fallback: optional,
  fields: z.array(z.object({ title: optional, value: optional })).nullish(),
  blocks: z.array(blockSchema).nullish(),
  message_blocks: z.array(z.object({ message: z.object({ blocks: z.array(blockSchema).nullish() }) })).nullish(),
  files: z.array(fileSchema).nullish(),
});
type Attachment = z.infer<typeof attachmentSchema>;

/** Apps put there what they like, and one odd message must not cost a page of history. */
export const carriedSchema = z.object({
  text: optional,
  files: z.array(fileSchema).nullish(),
  blocks: z.array(blockSchema.catch({})).nullish(),
  attachments: z.array(attachmentSchema.catch({})).nullish(),
});

/** The location of a file that the message names and no more, as in a channel that is shared with another workspace. */
export const UNDESCRIBED = 'files.info';

type Attached = Pick<Content, 'images' | 'files' | 'unread'>;

/** `isFinal` is false while `files.info` may still know more. */
export function attachedOf(file: File, isFinal: boolean): Attached {
  const { id: key, mimetype, url_private, size = null } = file;
  const name = file.name ?? 'file';
  // The mobile app uploads HEIC, of which Slack makes JPEGs a moment later.
  const isHeic = /^image\/hei[cf]/.test(mimetype ?? '');
  const jpeg = isHeic ? (file.thumb_1024 ?? file.thumb_720 ?? file.thumb_480 ?? file.thumb_360) : null;
  const isPending = !isFinal && (file.file_access === 'check_file_info' || (isHeic && !jpeg));
  const image = isPending ? UNDESCRIBED : isImageType(mimetype) ? url_private : jpeg;
  if (image) return { images: [{ key, location: image }], files: [], unread: [] };
  if (url_private) return { images: [], files: [{ key, location: url_private, name, bytes: size }], unread: [] };
  return { images: [], files: [], unread: ['a file that Slack does not show to the bot'] };
}

export function together(all: Attached[]): Attached {
  return {
    images: all.flatMap(({ images }) => images),
    files: all.flatMap(({ files }) => files),
    unread: all.flatMap(({ unread }) => unread),
  };
}

export interface Carried extends Attached {
  /** Pasted cells, with tabs between them. */
  tables: string[];
  forwards: Forward[];
  /** Of the files that the sender uploaded. */
  ownKeys: string[];
}

export function carriedBy(item: z.infer<typeof carriedSchema>, author: string): Carried {
  const typed = asTyped(item.text ?? '');
  const attachments = (item.attachments ?? []).filter((each) => !isLinkPreview(each));
  const shares = attachments.filter(isShare);
  const others = attachments.filter((each) => !isShare(each));
  const blocks = [...(item.blocks ?? []), ...others.flatMap((each) => each.blocks ?? [])];
  const isUpload = ({ mode }: File): boolean => mode !== 'external' && mode !== 'tombstone';
  const own = (item.files ?? []).filter(isUpload);
  const shared = shares.flatMap(({ files }) => files ?? []).filter(isUpload);
  const attached = together([...own, ...shared].map((file) => attachedOf(file, false)));

  const tables = blocks.filter(isTable).map(wordsOfBlock);
  const links = (item.files ?? [])
    .filter(({ mode }) => mode === 'external')
    .map(({ url_private }) => url_private ?? '');
  // The text of a message already has all that its rich text says.
  const ofBlocks = (item.blocks ?? []).filter((block) => !isTable(block) && block.type !== 'rich_text');
  const ofOthers = others.filter((each) => !each.blocks?.every(isTable)).map(wordsOfAttachment);
  const more = [...ofBlocks.map(wordsOfBlock), ...ofOthers, ...links].filter(
    (words) => !typed.includes(words) && !APP_FOOTER.test(words),
  );
  return {
    ...attached,
    unread: [...attached.unread, ...(ofOthers.includes('') ? ['an attachment without words'] : [])],
    tables,
    forwards: [
      ...shares.map((share) => ({
        author: share.author_name ?? share.author_id ?? '',
        text: wordsOfAttachment(share),
      })),
      ...(more.length > 0 ? [{ author, text: more.join('\n') }] : []),
    ],
    ownKeys: own.map(({ id }) => id),
  };
}

/** What Slack puts under a person's post through an app. */
const APP_FOOTER = /^\*?Sent using\b.*$/;

function isShare({ is_share, is_msg_unfurl }: Attachment): boolean {
  return Boolean(is_share) || Boolean(is_msg_unfurl);
}

/** Its address is in the text. */
function isLinkPreview(attachment: Attachment): boolean {
  const { from_url, original_url, is_app_unfurl } = attachment;
  return !isShare(attachment) && Boolean(from_url ?? original_url ?? is_app_unfurl);
}

function isTable({ type }: SlackBlock): boolean {
  return type === 'table';
}

function wordsOfAttachment(attachment: Attachment): string {
  const { pretext, title, text, fallback, fields, blocks, message_blocks } = attachment;
  const all = [...(blocks ?? []), ...(message_blocks ?? []).flatMap(({ message }) => message.blocks ?? [])];
  const lines = [
    ...[pretext, title, text, ...(fields ?? []).map((field) => `${field.title ?? ''}: ${field.value ?? ''}`)].map(
      (line) => asTyped(line ?? ''),
    ),
    ...all.filter(({ type }) => !text || type !== 'rich_text').map(wordsOfBlock),
  ];
  return lines.filter(Boolean).join('\n') || asTyped(fallback ?? '').replace('[no preview available]', '');
}

function wordsOfBlock(block: SlackBlock): string {
  if (!isTable(block))
    return block.type === 'actions' ? '' : leavesOf(block).join(block.type === 'rich_text' ? '' : '\n');
  const cellOf = (cell: unknown): string => {
    const text = leavesOf(cell).join('');
    return /[\t\n"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return (block.rows ?? []).map((row) => row.map(cellOf).join('\t')).join('\n');
}

function leavesOf(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const { type, text, url, value, user_id, channel_id, name, image_url } = node as Record<string, unknown>;
  if (type === 'link') return [typeof text === 'string' && text !== url ? `[${text}](${String(url)})` : String(url)];
  if (typeof text === 'string') return [type === 'mrkdwn' ? asTyped(text) : text];
  if (type === 'raw_number') return [String(value)];
  if (type === 'user') return [`@${String(user_id)}`];
  if (type === 'channel') return [`#${String(channel_id)}`];
  if (type === 'emoji') return [`:${String(name)}:`];
  if (type === 'image' && typeof image_url === 'string') return [image_url];
  return Object.values(node).flatMap(leavesOf);
}

/** Undoes Slack's links and its three entities, in one pass, so that nothing is decoded twice. */
export function asTyped(text: string): string {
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
