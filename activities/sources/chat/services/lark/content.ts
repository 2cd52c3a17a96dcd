import { z } from 'zod';
import { fenced } from '../../outbound/markup/plain';

const optional = z.string().nullish();

const fileSchema = z.object({ file_key: optional, file_name: optional, is_folder: z.boolean().nullish() });
const elementSchema = fileSchema.extend({
  tag: z.string(),
  text: optional,
  href: optional,
  user_id: optional,
  user_name: optional,
  image_key: optional,
  language: optional,
  emoji_type: optional,
});
const filesSchema = z.object({ files: z.array(fileSchema).nullish() });
const postSchema = filesSchema.extend({ title: optional, content: z.array(z.array(elementSchema)) });

const KINDS: Partial<Record<string, string>> = {
  audio: 'a voice message',
  folder: 'a folder',
  location: 'a location',
  media: 'a video',
  share_chat: "a group's card",
  share_user: "a person's card",
  sticker: 'a sticker',
};
const WORDLESS_TAGS = ['at', 'a', 'emotion', 'hr', 'img', 'file'];

interface Body {
  msg_type: string;
  body: { content: string };
  mentions?: { key: string; id: string }[] | null;
}

/** Its text has Lark's placeholders, such as `@_user_1`, where people are mentioned. */
export interface LarkContent {
  text: string;
  imageKeys: string[];
  files: { key: string; name: string }[];
  unread: string[];
}

const NOTHING: LarkContent = { text: '', imageKeys: [], files: [], unread: [] };

export function contentOf(item: Body): LarkContent {
  const { msg_type } = item;
  if (msg_type === 'merge_forward') return NOTHING;
  try {
    const body: unknown = JSON.parse(item.body.content);
    if (msg_type === 'text') return { ...NOTHING, text: z.object({ text: z.string() }).parse(body).text };
    if (msg_type === 'image')
      return { ...NOTHING, imageKeys: [z.object({ image_key: z.string() }).parse(body).image_key] };
    if (msg_type === 'file') return { ...NOTHING, ...filesOf([fileSchema.parse(body)]) };
    if (msg_type === 'interactive') return { ...NOTHING, text: wordsOfCard(body).join('\n') };
    if (msg_type === 'post') return postContent(postOf(body), item);
  } catch {
    // The sender is told that it cannot be read, as for any other kind of message.
  }
  return { ...NOTHING, unread: [nameOf(msg_type)] };
}

function nameOf(kind: string): string {
  return KINDS[kind] ?? `a part of the kind "${kind.slice(0, 40)}"`;
}

/** A post stands alone, or under its language. Its files may be at either level. */
function postOf(body: unknown): z.infer<typeof postSchema> {
  const alone = postSchema.safeParse(body).data;
  if (alone) return alone;
  const post = postSchema.parse(Object.values(body as object).find((each) => postSchema.safeParse(each).success));
  return { ...post, files: [...(post.files ?? []), ...(filesSchema.parse(body).files ?? [])] };
}

function filesOf(all: z.infer<typeof fileSchema>[]): Pick<LarkContent, 'files' | 'unread'> {
  const named = all.flatMap(({ file_key: key, file_name, is_folder }) =>
    key && !is_folder ? [{ key, name: file_name ?? 'file' }] : [],
  );
  const files = [...new Map(named.map((file) => [file.key, file])).values()];
  return { files, unread: named.length < all.length ? [nameOf('folder')] : [] };
}

/** Cards come in several versions, all of which keep their words under the same few names. */
function wordsOfCard(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  return Object.entries(node).flatMap(([name, value]: [string, unknown]) => {
    if (typeof value === 'string') return value && ['title', 'text', 'content', 'href'].includes(name) ? [value] : [];
    return ['config', 'behaviors', 'value'].includes(name) ? [] : wordsOfCard(value);
  });
}

function postContent({ title, content, files }: z.infer<typeof postSchema>, item: Body): LarkContent {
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
    .filter((line) => line.length === 0 || line.some(({ tag }) => tag !== 'img' && tag !== 'file'))
    .map((line) => line.map(textOf).join(''));
  const elements = content.flat();
  const attached = filesOf([...elements.filter(({ tag }) => tag === 'file'), ...(files ?? [])]);
  const unknown = elements.filter(({ tag, text }) => typeof text !== 'string' && !WORDLESS_TAGS.includes(tag));
  return {
    text: (title ? [title, ...lines] : lines).join('\n'),
    imageKeys: elements.flatMap(({ tag, image_key }) => (tag === 'img' && image_key ? [image_key] : [])),
    files: attached.files,
    unread: [...attached.unread, ...unknown.map(({ tag }) => nameOf(tag))],
  };
}
