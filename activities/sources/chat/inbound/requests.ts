import { checkRequest, type CheckedRequest } from '../../../journal/requests/request';
import type { Recipient, Ref } from '../origin';
import type { ChatImage, ChatMessage, ChatService, Traits } from '../service';
import { checkImageSizes } from '../../../../contract/jobs/limits';
import { Refusal } from '../../../../contract/refusal';
import type { Batch } from './batches';

export function recipientOf(
  { id, sender, chat, thread, direct }: ChatMessage,
  { answersInThreads }: Traits,
): Recipient {
  return { sender, chat, direct, replyTo: id, thread: thread ?? (answersInThreads && !direct ? id : null) };
}

/** Downloads the batch's images. Throws a `Refusal` for what cannot be a request. */
export async function requestOf(
  service: ChatService,
  { messages, lead }: Batch,
  conversation: { agent: string; isNew: boolean },
): Promise<{ request: CheckedRequest; ref: Ref }> {
  if (messages.some(({ unsupported }) => unsupported)) throw new Refusal('invalid', 'I can read text and images only.');
  const quoted = await quotedImages(service, messages, conversation.isNew);
  const wanted = [...(quoted?.images ?? []), ...messages.flatMap(({ images }) => images)];
  // Too many are refused before any is downloaded.
  checkImageSizes(wanted.map(() => 1));
  const images: Uint8Array[] = [];
  for (const image of wanted) images.push(await service.download(image));
  const text = messages
    .map((message) => message.text)
    .filter((each) => each.trim() !== '')
    .join('\n\n');
  const keysOf = (some: ChatImage[]): string[] => some.map(({ key }) => key);
  return {
    request: await checkRequest({ text, images, agent: conversation.agent }),
    ref: {
      ...recipientOf(lead, service.traits),
      messages: messages.map(({ id, thread, digest, images }) => ({ id, thread, digest, imageKeys: keysOf(images) })),
      quoted: quoted && { id: quoted.id, thread: quoted.thread, imageKeys: keysOf(quoted.images) },
    },
  };
}

/** Every message of a thread replies to its first, whose images the conversation needs only once. */
async function quotedImages(
  service: ChatService,
  messages: ChatMessage[],
  isNewConversation: boolean,
): Promise<Pick<ChatMessage, 'id' | 'thread' | 'images'> | null> {
  const reply = messages.find(({ quoted }) => quoted && !messages.some(({ id }) => id === quoted.id));
  if (!reply?.quoted || (reply.quoted.opensThread && !isNewConversation)) return null;
  const { id, images } = reply.quoted;
  const parent = images ? { images } : await service.read(reply, id);
  return typeof parent === 'string' || parent.images.length === 0
    ? null
    : { id, thread: reply.thread, images: parent.images };
}
