/** What the agent asks the user: in a run that is held for the answer, or at the end of its turn. */
import { isOnThread, KINDS } from '../../../contract/policy';
import type { Journal } from '../store/journal';
import { runRecordKey, type SentRun, sentRuns } from './runs';
import type { StoredTurn } from '../store/turns';
import { resumesOf } from './resumes';
import { dataOf } from '../store/records';

/** The completed turns that end on a question, in conversations that have not gone on. */
export const UNANSWERED = `+state = 'completed' AND review IS NULL AND reviewedAt IS NULL
  AND name IN (SELECT turn FROM records WHERE type = 'question' AND data ->> 'final')
  AND NOT EXISTS (SELECT 1 FROM turns later WHERE later.conversation = turns.conversation AND later.seq > turns.seq)`;

export function recordQuestion(journal: Journal, run: SentRun, text: string, final: boolean): void {
  journal.append(run.turn, runRecordKey(run, 'question'), 'question', { text: journal.blobs.carry(text), final });
}

/** The question that the turn is held for, or that it ended on. */
export function questionOf(journal: Journal, turn: StoredTurn, runs = sentRuns(journal, turn.name)): string | null {
  const run = runs.findLast(isOnThread);
  if (!run || (turn.reason !== 'question' && !run.ending?.answer?.asks)) return null;
  const question = journal.data(turn.name, runRecordKey(run, 'question'), 'question');
  return question && journal.blobs.shown(question.text);
}

/** What the turn's last work run had asked when it was cut short, unless the user has answered since. */
export function questionBefore(journal: Journal, run: SentRun): string | null {
  const works = ({ kind }: SentRun): boolean => KINDS[kind].works;
  const before = sentRuns(journal, run.turn).findLast((each) => each.seq < run.seq && works(each));
  const record = before && works(run) ? journal.record(run.turn, runRecordKey(before, 'question')) : undefined;
  if (
    record?.type !== 'question' ||
    resumesOf(journal, run.turn).some(({ seq, hasText }) => hasText && seq > record.seq)
  )
    return null;
  return journal.blobs.shown(dataOf(record).text);
}

export function hasGoneOn(journal: Journal, { conversation, seq }: StoredTurn): boolean {
  return journal.get('SELECT 1 FROM turns WHERE conversation = ? AND seq > ?', conversation, seq) !== undefined;
}
