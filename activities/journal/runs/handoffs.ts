import { messageOf, Refusal } from '../../../contract/refusal';
import { admit } from '../requests/admission';
import { sha256 } from '../../os/sha256';
import { type Journal, JournalRefusal } from '../store/journal';
import { checkTextRequest } from '../requests/request';
import type { SentRun } from './runs';
import { conversationOf, originOf, type StoredTurn } from '../store/turns';
import { worktreeIn } from '../store/worktrees';
import type { HostSettings } from '../host-settings';

/** One entry of a report's `handoffs`. `brief` is JSON text. */
export interface Brief {
  to: string;
  brief: string;
  wellFormed: boolean;
}

export interface StoredHandoff {
  index: number;
  to: string;
  /** The run whose answer asked for it. */
  run: string;
  wellFormed: 0 | 1;
  state: 'pending' | 'sent' | 'blocked';
  reason: string | null;
  recipient: string | null;
}

export function handoffsOf(journal: Journal, turn: string): StoredHandoff[] {
  return journal.all('SELECT * FROM handoffs WHERE turn = ? ORDER BY "index"', turn);
}

export function briefOf(journal: Journal, turn: string, index: number, repaired = false): string {
  const data = repaired
    ? journal.data(turn, `handoff/${index}/repaired`, 'handoff_repaired')
    : journal.data(turn, `handoff/${index}/asked`, 'handoff_asked');
  if (!data) throw new JournalRefusal('out_of_phase', `${turn} has no such brief for handoff ${index}.`);
  return journal.blobs.text(data.brief);
}

/** How many handoffs the turn's original request has led to. */
export function handedOn(journal: Journal, { root, name }: StoredTurn): number {
  return journal.all('SELECT 1 FROM turns WHERE root = ?', root ?? name).length;
}

export function mayHandTo(settings: HostSettings, from: string, to: string): boolean {
  const { agents } = settings;
  return agents.has(to) && agents.get(from)?.handoffs.includes(to) === true;
}

/** A remainder that repeats a handoff of the first answer asks for it once. */
export function recordHandoffs(
  journal: Journal,
  { turn, key: run }: Pick<SentRun, 'turn' | 'key'>,
  briefs: Brief[],
): void {
  const earlier = handoffsOf(journal, turn);
  const fresh = briefs.filter(
    ({ to, brief }) => !earlier.some((known) => known.to === to && briefOf(journal, turn, known.index) === brief),
  );
  for (const [offset, { to, brief, wellFormed }] of fresh.entries()) {
    const index = earlier.length + offset;
    journal.append(turn, `handoff/${index}/asked`, 'handoff_asked', {
      index,
      to,
      wellFormed,
      brief: journal.blobs.carry(brief),
    });
    journal.insert('handoffs', { turn, index, to, run, wellFormed: wellFormed ? 1 : 0, state: 'pending' });
  }
}

export function recordRepairedBriefs(journal: Journal, { turn }: SentRun, briefs: Brief[]): void {
  for (const [index, { to, brief }] of briefs.entries()) {
    journal.append(turn, `handoff/${index}/repaired`, 'handoff_repaired', {
      index,
      to,
      brief: journal.blobs.carry(brief),
    });
  }
}

function pending(journal: Journal, turn: string, index: number): StoredHandoff {
  const handoff = handoffsOf(journal, turn)[index];
  if (handoff?.state === 'pending') return handoff;
  throw new JournalRefusal('out_of_phase', `Handoff ${index} of ${turn} is not pending.`);
}

export function blockHandoff(journal: Journal, turn: string, index: number, reason: string): void {
  const { to } = pending(journal, turn, index);
  journal.append(turn, `handoff/${index}/end`, 'handoff_blocked', { index, to, reason });
  journal.update('handoffs', { turn, index }, { state: 'blocked', reason });
}

/** A readable name that stays within 64 characters and that no other pair of names leads to. */
function derived(from: string, suffix: string): string {
  return `${from.slice(0, 32)}.${suffix.slice(0, 20)}.${sha256(`${from}/${suffix}`).slice(0, 8)}`;
}

/** The recipient's admission and the sender's record are one transaction, so a handoff goes out exactly once. */
export function handOff(
  journal: Journal,
  settings: HostSettings,
  sender: StoredTurn,
  index: number,
  repaired: boolean,
): void {
  const { to } = pending(journal, sender.name, index);
  if (sender.stop !== null) throw new JournalRefusal('out_of_phase', `${sender.name} was stopped.`);
  const from = conversationOf(journal, sender);
  const { workspace, worktreeOf } = from;
  const ownWorkspace = settings.agents.get(to)?.workspace != null;
  try {
    const text = briefOf(journal, sender.name, index, repaired);
    const { turn } = admit(journal, settings, {
      conversation: derived(sender.conversation, to),
      id: derived(sender.name.slice(sender.conversation.length + 1), String(index + 1)),
      request: checkTextRequest({ text, agent: to, readOnly: sender.readOnly === 1 }),
      origin: originOf(sender),
      binding: ownWorkspace ? undefined : { workspace, worktreeOf, worktree: worktreeIn(journal, from) },
      parent: sender,
    });
    journal.append(sender.name, `handoff/${index}/end`, 'handoff_sent', { index, to, recipient: turn.name });
    journal.update('handoffs', { turn: sender.name, index }, { state: 'sent', recipient: turn.name });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    blockHandoff(journal, sender.name, index, messageOf(error));
  }
}

/** The turns that came of this one's handoffs, at any depth. */
export function descendantsOf(journal: Journal, turn: string): string[] {
  return handoffsOf(journal, turn).flatMap(({ recipient }) =>
    recipient ? [recipient, ...descendantsOf(journal, recipient)] : [],
  );
}
