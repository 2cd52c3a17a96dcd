/** Which conversation a chat or thread is in, and how far a source has been heard. */
import type { Journal } from '../../../journal/store/journal';
import { CLOCK_SKEW_MS, digestOf, type Channel } from '../service';
import {
  findChannel,
  noteChannelActive,
  updateChannel,
  channelsOf,
  startCursor,
  advanceCursor,
  cursorOf,
} from '../../../journal/chat/channels';
import type { HostSettings } from '../../../journal/host-settings';

const DAY_MS = 86_400_000;
const CATCH_UP_DAYS = 7;
const FOLLOWED_THREADS = 50;

export class Channels {
  constructor(
    private readonly journal: Journal,
    private readonly source: string,
  ) {}

  /** The agent is part of the name, so a source that is given another agent starts new conversations. */
  conversationAt({ chat, thread }: Channel, settings: HostSettings): { name: string; agent: string } {
    const chosen = findChannel(this.journal, { source: this.source, chat, thread: thread ?? '' });
    const agent = chosen?.agent ?? settings.sources.get(this.source)?.agent ?? 'default';
    const hash = digestOf(this.source, chat, thread, chosen?.openedBy ?? null, agent);
    return { name: `${this.source.slice(0, 40)}-${hash.slice(0, 12)}`, agent };
  }

  noteActive({ chat, thread, direct }: Channel): void {
    for (const each of new Set(['', thread ?? '']))
      noteChannelActive(this.journal, { source: this.source, chat, thread: each }, direct);
  }

  /** `openedBy` is the message that asked for it. Without `agent`, the channel keeps the one that it has. */
  startConversation(channel: Channel, openedBy: string, agent?: string): void {
    this.noteActive(channel);
    const where = { source: this.source, chat: channel.chat, thread: channel.thread ?? '' };
    updateChannel(this.journal, where, agent === undefined ? { openedBy } : { openedBy, agent });
  }

  /** Every chat that has asked for something, and the latest threads. */
  known(): Channel[] {
    return channelsOf(this.journal, this.source, FOLLOWED_THREADS).map(({ chat, thread, direct }) => ({
      chat,
      thread: thread || null,
      direct: direct === 1,
    }));
  }

  /** Nothing that was written before a source was first configured is ever a request. */
  noteConfigured(): void {
    startCursor(this.journal, this.source);
  }

  noteHeard(): void {
    advanceCursor(this.journal, this.source);
  }

  /** With a margin for the service's clock, and as much again for a connection that was dead before it was seen to be. */
  missedSinceMs(): number {
    const cursor = cursorOf(this.journal, this.source);
    const since = cursor ? Math.max(cursor.startedAt, cursor.heardAt - 2 * CLOCK_SKEW_MS) : Date.now();
    return Math.max(since, Date.now() - CATCH_UP_DAYS * DAY_MS);
  }
}
