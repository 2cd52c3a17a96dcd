import type { HostEvents } from '../../../activities/journal/host-events';
import type { HostSettings } from '../../../activities/journal/host-settings';
import * as sections from '../../../activities/journal/inbox/sections';
import { summaryOf } from '../../../activities/journal/inbox/summary';
import type { UiUrlOf } from '../../../activities/journal/reading/view';
import { turnsInWorktree } from '../../../activities/journal/review/reviews';
import type { Journal } from '../../../activities/journal/store/journal';
import type { StoredRecord } from '../../../activities/journal/store/records';
import { conversationOf, getTurn } from '../../../activities/journal/store/turns';
import type {
  HostEvent,
  InboxPage,
  InboxQuery,
  Mark,
  Marked,
  SectionCounts,
  TurnSummary,
} from '../../../contract/console';
import type { Stalls } from '../http/event-streams';
import { overlay } from '../stalled';

const GATHER_MS = 200;
/** Past this many changed turns, a reader is better off loading its page again. */
const MAX_CHANGED = 100;
const MOVES_A_TURN: StoredRecord['type'][] = ['admitted', 'state', 'reviewed'];

interface Dependencies {
  journal: Journal;
  settings: () => HostSettings;
  events: HostEvents;
  uiUrlOf: UiUrlOf;
  stalls: Stalls;
}

/** All turns as summaries, and word of their changes. It does no work while nobody listens. */
export class Inbox {
  private readonly listeners = new Map<(event: HostEvent) => void, () => void>();
  private records: Pick<StoredRecord, 'turn' | 'type'>[] = [];
  private marked: string[] = [];
  private needsReset = false;
  /** The summaries of the last round, as JSON. A turn is told of only if it differs from that. */
  private told = new Map<string, string>();
  /** Null once a turn may have moved to another section. */
  private counts: SectionCounts | null = null;
  private timer: NodeJS.Timeout | null = null;

  constructor(private readonly deps: Dependencies) {
    deps.events.on('record', ({ turn, type }) => {
      if (MOVES_A_TURN.includes(type)) this.counts = null;
      if (this.listeners.size > 0) this.records.push({ turn, type });
    });
    deps.events.on('committed', () => this.tellSoon());
    deps.stalls.onChange(() => {
      this.needsReset = this.listeners.size > 0;
      this.tellSoon();
    });
  }

  page(query: InboxQuery): InboxPage {
    const { journal } = this.deps;
    const isFiltered = [query.state, query.repository, query.conversation, query.text].some(
      (each) => each !== undefined,
    );
    const counts = isFiltered ? sections.countSections(journal, query) : this.allCounts();
    if (query.section && counts[query.section] === 0) return { turns: [], next: null, counts };
    const { turns, next } = sections.listTurns(journal, query);
    return { turns: this.summaries(turns), next, counts };
  }

  mark(mark: Mark): Marked {
    const names = sections.markReviewed(this.deps.journal, mark);
    this.counts = null;
    if (this.listeners.size > 0) this.marked = this.marked.concat(names);
    return { marked: names.length };
  }

  /** Begins with a `reset`. Returns the way to unsubscribe. */
  subscribe(listener: (event: HostEvent) => void, onClose: () => void): () => void {
    listener({ type: 'reset', counts: this.allCounts() });
    this.listeners.set(listener, onClose);
    this.told.clear();
    return () => void this.listeners.delete(listener);
  }

  close(): void {
    for (const onClose of this.listeners.values()) onClose();
    this.listeners.clear();
    clearTimeout(this.timer ?? undefined);
  }

  private allCounts(): SectionCounts {
    return (this.counts ??= sections.countSections(this.deps.journal));
  }

  private summaries(turns: sections.ListedTurn[]): TurnSummary[] {
    const { journal, uiUrlOf, stalls } = this.deps;
    const settings = this.deps.settings();
    return turns.map((turn) => overlay(summaryOf(journal, settings, turn, uiUrlOf), stalls.stall));
  }

  private tellSoon(): void {
    if (this.listeners.size === 0) return;
    this.timer ??= setTimeout(() => {
      this.timer = null;
      try {
        const event = this.gather();
        if (event) for (const listener of this.listeners.keys()) listener(event);
      } catch {
        // The journal cannot be read just now, and what had changed is no longer known.
        this.needsReset = true;
        this.tellSoon();
      }
    }, GATHER_MS).unref();
  }

  private gather(): HostEvent | null {
    const { journal } = this.deps;
    const changed = new Set([
      ...this.marked.splice(0),
      ...this.records.splice(0).flatMap((each) => this.changedBy(each)),
    ]);
    if (this.needsReset || changed.size > MAX_CHANGED) {
      const counts = this.allCounts();
      this.needsReset = false;
      this.told.clear();
      return { type: 'reset', counts };
    }
    const read = this.summaries(sections.listedTurns(journal, [...changed, ...sections.unsteadyTurns(journal)]));
    const before = this.told;
    this.told = new Map(read.map((summary) => [summary.turn, JSON.stringify(summary)]));
    const turns = read.filter(({ turn }) => this.told.get(turn) !== before.get(turn));
    return turns.length > 0 ? { type: 'turns', turns, counts: this.allCounts() } : null;
  }

  private changedBy({ turn, type }: Pick<StoredRecord, 'turn' | 'type'>): string[] {
    const { journal } = this.deps;
    if (type === 'admitted') return [turn, sections.turnBefore(journal, turn) ?? turn];
    const worktree = type === 'reviewed' && conversationOf(journal, getTurn(journal, turn)).worktree;
    return worktree ? turnsInWorktree(journal, worktree).map(({ name }) => name) : [turn];
  }
}
