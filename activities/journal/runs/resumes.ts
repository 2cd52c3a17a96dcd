import type { ResumeFacts } from '../../../contract/facts';
import type { Reason } from '../../../contract/states';
import type { Journal } from '../store/journal';
import type { RecordData } from '../store/record-types';

/** Oldest first. */
export function resumesOf(journal: Journal, turn: string): (ResumeFacts & RecordData<'resume'>)[] {
  return journal
    .dataIn(turn, 'resume', 'resume')
    .map(({ seq, data }) => ({ seq, ...data, reason: data.reason as Reason, hasText: data.text !== null }));
}
