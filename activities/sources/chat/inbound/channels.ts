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
  firstChat,
  latestChannels,
  type StoredChannel,
} from '../../../journal/chat/channels';
import type { HostSettings } from '../../../journal/host-settings';

const DAY_MS = 86_400_000;
const CATCH_UP_DAYS = 7;

export class Channels {
  constructor(
    private readonly journal: Journal,
    private readonly source: string,
  ) {}

  /** The agent and `worktree` are part of the name, so a source whose settings change in those starts new conversations. */
  conversationAt(channel: Channel, settings: HostSettings): { name: string; agent: string } {
    const { chat, thread } = this.asAtFirst(channel);
    const own = settings.sources.get(this.source);
    const chosen = findChannel(this.journal, { source: this.source, chat, thread: thread ?? '' });
    const agent = chosen?.agent ?? own?.agent ?? 'default';
    const hash = digestOf(
      this.source,
      chat,
      thread,
      chosen?.openedBy ?? null,
      agent,
      ...(own?.worktree ? ['worktree'] : []),
    );
    return { name: `${this.source.slice(0, 40)}-${hash.slice(0, 12)}`, agent };
  }

  /** A chat that has moved keeps its conversation, and numbers its messages from one again. */
  turnIdOf(message: Channel & { id: string }): string {
    return this.asAtFirst(message).chat === message.chat ? message.id : `m${message.id}`;
  }

  noteActive(channel: Channel): void {
    const { chat, thread, direct } = this.asAtFirst(channel);
    for (const each of new Set(['', thread ?? '']))
      noteChannelActive(this.journal, { source: this.source, chat, thread: each }, direct);
  }

  /** `openedBy` is the message that asked for it. Without `agent`, the channel keeps the one that it has. */
  startConversation(channel: Channel, openedBy: string, agent?: string): void {
    this.noteActive(channel);
    const where = { source: this.source, chat: this.asAtFirst(channel).chat, thread: channel.thread ?? '' };
    updateChannel(this.journal, where, agent === undefined ? { openedBy } : { openedBy, agent });
  }

  /** Every chat that has asked for something, and the latest threads. */
  known(threads: number): Channel[] {
    return channelsOf(this.journal, this.source, threads).map(channelOf);
  }

  latest(count: number): Channel[] {
    return latestChannels(this.journal, this.source, count).map(channelOf);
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

  private asAtFirst(channel: Channel): Channel {
    return { ...channel, chat: firstChat(this.journal, this.source, channel.chat) };
  }
}

function channelOf({ chat, thread, direct }: StoredChannel): Channel {
  return { chat, thread: thread || null, direct: direct === 1 };
}
