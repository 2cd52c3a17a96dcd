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

/** What a person wrote. The inbox stores it in this form. */
export const chatMessageSchema = z.object({
  id: z.string(),
  chat: z.string(),
  thread: z.string().nullable(),
  direct: z.boolean(),
  sender: z.string(),
  sentAtMs: z.number(),
  /** A direct message, or one that mentions the bot. */
  addressed: z.boolean(),
  /** As typed, less the bot's mention and the service's escaping. */
  text: z.string(),
  images: z.array(imageSchema),
  /** Changes when the text or the images do, and for nothing else. */
  digest: z.string(),
  album: z.string().nullable(),
  /** The message that this one replies to. `images` is null where only the service knows them. */
  quoted: z.object({ id: z.string(), images: z.array(imageSchema).nullable(), opensThread: z.boolean() }).nullable(),
  /** It carries something other than text and images. */
  unsupported: z.boolean(),
});
export type ChatMessage = z.infer<typeof chatMessageSchema>;

export type ChatEvent =
  { type: 'message' | 'edited'; message: ChatMessage } | { type: 'deleted'; chat: string; id: string };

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
  replyTo: string;
}

export interface Part {
  /** Letters and digits, the same for every try at sending this part in this form. */
  key: string;
  blocks: Block[];
  /** Without formatting, for a part whose rich form was refused. */
  plain: boolean;
}

export type Recovery =
  | { found: 'delivered'; id: string | null }
  | { found: 'absent' }
  /** The service cannot say. */
  | { found: 'unknown' };

export const COMMAND_NAMES = ['ls', 'stop', 'resume', 'approve', 'deny', 'resend', 'new', 'use', 'help'] as const;
export type CommandName = (typeof COMMAND_NAMES)[number];

export interface Traits {
  /** A mention outside a thread is answered in a thread of its own. */
  answersInThreads: boolean;
  /** What starts a command, besides a slash. */
  commandPrefix: string;
  /** The least time between two messages to one chat. */
  gapMs: { direct: number; group: number };
}

/** One bot at one chat service. Every failure is a `ChatError`, which holds no secret. */
export interface ChatService {
  readonly traits: Traits;
  /** Holds one connection, and settles when it is lost or `signal` aborts. Messages of bots are left out. */
  listen(listener: Listener): Promise<void>;
  /** The chats that the bot is in, as far as the service lists them. */
  chats(): Promise<Channel[]>;
  /** What people wrote there since then. Empty where the service keeps missed events itself. */
  history(channel: Channel, sinceMs: number): Promise<ChatMessage[]>;
  /** The message as it is now. `unknown`: the service is up, but cannot show it. */
  read(channel: Channel, id: string): Promise<ChatMessage | 'deleted' | 'unknown'>;
  download(image: ChatImage): Promise<Uint8Array>;
  /** Puts a sign of life on the message. Safe to repeat. */
  react(channel: Channel, id: string): Promise<void>;
  /** Whether these blocks go into one message, both rich and plain. */
  fits(blocks: Block[]): boolean;
  /** Makes one try, and returns the new message's id. */
  send(address: Address, part: Part): Promise<string | null>;
  /** Finds out, without doubling it, what became of a part that was sent at that time and never acknowledged. */
  recover(address: Address, part: Part, sentAtMs: number): Promise<Recovery>;
}

/** How far the service's clock may be from ours. */
export const CLOCK_SKEW_MS = 5 * 60_000;

export function digestOf(...values: (string | null)[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex');
}

/** Clients put a space after a mention. It goes with a mention that opens a line; all other white space stays. */
export function withoutMentions(pieces: string[]): string {
  return pieces.reduce(
    (text, piece) => text + (text === '' || text.endsWith('\n') ? piece.replace(/^[ \u00a0]/, '') : piece),
  );
}
