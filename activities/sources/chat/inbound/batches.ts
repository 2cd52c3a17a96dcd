import type { Pending } from './pending';

/** How long an image, a file or a forward without words waits for some. */
export const CAPTION_WAIT_MS = 8000;
/** The photos of an album come as separate messages, in a burst. So do forwards, and the pieces of a long paste. */
export const BURST_WAIT_MS = 1500;
/** How far apart the messages of a burst may be dated. Telegram counts whole seconds. */
export const BURST_MS = 2000;
/** How far apart an image and its words may have been written, if the image is still there when they come. */
export const JOIN_MS = 60_000;

/** Messages of one sender that make one request or one command. */
export interface Batch {
  messages: Pending[];
  /** The one that names the turn, and that is answered. */
  lead: Pending;
  /** All the sender's own words. */
  text: string;
  addressed: boolean;
  readyAtMs: number;
}

export interface BatchRules {
  isCommand: (message: Pending) => boolean;
  commentWaitMs: number;
}

const hasWords = ({ text }: Pending): boolean => text.trim() !== '';

export function hasAttachments({ images, files, forwards, forwarded }: Omit<Pending, 'receivedAtMs'>): boolean {
  return images.length + files.length + forwards.length > 0 || forwarded === true;
}

/** `pending` is one chat's, in the order written. */
export function batchesOf(pending: Pending[], rules: BatchRules): Batch[] {
  const groups: [Pending, ...Pending[]][] = [];
  const latest = new Map<string, Pending[]>();
  for (const message of pending) {
    const open = latest.get(message.sender);
    if (open && !standsAlone(message) && joins(open, message, rules)) open.push(message);
    else {
      const group: [Pending] = [message];
      groups.push(group);
      if (!standsAlone(message)) latest.set(message.sender, group);
    }
  }
  return groups.map((messages) => {
    // A later piece of a paste that only happens to open like a command calls nobody.
    const addressed = messages.some((message, at) => message.addressed && (at === 0 || !rules.isCommand(message)));
    const isLatest = latest.get(messages[0].sender) === messages;
    const lastAtMs = Math.max(...messages.map(({ receivedAtMs }) => receivedAtMs));
    const waitMs = isLatest ? waitMsOf(messages, addressed, rules) : 0;
    return {
      messages,
      lead: messages.find(hasWords) ?? messages[0],
      text: textOf(messages),
      addressed,
      readyAtMs: waitMs && lastAtMs + waitMs,
    };
  });
}

export function standsAlone({ press, isLateMention }: Pending): boolean {
  return press !== undefined || isLateMention === true;
}

function textOf(messages: Pending[]): string {
  const worded = messages.filter(hasWords);
  return worded.map(({ text }, at) => (at === 0 ? '' : (worded[at - 1]?.cutAt ?? '\n\n')) + text).join('');
}

function isWordless(messages: Pending[]): boolean {
  return !messages.some(hasWords) && messages.some(hasAttachments);
}

function joins(batch: Pending[], next: Pending, { isCommand }: BatchRules): boolean {
  const last = batch.at(-1);
  const isInBurst = last?.thread === next.thread && next.sentAtMs - last.sentAtMs <= BURST_MS;
  // Even one that reads like a command: a paste may be cut anywhere.
  if (isInBurst && last.cutAt !== undefined && next.text !== '' && !hasAttachments(next)) return true;
  if (isCommand(next) || batch.some(isCommand)) return false;
  if (isInBurst && next.forwarded) return true;
  if (next.album !== null && batch.some(({ album }) => album === next.album)) return true;
  const follows = ({ id, thread, sentAtMs }: Pending): boolean =>
    next.sentAtMs - sentAtMs <= JOIN_MS && (thread === next.thread || id === next.quoted?.id);
  return isWordless(batch) && next.unread.length === 0 && batch.some(follows);
}

function waitMsOf(messages: Pending[], addressed: boolean, { isCommand, commentWaitMs }: BatchRules): number {
  if (isWordless(messages)) return addressed ? CAPTION_WAIT_MS : JOIN_MS;
  const last = messages.at(-1);
  if (last?.cutAt !== undefined || last?.forwarded || messages.some(({ album }) => album !== null))
    return BURST_WAIT_MS;
  return messages.some(isCommand) ? 0 : commentWaitMs;
}
