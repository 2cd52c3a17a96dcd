/** What a person should know of a turn beside its state and its answer. */
import type { Note } from '../../../contract/turn';
import { sha256 } from '../../os/sha256';
import type { Journal } from '../store/journal';

/** A hook may speak at every tool call. */
const MAX_NOTES_OF_A_KIND = 20;
const MAX_NOTE_LENGTH = 600;

/** The same words are noted once for a turn. */
export function addNote(journal: Journal, turn: string, { kind, text: whole }: Note): void {
  const text = whole.trim().slice(0, MAX_NOTE_LENGTH).toWellFormed();
  const key = `note/${kind}/${sha256(text).slice(0, 12)}`;
  if (journal.record(turn, key) || journal.recordsIn(turn, `note/${kind}`).length >= MAX_NOTES_OF_A_KIND) return;
  journal.append(turn, key, 'note', { kind, text });
}

export function notesOf(journal: Journal, turn: string): Note[] {
  return journal.dataIn(turn, 'note', 'note').map(({ data }) => data);
}
