/** What a request refers to: the message that it replies to, and on a first mention the thread before it. */
import {
  MAX_AUTHOR_LENGTH,
  MAX_FILE_NAME_LENGTH,
  MAX_FILE_BYTES,
  MAX_FILES,
  MAX_QUOTATIONS,
  MAX_QUOTED_LENGTH,
  type Quotation,
  type RequestFile,
} from '../../../../contract/jobs/attachments';
import { MAX_IMAGES } from '../../../../contract/jobs/limits';
import { Refusal } from '../../../../contract/refusal';
import { checkImage } from '../../../journal/requests/images';
import { clipped } from '../../../journal/log/log';
import { ChatError } from '../chat-error';
import type { Ref } from '../origin';
import type { ChatFile, ChatImage, ChatMessage, ChatService, Content } from '../service';

const THREAD_MESSAGES = 20;
const THREAD_MESSAGE_LENGTH = 2000;
const QUOTED_LENGTH = 16_000;

export interface Context {
  quotations: Quotation[];
  images: Uint8Array[];
  files: RequestFile[];
  /** The message that those came from. */
  seen: Ref['quoted'];
  /** What its sender is to be told that the request goes without. */
  leftOut: string[];
}

export interface ContextRules {
  /** The conversation has had no request yet. */
  isNew: boolean;
  /** The source's `context`. */
  withWords: boolean;
  isAllowed: (sender: string) => boolean;
}

export function quotationOf(kind: Quotation['kind'], author: string, text: string): Quotation {
  return { kind, author: author.slice(0, MAX_AUTHOR_LENGTH).toWellFormed(), text: text.toWellFormed() };
}

/** None of it can refuse the request: what is unusable, or does not fit beside the request's own, is left out. */
export async function contextOf(service: ChatService, messages: ChatMessage[], rules: ContextRules): Promise<Context> {
  const context: Context = { quotations: [], images: [], files: [], seen: null, leftOut: [] };
  const orWithout = async <T>(what: string, get: () => Promise<T>): Promise<T | null> => {
    try {
      return await get();
    } catch (error) {
      if (!(error instanceof Refusal) && !(error instanceof ChatError && !error.passing)) throw error;
      context.leftOut.push(`${what} (${error.message})`);
      return null;
    }
  };
  const isOwn = (id: string): boolean => messages.some((message) => message.id === id);

  // Every message of a thread replies to its first, which the conversation needs only once.
  const reply = messages.find(({ quoted }) => quoted && !isOwn(quoted.id) && (rules.isNew || !quoted.opensThread));
  const parent = reply ? await orWithout('the message that it replies to', () => parentOf(service, reply)) : null;
  if (parent && reply?.quoted) {
    const own = (kind: 'images' | 'files'): number => messages.flatMap((message) => message[kind]).length;
    const seen = { id: reply.quoted.id, thread: reply.thread, imageKeys: [] as string[], fileKeys: [] as string[] };
    const fetch = (attachment: ChatImage | ChatFile, hasRoom: boolean): Promise<Uint8Array> => {
      if (!hasRoom) throw new Refusal('invalid', 'there are too many');
      if ('bytes' in attachment && (attachment.bytes ?? 0) > MAX_FILE_BYTES)
        throw new Refusal('invalid', 'it is too large');
      return service.download(attachment);
    };
    for (const [index, image] of parent.images.entries())
      await orWithout('an image of the quoted message', async () => {
        const bytes = await fetch(image, own('images') + context.images.length < MAX_IMAGES);
        await checkImage(Buffer.from(bytes), index + 1);
        context.images.push(bytes);
        seen.imageKeys.push(image.key);
      });
    for (const file of rules.withWords || rules.isAllowed(parent.sender) ? parent.files : [])
      await orWithout(`the quoted file ${JSON.stringify(file.name)}`, async () => {
        const bytes = await fetch(file, own('files') + context.files.length < MAX_FILES);
        context.files.push({ name: fileNameOf(file), bytes });
        seen.fileKeys.push(file.key);
      });
    if (seen.imageKeys.length + seen.fileKeys.length > 0) context.seen = seen;
    context.leftOut.push(...parent.unread.map((what) => `${what} of the quoted message`));
  }
  if (!rules.withWords) return context;

  const inThread = rules.isNew ? messages.find(({ thread }) => thread !== null) : undefined;
  const earlier =
    inThread && (await orWithout('the thread before it', () => service.before(inThread, THREAD_MESSAGES)));
  const thread = (earlier ?? [])
    .filter(({ id }) => !isOwn(id) && !(parent && id === reply?.quoted?.id))
    .flatMap((message) => wordsOf('thread', message, THREAD_MESSAGE_LENGTH, attachedTo(message, null)));
  const opensThread = reply?.quoted?.opensThread ?? false;
  const quoted = parent
    ? wordsOf(opensThread ? 'thread' : 'reply', parent, QUOTED_LENGTH, attachedTo(parent, context.seen))
    : [];

  const forwards = messages.flatMap((message) => message.forwards);
  const fits = (some: Quotation[]): boolean =>
    forwards.length + some.length <= MAX_QUOTATIONS &&
    [...forwards, ...some].reduce((length, { text }) => length + text.length, 0) <= MAX_QUOTED_LENGTH;
  while (thread.length > 0 && !fits([...quoted, ...thread])) thread.shift();
  if (!fits(quoted))
    return { ...context, leftOut: [...context.leftOut, 'the quoted message (there is no room for it)'] };
  return { ...context, quotations: opensThread ? [...quoted, ...thread] : [...thread, ...quoted] };
}

export function fileNameOf({ name }: ChatFile): string {
  return name.slice(-MAX_FILE_NAME_LENGTH).toWellFormed() || 'file';
}

async function parentOf(service: ChatService, reply: ChatMessage): Promise<Content | null> {
  if (!reply.quoted || reply.quoted.content) return reply.quoted?.content ?? null;
  const parent = await service.read(reply, reply.quoted.id);
  return typeof parent === 'string' ? null : service.complete(parent);
}

/** But for what comes with the request. */
function attachedTo({ images, files, unread }: Content, given: Ref['quoted']): string[] {
  return [
    ...images.filter(({ key }) => !given?.imageKeys.includes(key)).map(() => 'an image'),
    ...files.filter(({ key }) => !given?.fileKeys.includes(key)).map(({ name }) => `the file ${name}`),
    ...unread,
  ];
}

/** One quotation, in which what the message carried follows its own words. */
function wordsOf(kind: Quotation['kind'], content: Content, length: number, lacks: string[]): Quotation[] {
  const { text, forwards } = content;
  const authors = new Set([...(text.trim() ? [content.author] : []), ...forwards.map(({ author }) => author)]);
  const [author = content.author] = authors;
  const lines = [
    text,
    ...forwards.map((forward) =>
      forward.author === author ? forward.text : `[From ${forward.author}]\n${forward.text}`,
    ),
  ].filter((line) => line.trim() !== '');
  const whole = [...lines, ...lacks.map((what) => `[Not included: ${what}]`)].join('\n');
  return whole === '' ? [] : [quotationOf(kind, author, clipped(whole, length, 'start'))];
}
