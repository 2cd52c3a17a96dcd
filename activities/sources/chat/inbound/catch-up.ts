import { ChatError } from '../chat-error';
import type { Bot } from '../bot';
import type { Inbox } from './inbox';
import type { Channels } from './channels';
import type { Listener, Channel } from '../service';

const FOLLOWED_THREADS = 50;
/** Where calls are counted, the service's own redelivery is trusted for the rest, and for all else after a short gap. */
const FEW_THREADS = 10;
const CHANNELS_AFTER_SHORT_GAP = 3;
const SHORT_GAP_MS = 3_600_000;

/** Stores what was written or deleted while nobody listened. What the bot may not read is reported and passed over. */
export async function catchUp(
  bot: Bot,
  channels: Channels,
  inbox: Inbox,
  listener: Pick<Listener, 'signal' | 'store'>,
): Promise<void> {
  const sinceMs = channels.missedSinceMs();
  const passOver = (error: unknown): [] => {
    if (!(error instanceof ChatError) || error.passing) throw error;
    bot.report(error);
    return [];
  };
  const read = async (channel: Channel): Promise<void> => {
    listener.signal.throwIfAborted();
    const messages = await bot.service.history(channel, sinceMs).catch(passOver);
    listener.signal.throwIfAborted();
    for (const message of messages) listener.store({ type: 'message', message });
  };
  const { countsCalls } = bot.service.traits;
  const isShort = countsCalls && Date.now() - sinceMs < SHORT_GAP_MS;
  const known = isShort
    ? channels.latest(CHANNELS_AFTER_SHORT_GAP)
    : channels.known(countsCalls ? FEW_THREADS : FOLLOWED_THREADS);
  for (const channel of known) await read(channel);
  for (const channel of isShort ? [] : await bot.service.chats().catch(passOver)) {
    if (!known.some(({ chat }) => chat === channel.chat)) await read(channel);
  }
  // A live run would otherwise go on until the check before its delivery.
  for (const { chat, direct, messages } of inbox.openRequests(isShort ? 'running' : 'all')) {
    for (const { id, thread } of messages) {
      const now = await bot.service.read({ chat, thread, direct }, id).catch(passOver);
      listener.signal.throwIfAborted();
      if (now === 'deleted') listener.store({ type: 'deleted', chat, id });
    }
  }
}
