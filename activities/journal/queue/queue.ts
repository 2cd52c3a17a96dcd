/** Places in conversations, workspace locks and run permits. */
import type { Facts } from '../../../contract/facts';
import { satisfiesDependents } from '../../../contract/policy';
import type { Journal } from '../store/journal';
import { getTurn, type StoredTurn, updateTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';
import { dependenciesOf } from './dependencies';
import { overlap } from './overlap';

type Contender = Pick<StoredTurn, 'name' | 'seq' | 'ready' | 'agent' | 'workspace' | 'readOnly' | 'placed' | 'locked'>;

export function writes(settings: HostSettings, turn: Pick<StoredTurn, 'agent' | 'readOnly' | 'placed'>): boolean {
  return turn.placed === 1 && turn.readOnly === 0 && settings.agents.get(turn.agent)?.sandbox !== 'read-only';
}

export function isCleared(settings: HostSettings, turn: StoredTurn): boolean {
  return turn.permit === 1 && (turn.locked === 1 || !writes(settings, turn));
}

function headOf(journal: Journal, conversation: string): StoredTurn | undefined {
  return journal.get(
    'SELECT * FROM turns WHERE conversation = ? AND placed = 1 ORDER BY rank, seq LIMIT 1',
    conversation,
  );
}

export function turnAfter(journal: Journal, { conversation, rank, seq }: StoredTurn): StoredTurn | undefined {
  const sql =
    'SELECT * FROM turns WHERE conversation = ? AND placed = 1 AND (rank, seq) > (?, ?) ORDER BY rank, seq LIMIT 1';
  return journal.get(sql, conversation, rank, seq);
}

export function nextSeq(journal: Journal): number {
  return (journal.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM records')?.seq ?? 0) + 1;
}

/** A turn joins the line only when it reaches the head of its conversation, so conversations take turns. */
export function advance(journal: Journal, conversation: string): void {
  const head = headOf(journal, conversation);
  if (head?.ready === null && !head.awaits) updateTurn(journal, head.name, { ready: nextSeq(journal) });
}

/** A turn that has a workspace, or is ahead in line for it. `behind` is the one that has what it waits for. */
interface Claim extends Pick<StoredTurn, 'name' | 'workspace'> {
  behind?: string;
}

export function writersAtWork(journal: Journal): Claim[] {
  return journal.all('SELECT name, workspace FROM turns WHERE locked = 1');
}

function claimOn(settings: HostSettings, claims: Claim[], turn: Contender): Claim | undefined {
  if (!writes(settings, turn) || turn.locked) return undefined;
  return claims.find(({ workspace }) => overlap(settings, workspace, turn.workspace));
}

/** Works out which turns in line would get the free permits and workspaces, up to but not including `before`. */
function allot(
  journal: Journal,
  settings: HostSettings,
  before?: Contender,
): { granted: string[]; free: number; claims: Claim[] } {
  const claims = writersAtWork(journal);
  const running = journal.get<{ count: number }>('SELECT count(*) AS count FROM turns WHERE permit = 1')?.count ?? 0;
  let free = settings.draining ? 0 : settings.maxRunningTurns - running;
  const granted: string[] = [];
  // The line ahead of a turn is not read if its workspace is taken anyway, or each turn in it would cost as much as all.
  if (free <= 0 || (before && claimOn(settings, claims, before))) return { granted, free, claims };

  const line = journal.all<Contender>(
    `SELECT name, agent, workspace, readOnly, placed, locked FROM turns INDEXED BY turns_in_line
     WHERE state = 'queued' AND ready IS NOT NULL AND (ready, seq) < (?, ?) AND stop IS NULL ORDER BY ready, seq`,
    before?.ready ?? Number.MAX_SAFE_INTEGER,
    before?.seq ?? 0,
  );
  for (const turn of line) {
    const { name, workspace } = turn;
    const ahead = claimOn(settings, claims, turn);
    // One that waits for a folder keeps later turns out of the rest of its tree, or it might never get all of it.
    const claimsMore = ahead
      ? !claims.some((claim) => claim.workspace === workspace)
      : writes(settings, turn) && !turn.locked;
    if (claimsMore) claims.push({ name, workspace, behind: ahead?.behind ?? ahead?.name });
    if (ahead) continue;
    granted.push(turn.name);
    if (--free === 0) break;
  }
  return { granted, free, claims };
}

/** The queued turns that nothing blocks any more. */
export function dueInLine(journal: Journal, settings: HostSettings): string[] {
  return allot(journal, settings).granted;
}

export function blockerOf(journal: Journal, settings: HostSettings, turn: StoredTurn): Facts['blocker'] {
  if (turn.endedAt !== null || isCleared(settings, turn)) return null;
  if (turn.awaits) {
    const unmet = dependenciesOf(journal, turn.name).filter(({ state }) => !satisfiesDependents(state));
    const by = unmet.find(({ endedAt }) => endedAt === null) ?? unmet[0];
    return { reason: 'dependency', by: by?.name ?? null, hold: holdAhead(journal, settings, turn) };
  }
  if (turn.placed && turn.ready === null) {
    const ahead = journal.get<{ name: string }>(
      `SELECT name FROM turns WHERE conversation = ? AND placed = 1 AND (rank, seq) < (?, ?)
       ORDER BY rank DESC, seq DESC LIMIT 1`,
      turn.conversation,
      turn.rank,
      turn.seq,
    );
    const head = headOf(journal, turn.conversation);
    return { reason: 'conversation', by: ahead?.name ?? null, hold: head ? holdOf(journal, settings, head) : null };
  }

  const { granted, free, claims } = allot(journal, settings, turn);
  const claim = claimOn(settings, claims, turn);
  if (claim !== undefined) {
    const writer = claim.behind ?? claim.name;
    const held = journal.get("SELECT 1 FROM turns WHERE name = ? AND state = 'held'", writer) !== undefined;
    return { reason: 'workspace', by: claim.name, hold: held ? writer : null };
  }
  if (turn.permit || free > 0) return null;
  const oldest = journal.get<{ name: string }>('SELECT name FROM turns WHERE permit = 1 ORDER BY seq LIMIT 1');
  const isStuck = granted.length === 0 && !journal.get("SELECT 1 FROM turns WHERE permit = 1 AND state != 'held'");
  return { reason: 'capacity', by: oldest?.name ?? granted[0] ?? null, hold: isStuck ? (oldest?.name ?? null) : null };
}

/** Only a turn that asks for approval keeps a permit and a workspace while held, and so blocks other conversations. */
function holdOf(journal: Journal, settings: HostSettings, head: StoredTurn): string | null {
  if (head.state === 'held') return head.name;
  if (head.awaits) return holdAhead(journal, settings, head);
  const mayBeBlocked =
    head.state === 'queued' &&
    head.ready !== null &&
    journal.get("SELECT 1 FROM turns WHERE permit = 1 AND state = 'held'");
  return mayBeBlocked ? (blockerOf(journal, settings, head)?.hold ?? null) : null;
}

/** A held turn that has to go on before this one can, through any chain of dependencies and conversations. */
function holdAhead(journal: Journal, settings: HostSettings, from: StoredTurn): string | null {
  // A map's loop also visits what is added during it, and each name only once.
  const ahead = new Map([[from.name, from]]);
  for (const turn of ahead.values()) {
    const hold = turn === from ? null : turn.awaits && turn.state !== 'held' ? null : holdOf(journal, settings, turn);
    if (hold !== null) return hold;
    const head = turn.placed ? headOf(journal, turn.conversation) : undefined;
    for (const next of [...(turn.awaits ? dependenciesOf(journal, turn.name) : []), ...(head ? [head] : [])]) {
      if (next.endedAt === null && !ahead.has(next.name)) ahead.set(next.name, next);
    }
  }
  return null;
}

/** The queued turns that cannot go on while this one is held. */
export function turnsBehind(journal: Journal, settings: HostSettings, held: string): string[] {
  const { conversation, permit } = getTurn(journal, held);
  const sql = `SELECT * FROM turns WHERE state = 'queued' AND (conversation = ? OR ? OR conversation IN
    (SELECT conversation FROM turns INDEXED BY turns_awaiting WHERE awaits = 1 AND endedAt IS NULL))`;
  const queued = journal.all<StoredTurn>(sql, conversation, permit);
  return queued.filter((turn) => blockerOf(journal, settings, turn)?.hold).map(({ name }) => name);
}

/** Whether a turn that runs, or is next to run, needs this thread. */
export function isThreadNeeded(journal: Journal, thread: string): boolean {
  const sql = `SELECT 1 FROM turns t JOIN conversations c ON c.name = t.conversation
    WHERE t.endedAt IS NULL AND t.placed AND t.ready AND t.state IN ('running', 'queued') AND c.thread = ?`;
  return journal.get(sql, thread) !== undefined;
}
