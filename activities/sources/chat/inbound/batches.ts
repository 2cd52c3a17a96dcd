import type { Pending } from './inbox';

/** How long an image without words waits for some. */
export const CAPTION_WAIT_MS = 8000;
/** The photos of an album come as separate messages, in a burst. */
export const ALBUM_WAIT_MS = 1500;
/** How far apart an image and its words may have been written, if the image is still there when they come. */
export const JOIN_MS = 60_000;

/** Messages of one sender that make one request. */
export interface Batch {
  messages: Pending[];
  /** The one that names the turn, and that is answered. */
  lead: Pending;
  addressed: boolean;
  readyAtMs: number;
}

const hasWords = ({ text }: Pending): boolean => text.trim() !== '';

/** `pending` is one chat's, in the order written. */
export function batchesOf(pending: Pending[], isCommand: (message: Pending) => boolean): Batch[] {
  const groups: [Pending, ...Pending[]][] = [];
  const latest = new Map<string, Pending[]>();
  for (const message of pending) {
    const open = latest.get(message.sender);
    if (open && !isCommand(message) && joins(open, message)) open.push(message);
    else {
      const group: [Pending] = [message];
      groups.push(group);
      latest.set(message.sender, group);
    }
  }
  return groups.map((messages) => {
    const addressed = messages.some((message) => message.addressed);
    const isLatest = latest.get(messages[0].sender) === messages;
    const lastAtMs = Math.max(...messages.map(({ receivedAtMs }) => receivedAtMs));
    const waitMs = isLatest ? waitMsOf(messages, addressed) : 0;
    return {
      messages,
      lead: messages.find(hasWords) ?? messages[0],
      addressed,
      readyAtMs: waitMs && lastAtMs + waitMs,
    };
  });
}

function isWordless(messages: Pending[]): boolean {
  return !messages.some(hasWords) && messages.some(({ images }) => images.length > 0);
}

function joins(batch: Pending[], next: Pending): boolean {
  if (next.album !== null && batch.some(({ album }) => album === next.album)) return true;
  const follows = ({ id, thread, sentAtMs }: Pending): boolean =>
    next.sentAtMs - sentAtMs <= JOIN_MS && (thread === next.thread || id === next.quoted?.id);
  return isWordless(batch) && !next.unsupported && batch.some(follows);
}

function waitMsOf(messages: Pending[], addressed: boolean): number {
  if (isWordless(messages)) return addressed ? CAPTION_WAIT_MS : JOIN_MS;
  return messages.some(({ album }) => album !== null) ? ALBUM_WAIT_MS : 0;
}
