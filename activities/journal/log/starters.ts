import type { LeftRunning } from '../../../contract/jobs/review';
import { iso } from '../reading/view';
import type { Journal } from '../store/journal';

/** The turn that started a tool call. One that the log lacks counts as the thread's latest turn's. Null for a stranger's thread. */
export function starterOf(journal: Journal, thread: string, call: string): Omit<LeftRunning, 'pid'> | null {
  const sql = `SELECT t.name AS turn, log.text, coalesce(log.at, t.startedAt) AS at FROM conversations c
    CROSS JOIN turns t ON t.conversation = c.name
    LEFT JOIN log ON log.turn = t.name AND substr(log.key, -length(@end)) = @end
    WHERE c.thread = @thread AND t.startedAt IS NOT NULL ORDER BY log.id IS NULL, t.seq DESC LIMIT 1`;
  const found = journal.get<{ turn: string; text: string | null; at: number }>(sql, { thread, end: `/${call}` });
  return found ? { turn: found.turn, command: found.text, since: iso(found.at) } : null;
}
