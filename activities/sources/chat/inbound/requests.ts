import { checkFileCount, MAX_FILE_BYTES } from '../../../../contract/jobs/attachments';
import { checkImageSizes } from '../../../../contract/jobs/limits';
import { Refusal } from '../../../../contract/refusal';
import { checkRequest, type CheckedRequest } from '../../../journal/requests/request';
import { ChatError } from '../chat-error';
import type { Recipient, Ref } from '../origin';
import type { ChatFile, ChatImage, ChatMessage, ChatService, Traits } from '../service';
import type { Batch } from './batches';
import { contextOf, type ContextRules, fileNameOf, quotationOf } from './context';

export function recipientOf(
  { id, sender, chat, thread, direct }: ChatMessage,
  { answersInThreads }: Traits,
): Recipient {
  return { sender, chat, direct, replyTo: id, thread: thread ?? (answersInThreads && !direct ? id : null) };
}

/** Downloads what the batch carries and refers to. Throws a `Refusal` for what cannot be a request. */
export async function requestOf(
  service: ChatService,
  batch: Batch,
  rules: ContextRules & { agent: string },
): Promise<{ request: CheckedRequest; ref: Ref; leftOut: string[] }> {
  const { lead, text } = batch;
  const messages: ChatMessage[] = [];
  for (const message of batch.messages) messages.push(await service.complete(message));
  mustBeUnderstood(messages, text);

  const wanted = { images: messages.flatMap(({ images }) => images), files: messages.flatMap(({ files }) => files) };
  // What is known to be too much is refused before anything is downloaded.
  checkImageSizes(wanted.images.map(() => 1));
  checkFileCount(wanted.files.length);
  const large = wanted.files.find(({ bytes }) => (bytes ?? 0) > MAX_FILE_BYTES);
  if (large)
    throw new Refusal('invalid', `${JSON.stringify(large.name)} is over 20 MiB. Compress it, or send a part of it.`);
  const context = await contextOf(service, messages, rules);
  const { images, files } = context;
  for (const [index, image] of wanted.images.entries())
    images.push(await download(service, image, `image ${index + 1}`));
  for (const file of wanted.files) {
    const name = fileNameOf(file);
    files.push({ name, bytes: await download(service, file, JSON.stringify(name)) });
  }
  const forwards = messages
    .flatMap((message) => message.forwards)
    .map(({ author, text: words }) => quotationOf('forward', author, words.trim() === '' ? NO_WORDS : words));
  const quotations = [...context.quotations, ...forwards];
  if (text.trim() === '' && images.length + files.length === 0)
    throw new Refusal('invalid', 'Write what you want done.');

  const keysOf = (some: ChatImage[]): string[] => some.map(({ key }) => key);
  return {
    request: await checkRequest({ text, images, files, quotations, agent: rules.agent }),
    ref: {
      ...recipientOf(lead, service.traits),
      messages: messages.map(({ id, thread, digest, images, files }) => ({
        id,
        thread,
        digest,
        imageKeys: keysOf(images),
        fileKeys: keysOf(files),
      })),
      quoted: context.seen,
    },
    leftOut: [...messages.flatMap(({ unread }) => unread), ...context.leftOut],
  };
}

/** Its error says which of a request's images and files it was. */
function download(service: ChatService, attachment: ChatImage | ChatFile, what: string): Promise<Uint8Array> {
  return service.download(attachment).catch((error: unknown) => {
    if (!(error instanceof ChatError)) throw error;
    throw new ChatError(error.trouble, `I could not get ${what}. ${error.message}`, error.retryAfterMs);
  });
}

const NO_WORDS = '[A message without words]';

/** A request never runs without a part that its sender added, nor on someone else's words alone. */
function mustBeUnderstood(messages: ChatMessage[], text: string): void {
  const unread = messages.filter(({ forwarded }) => !forwarded).flatMap((message) => message.unread);
  if (unread.length > 0)
    throw new Refusal(
      'invalid',
      `I cannot read ${[...new Set(unread)].join(' or ')}. Send it again without that, or with it as a file.`,
    );
  if (text.trim() === '' && messages.some(({ forwarded, forwards }) => forwarded === true || forwards.length > 0))
    throw new Refusal(
      'invalid',
      "A forward is someone else's words, and no order. Send it with a comment that says what you want done.",
    );
}
