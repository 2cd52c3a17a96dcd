import type { Database } from 'better-sqlite3';
import { RECORD_TYPES } from '../../activities/journal/store/record-types';

/** What is wrong with each record of a journal that does not fit the list of record types. */
export function misfitRecords(db: Database): string[] {
  const records = db.prepare('SELECT turn, key, type, data FROM records').all() as Record<string, string>[];
  if (records.length === 0) return ['The journal has no records.'];
  return records.flatMap(({ turn, key, type, data }) => {
    if (!Object.hasOwn(RECORD_TYPES, type)) return [`${turn} ${key}: ${type} is not in the list.`];
    const { error } = RECORD_TYPES[type].safeParse(JSON.parse(data));
    return error ? [`${turn} ${key}: ${error.message}`] : [];
  });
}
