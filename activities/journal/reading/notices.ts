import type { Journal } from '../store/journal';
import type { StoredRecord } from '../store/records';

/** The first notice of any turn after that journal position. */
export function noticeAfter(journal: Journal, seq: number): StoredRecord<'notice'> | undefined {
  return journal.get("SELECT * FROM records WHERE seq > ? AND type = 'notice' ORDER BY seq LIMIT 1", seq);
}
