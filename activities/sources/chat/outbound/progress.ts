/** One message for each longer turn, edited in place. It is sent as any part is, but no turn and no other part waits for it. */
import type { HostSettings } from '../../../journal/host-settings';
import {
  addStatus,
  openStatuses,
  type StoredStatus,
  turnsWithoutStatus,
  updateStatus,
} from '../../../journal/chat/statuses';
import { liveCommand } from '../../../journal/jobs/commands';
import { checkView } from '../../../journal/jobs/reading';
import { lastLogged, type LogItem } from '../../../journal/log/log';
import { changePart, getPart, isOpen, partsOf, STATUS, type StoredPart } from '../../../journal/replies/parts';
import type { Journal } from '../../../journal/store/journal';
import { getTurn, type StoredTurn } from '../../../journal/store/turns';
import type { Bot } from '../bot';
import { ChatError } from '../chat-error';
import { chatOf } from '../origin';
import { button } from './buttons';
import { literal } from './markup/blocks';
import { handleOf } from './notices';
import { checkLine, oneLine } from './results';

const LONGEST_TICK_MS = 3000;
/** Lark is said to take 20 edits of one message. The last is kept for the ending. */
const COUNTED_EDITS = 19;
const DOING: Partial<Record<LogItem['kind'], string>> = {
  command_started: 'Running: ',
  command: 'Ran: ',
  patch: 'Changed: ',
};

export class Progress {
  /** The statuses that the service has not taken, by turn. Each is left alone for as long as that has lasted. */
  private readonly failing = new Map<string, { sinceMs: number; nextMs: number }>();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly source: string,
    private readonly bot: Bot,
  ) {}

  /** Sends and edits what is due. Returns when to check again, also with progress off, since the config may turn it on. */
  async show(): Promise<number> {
    const { journal, source } = this;
    const everyMs = this.settings().sources.get(source)?.progressMs ?? null;
    for (const turn of everyMs === null ? [] : turnsWithoutStatus(journal, source, Date.now() - everyMs))
      this.begin(turn);
    for (const status of openStatuses(journal, source)) {
      const { sinceMs = Date.now(), nextMs = 0 } = this.failing.get(status.turn) ?? {};
      if (Date.now() < nextMs) continue;
      if (await this.update(status, everyMs)) this.failing.delete(status.turn);
      else this.failing.set(status.turn, { sinceMs, nextMs: 2 * Date.now() - sinceMs });
    }
    return Date.now() + Math.min(LONGEST_TICK_MS, everyMs ?? Infinity);
  }

  private begin(turn: StoredTurn): void {
    const { journal, source } = this;
    const shown = statusText(journal, turn);
    const outgoing = { blocks: [literal(shown)], buttons: [button('Stop', 'stop', turn)] };
    journal.write(() => {
      addStatus(journal, { turn: turn.name, source, shown, shownAt: Date.now() });
      this.bot.partSender.reserve(
        { owner: ownerOf(turn.name), message: STATUS, loose: 1 },
        chatOf(turn).ref,
        () => outgoing,
      );
    });
  }

  /** False if the service could not take it just now. */
  private async update(status: StoredStatus, everyMs: number | null): Promise<boolean> {
    const { journal, bot } = this;
    const part = await this.send(status.turn);
    if (part && isOpen(part)) return false;
    const turn = getTurn(journal, status.turn);
    const isOver = turn.endedAt !== null;
    const shown = statusText(journal, turn);
    try {
      // One that may have arrived unseen can be neither edited nor sent again.
      if (!part?.messageId) updateStatus(journal, turn.name, { closed: 1 });
      else if (
        isOver ||
        (shown !== status.shown && Date.now() - status.shownAt >= this.waitMs(status, turn, everyMs))
      ) {
        await bot.partSender.edit(part, [literal(shown)], !isOver);
        updateStatus(journal, turn.name, {
          shown,
          shownAt: Date.now(),
          edits: status.edits + 1,
          closed: isOver ? 1 : 0,
        });
      }
    } catch (error) {
      if (!(error instanceof ChatError)) throw error;
      bot.report(error);
      if (error.passing) return false;
      updateStatus(journal, turn.name, { closed: 1 });
    }
    return true;
  }

  private async send(turn: string): Promise<StoredPart | undefined> {
    const { journal, bot } = this;
    const [part] = partsOf(journal, ownerOf(turn));
    if (part?.state === 'reserved' && getTurn(journal, turn).endedAt !== null)
      changePart(journal, part.seq, { state: 'failed', detail: 'The turn ended first.' });
    else if (part && isOpen(part)) await bot.partSender.carryAside(part);
    return part && getPart(journal, part.seq);
  }

  /** Edits grow rarer as a turn gets longer, but a pause, and the end of one, show at once. */
  private waitMs({ edits, shown }: StoredStatus, turn: StoredTurn, everyMs: number | null): number {
    const { countsCalls } = this.bot.service.traits;
    if (everyMs === null || (countsCalls && edits >= COUNTED_EDITS)) return Infinity;
    if (!shown.startsWith(`${handleOf(turn)} ${turn.state}`)) return everyMs;
    return Math.max(everyMs, (Date.now() - (turn.startedAt ?? 0)) / (countsCalls ? 3 : 20));
  }
}

function ownerOf(turn: string): string {
  return `${turn}:status`;
}

/** That of a paused turn has no time in it, so it needs no edit while the pause lasts. */
function statusText(journal: Journal, turn: StoredTurn): string {
  const head = `${handleOf(turn)} ${turn.state}${turn.reason ? `: ${turn.reason}` : ''}`;
  const time = durationOf((turn.endedAt ?? Date.now()) - (turn.startedAt ?? turn.createdAt));
  if (turn.endedAt !== null) return `${head} after ${time}`;
  const check = checkView(journal, turn);
  const lines = turn.state === 'running' ? [`${head} for ${time}`, doingLine(journal, turn)] : [head];
  return [...lines, ...(check ? [checkLine(check)] : [])].join('\n');
}

function doingLine(journal: Journal, { name }: StoredTurn): string {
  const command = liveCommand(journal, name);
  if (command) return command.kind === 'check' ? 'Running the check' : 'Setting up the worktree';
  const last = lastLogged(journal, name);
  return last ? (DOING[last.kind] ?? '') + oneLine(last.text, 200) : 'Thinking';
}

function durationOf(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes === 0) return `${Math.floor(ms / 1000)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
