/** Which conversation a chat or thread is in, and how far a source has been heard. */
import type { Journal } from '../../../journal/store/journal';
import { CLOCK_SKEW_MS, digestOf, type Place } from '../service';

const DAY_MS = 86_400_000;
const CATCH_UP_DAYS = 7;
const FOLLOWED_THREADS = 50;

export class Channels {
  constructor(
    private readonly journal: Journal,
    private readonly source: string,
  ) {}

  /** The agent is part of the name, so a source that is given another agent starts new conversations. */
  conversationAt({ chat, thread }: Place): { name: string; agent: string } {
    const sql = 'SELECT openedBy, agent FROM chat_places WHERE source = ? AND chat = ? AND thread = ?';
    const chosen = this.journal.get<{ openedBy: string | null; agent: string | null }>(
      sql,
      this.source,
      chat,
      thread ?? '',
    );
    const agent = chosen?.agent ?? this.journal.settings().sources.get(this.source)?.agent ?? 'default';
    const hash = digestOf(this.source, chat, thread, chosen?.openedBy ?? null, agent);
    return { name: `${this.source.slice(0, 40)}-${hash.slice(0, 12)}`, agent };
  }

  noteActive({ chat, thread, direct }: Place): void {
    const sql = `INSERT INTO chat_places (source, chat, thread, direct, activeAt) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET activeAt = excluded.activeAt`;
    for (const each of new Set(['', thread ?? '']))
      this.journal.run(sql, this.source, chat, each, Number(direct), Date.now());
  }

  /** `openedBy` is the message that asked for it. Without `agent`, the place keeps the one that it has. */
  startConversation(place: Place, openedBy: string, agent?: string): void {
    this.noteActive(place);
    const where = { source: this.source, chat: place.chat, thread: place.thread ?? '' };
    this.journal.update('chat_places', where, agent === undefined ? { openedBy } : { openedBy, agent });
  }

  /** Every chat that has asked for something, and the latest threads. */
  known(): Place[] {
    const select = (rest: string): { chat: string; thread: string; direct: number }[] =>
      this.journal.all(`SELECT * FROM chat_places WHERE source = ? AND ${rest}`, this.source);
    return [
      ...select("thread = '' ORDER BY activeAt DESC"),
      ...select(`thread != '' ORDER BY activeAt DESC LIMIT ${FOLLOWED_THREADS}`),
    ].map(({ chat, thread, direct }) => ({ chat, thread: thread || null, direct: direct === 1 }));
  }

  /** Nothing that was written before a source was first configured is ever a request. */
  noteConfigured(): void {
    this.journal.run('INSERT OR IGNORE INTO chat_cursors VALUES (@source, @now, @now)', {
      source: this.source,
      now: Date.now(),
    });
  }

  noteHeard(): void {
    this.journal.update('chat_cursors', { source: this.source }, { heardAt: Date.now() });
  }

  /** With a margin for the service's clock, and as much again for a connection that was dead before it was seen to be. */
  missedSinceMs(): number {
    const sql = 'SELECT max(startedAt, heardAt - ?) AS since FROM chat_cursors WHERE source = ?';
    const since = this.journal.get<{ since: number }>(sql, 2 * CLOCK_SKEW_MS, this.source)?.since ?? Date.now();
    return Math.max(since, Date.now() - CATCH_UP_DAYS * DAY_MS);
  }
}
