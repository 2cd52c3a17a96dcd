import type { ServerResponse } from 'node:http';
import type { HostEvent } from '../../../contract/console';
import type { HostApi } from '../../../contract/host-api';
import { stringifyJson } from '../../../contract/json';
import type { Inbox } from '../console/inbox';
import { HEARTBEAT_MS } from './event-streams';
import type { Message } from './turn-stream';

/** A reader that is this far behind is dropped. It loses nothing, since its next stream begins with a `reset`. */
const MAX_UNREAD_BYTES = 4 * 2 ** 20;

export interface Followed {
  conversation: string;
  subscribe: HostApi['subscribe'];
  /** The messages that turns are in the middle of. */
  messages: Message[];
}

/** One reader of the changes of all turns, and of the words of one conversation as they come. */
export function streamHost(outgoing: ServerResponse, inbox: Inbox, followed: Followed | null): void {
  // A reader that has left already will never say so again.
  if (outgoing.destroyed) return;
  const write = (text: string): void => {
    if (outgoing.writableLength > MAX_UNREAD_BYTES) outgoing.destroy();
    else outgoing.write(text);
  };
  const tell = (event: HostEvent): void => write(`event: ${event.type}\ndata: ${stringifyJson(event)}\n\n`);
  outgoing.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  outgoing.on(
    'close',
    inbox.subscribe(tell, () => outgoing.destroy()),
  );
  const heartbeat = setInterval(() => write(':\n\n'), HEARTBEAT_MS).unref();
  outgoing.on('close', () => clearInterval(heartbeat));
  if (followed === null) return;

  const isFollowed = ({ turn }: { turn: string }): boolean => turn.startsWith(`${followed.conversation}/`);
  const tooLong = new Set<string>();
  for (const { text, ...message } of followed.messages.filter(isFollowed)) {
    if (text === null) tooLong.add(message.item);
    else tell({ ...message, text });
  }
  const unsubscribe = followed.subscribe(null, (event) => {
    if (event.type === 'delta' && isFollowed(event) && !tooLong.has(event.item)) tell(event);
  });
  outgoing.on('close', unsubscribe);
}
