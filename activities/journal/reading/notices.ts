import type { Status } from '../../../contract/turn';
import { type Journal, stored } from '../store/journal';
import type { StoredRecord } from '../store/records';

/** The first notice of any turn after that journal position. */
export function noticeAfter(
  journal: Journal,
  seq: number,
): { seq: number; turn: string; data: Status & { repeat: boolean } } | undefined {
  const sql = "SELECT * FROM records WHERE seq > ? AND type = 'notice' ORDER BY seq LIMIT 1";
  const record = journal.get<StoredRecord>(sql, seq);
  return record && { ...record, data: stored(record.data) };
}
