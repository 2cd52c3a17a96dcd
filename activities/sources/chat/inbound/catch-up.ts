import { ChatError } from '../chat-error';
import type { Line } from '../chat-source';
import type { Inbox } from './inbox';
import type { Channels } from './channels';
import type { Listener, Place } from '../service';

/** Stores what was written or deleted while nobody listened. What the bot may not read is reported and passed over. */
export async function catchUp(
  line: Line,
  channels: Channels,
  inbox: Inbox,
  listener: Pick<Listener, 'signal' | 'store'>,
): Promise<void> {
  const sinceMs = channels.missedSinceMs();
  const passOver = (error: unknown): [] => {
    if (!(error instanceof ChatError) || error.passing) throw error;
    line.report(error);
    return [];
  };
  const read = async (place: Place): Promise<void> => {
    listener.signal.throwIfAborted();
    const messages = await line.service.history(place, sinceMs).catch(passOver);
    listener.signal.throwIfAborted();
    for (const message of messages) listener.store({ type: 'message', message });
  };
  const known = channels.known();
  for (const place of known) await read(place);
  for (const place of await line.service.chats().catch(passOver)) {
    if (!known.some(({ chat }) => chat === place.chat)) await read(place);
  }
  // A live run would otherwise go on until the check before its delivery.
  for (const { chat, direct, messages } of inbox.openRequests()) {
    for (const { id, thread } of messages) {
      const now = await line.service.read({ chat, thread, direct }, id).catch(passOver);
      listener.signal.throwIfAborted();
      if (now === 'deleted') listener.store({ type: 'deleted', chat, id });
    }
  }
}
