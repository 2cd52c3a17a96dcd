/** What people decided about the work in a worktree. */
import { checkName } from '../../../contract/names';
import { Refusal } from '../../../contract/refusal';
import type { Journal } from '../store/journal';
import type { RecordData } from '../store/record-types';
import { findConversation, type StoredConversation, type StoredTurn, updateTurn } from '../store/turns';

export function getConversation(journal: Journal, name: string): StoredConversation {
  const conversation = findConversation(journal, checkName('conversation name', name));
  if (conversation) return conversation;
  throw new Refusal('not_found', `There is no conversation ${name}. \`turnkeep ls\` lists the turns.`);
}

/** Oldest first. */
export function turnsOfConversation(journal: Journal, name: string): StoredTurn[] {
  return journal.all('SELECT * FROM turns WHERE conversation = ? ORDER BY seq', name);
}

/** Oldest first, with those that were handed on. */
export function turnsInWorktree(journal: Journal, worktree: string): StoredTurn[] {
  const sql =
    'SELECT t.* FROM conversations c CROSS JOIN turns t ON t.conversation = c.name WHERE c.worktree = ? ORDER BY t.seq';
  return journal.all(sql, worktree);
}

/** Work that was merged stays so, whatever is then discarded. */
export function recordReview(journal: Journal, turns: StoredTurn[], review: RecordData<'reviewed'>): void {
  journal.write(() => {
    for (const { name } of turns.filter((turn) => turn.review !== 'merged'))
      updateTurn(journal, name, { review: review.review });
    const last = turns.at(-1)?.name;
    if (last) journal.append(last, `review/${journal.recordsIn(last, 'review').length + 1}`, 'reviewed', review);
  });
}

export function lastReview(journal: Journal, turns: StoredTurn[]): RecordData<'reviewed'> | undefined {
  return turns.flatMap(({ name }) => journal.dataIn(name, 'review', 'reviewed')).at(-1)?.data;
}

export interface StoredMerge {
  /** Its shared git folder. */
  repository: string;
  commit: string;
  /** The commit's author date, in seconds. */
  authoredAt: number;
  snapshot: string;
  worktree: string;
}

export function recordMerge(journal: Journal, merge: StoredMerge): void {
  journal.run('INSERT OR IGNORE INTO merges VALUES (@repository, @commit, @authoredAt, @snapshot, @worktree)', merge);
}

export function mergesInto(journal: Journal, repository: string): StoredMerge[] {
  return journal.all('SELECT * FROM merges WHERE repository = ? ORDER BY rowid', repository);
}
