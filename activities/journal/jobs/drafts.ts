/** The answers of a turn with a check, which go nowhere until that has passed. */
import type { Carried } from '../../../contract/turn';
import { postReply } from '../replies/outbox';
import { type Brief, recordHandoffs } from '../runs/handoffs';
import type { Journal } from '../store/journal';
import type { RecordData } from '../store/record-types';
import type { StoredTurn } from '../store/turns';

export function draftsOf(journal: Journal, turn: string): RecordData<'draft'>[] {
  return journal.dataIn(turn, 'draft', 'draft').map(({ data }) => data);
}

export function recordDraft(journal: Journal, turn: string, run: string, prose: string | null, briefs: Brief[]): void {
  if (prose === null && briefs.length === 0) return;
  const { blobs } = journal;
  journal.append(turn, `draft/${run}`, 'draft', {
    run,
    text: prose === null ? null : blobs.carry(prose),
    briefs: briefs.map(({ to, wellFormed, brief }) => ({ to, wellFormed, brief: blobs.carry(brief) })),
  });
}

export function hasUnpublishedDraft(journal: Journal, turn: string): boolean {
  return !journal.record(turn, 'published') && journal.recordsIn(turn, 'draft').length > 0;
}

export function lastDraftText(journal: Journal, turn: string): Carried | null {
  return draftsOf(journal, turn).findLast(({ text }) => text !== null)?.text ?? null;
}

/** The last answer goes out. A recipient gets the briefs of the last answer that named it. */
export function publish(journal: Journal, turn: StoredTurn): void {
  const drafts = draftsOf(journal, turn.name);
  if (journal.append(turn.name, 'published', 'published', {}) === null) return;
  const last = drafts.findLast(({ text }) => text !== null);
  if (last && last.text !== null) postReply(journal, turn, last.run, journal.blobs.text(last.text));
  for (const [index, { run, briefs }] of drafts.entries()) {
    const namedLater = drafts.slice(index + 1).flatMap((later) => later.briefs.map(({ to }) => to));
    const standing = briefs.filter(({ to }) => !namedLater.includes(to));
    const read = standing.map((each) => ({ ...each, brief: journal.blobs.text(each.brief) }));
    recordHandoffs(journal, { turn: turn.name, key: run }, read);
  }
}
