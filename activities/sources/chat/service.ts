import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Block } from './outbound/markup/blocks';

/** A chat, or one thread of it. */
export interface Channel {
  chat: string;
  thread: string | null;
  direct: boolean;
}

/** `key` stays the same for as long as the image does. `location` is what the service needs to hand it over. */
const imageSchema = z.object({ key: z.string(), location: z.string() });
export type ChatImage = z.infer<typeof imageSchema>;

const fileSchema = imageSchema.extend({ name: z.string(), bytes: z.number().nullable() });
export type ChatFile = z.infer<typeof fileSchema>;

const forwardSchema = z.object({ author: z.string(), text: z.string() });
export type Forward = z.infer<typeof forwardSchema>;

const contentSchema = z.object({
  sender: z.string(),
  /** The sender's name, as far as the service gives it. */
  author: z.string().default(''),
  /** The sender's own words as typed, less the bot's mention and the service's escaping. */
  text: z.string(),
  images: z.array(imageSchema),
  files: z.array(fileSchema).default([]),
  /** Someone else's words that it carries. */
  forwards: z.array(forwardSchema).default([]),
  /** What else it carries, such as "a sticker". */
  unread: z.array(z.string()).default([]),
});
export type Content = z.infer<typeof contentSchema>;

/** What a person wrote or pressed. The inbox stores it in this form, so a new field needs a default. */
export const chatMessageSchema = contentSchema.extend({
  id: z.string(),
  chat: z.string(),
  thread: z.string().nullable(),
  direct: z.boolean(),
  sentAtMs: z.number(),
  /** A direct message, or one that mentions the bot. */
  addressed: z.boolean(),
  /** Changes when the sender's text, images or files do, and for nothing else. */
  digest: z.string(),
  album: z.string().nullable(),
  /** The message that this one replies to. It has no `content` where only the service knows that. */
  quoted: z.object({ id: z.string(), opensThread: z.boolean(), content: contentSchema.optional() }).nullable(),
  /** Nothing in it is the sender's own. */
  forwarded: z.boolean().optional(),
  /** For a text that the client may have cut from a longer one: what stood between it and the rest. */
  cutAt: z.string().optional(),
  /** The same for each copy of it, where a copy may have another id. */
  copyKey: z.string().optional(),
  edited: z.boolean().optional(),
  /** An app posted it, for a person or as a bot. Only `allow` tells which. */
  viaApp: z.boolean().optional(),
  /** The `data` of the button that was pressed. */
  press: z.string().optional(),
});
export type ChatMessage = z.infer<typeof chatMessageSchema>;

export type ChatEvent =
  | { type: 'message' | 'edited'; message: ChatMessage }
  | { type: 'deleted'; chat: string; id: string }
  /** The chat goes on under another id, and its messages do not come along. */
  | { type: 'moved'; chat: string; to: string };

export interface Listener {
  /** Serves this one connection. */
  signal: AbortSignal;
  /** The event is acknowledged when this returns, and comes again if it throws. */
  store(event: ChatEvent): void;
  /** From now on, events arrive as they happen. */
  connected(): void;
}

/** Where a reply goes, and the message that it answers. */
export interface Address extends Channel {
  /** Null in a chat that has moved. */
  replyTo: string | null;
}

export interface Part {
  /** Letters and digits, the same for every try at sending this part in this form. */
  key: string;
  blocks: Block[];
  /** Without formatting, for a part whose rich form was refused. */
  plain: boolean;
  /** Left out of the plain form. `data` has at most 64 bytes. */
  buttons?: { label: string; data: string }[];
  /** Sent in place of the blocks. Its name is that of no other part. */
  file?: { name: string; bytes: Buffer };
}

export type Recovery =
  | { found: 'delivered'; id: string | null }
  | { found: 'absent' }
  /** The service cannot say. */
  | { found: 'unknown' };

/** A scope that the bot lacks. */
export interface MissingScope {
  name: string;
  /** What does not work without it. Null if nothing does. */
  neededFor: string | null;
}

export interface Traits {
  /** A mention outside a thread is answered in a thread of its own. */
  answersInThreads: boolean;
  /** What starts a command, besides a slash. */
  commandPrefix: string;
  /** The least time between two messages to one chat. */
  gapMs: { direct: number; group: number };
  /** How long words wait for the forwards that they comment on, where those follow as messages of their own. */
  commentWaitMs: number;
  /** Calls count towards a monthly limit, and an event that nobody acknowledged comes again for hours. */
  countsCalls: boolean;
}

/** One bot at one chat service. Every failure is a `ChatError`, which holds no secret. */
export interface ChatService {
  readonly traits: Traits;
  /** Holds one connection, and settles when it is lost or `signal` aborts. What is surely a bot's is left out. */
  listen(listener: Listener): Promise<void>;
  /** The chats that the bot is in, as far as the service lists them. */
  chats(): Promise<Channel[]>;
  /** What people wrote there since then. Empty where the service keeps missed events itself. */
  history(channel: Channel, sinceMs: number): Promise<ChatMessage[]>;
  /** The message as it is now. `unknown`: the service is up, but cannot show it. */
  read(channel: Channel, id: string): Promise<ChatMessage | 'deleted' | 'unknown'>;
  /** The message with what its event only pointed to. */
  complete(message: ChatMessage): Promise<ChatMessage>;
  /** At most `count` messages of its thread that came just before it, whoever wrote them. Oldest first. */
  before(message: ChatMessage, count: number): Promise<ChatMessage[]>;
  download(attachment: ChatImage | ChatFile): Promise<Uint8Array>;
  /** Puts a sign of life on the message. Safe to repeat. */
  react(channel: Channel, id: string): Promise<void>;
  /** Whether these blocks go into one message, both rich and plain. */
  readonly fits: (blocks: Block[]) => boolean;
  /** Makes one try, and returns the new message's id. */
  send(address: Address, part: Part): Promise<string | null>;
  /** Finds out, without doubling it, what became of a part that was sent at that time and never acknowledged. */
  recover(address: Address, part: Part, sentAtMs: number): Promise<Recovery>;
  /** Replaces what a rich message of the bot's shows. Safe to repeat. */
  edit(channel: Channel, id: string, part: Part): Promise<void>;
  /** Only reads. It fails if the service does not accept the bot. */
  missingScopes(): Promise<MissingScope[]>;
}

/** How far the service's clock may be from ours. */
export const CLOCK_SKEW_MS = 5 * 60_000;

export function digestOf(...values: (string | null)[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex');
}

/** The kinds that Codex takes. Any other image is a file. */
export function isImageType(mediaType: string | null | undefined): boolean {
  return /^image\/(png|jpe?g|webp|gif|tiff|avif)$/i.test(mediaType ?? '');
}

/** A press goes through the inbox as a message does. `event` is the same for each copy of one press. */
export function pressOf(press: { event: string; chat: string; sender: string; data: string }): ChatEvent {
  const { event, chat, sender, data } = press;
  const id = `press-${digestOf(chat, event).slice(0, 16)}`;
  // The button's own record says where it is.
  const where = { chat, thread: null, direct: false, addressed: true, album: null, quoted: null };
  const fields = { id, sender, sentAtMs: Date.now(), text: '', images: [], digest: '', press: data };
  return { type: 'message', message: chatMessageSchema.parse({ ...where, ...fields }) };
}

/** Clients put a space after a mention. It goes with a mention that opens a line; all other white space stays. */
export function withoutMentions(pieces: string[]): string {
  return pieces.reduce(
    (text, piece) => text + (text === '' || text.endsWith('\n') ? piece.replace(/^[ \u00a0]/, '') : piece),
  );
}
