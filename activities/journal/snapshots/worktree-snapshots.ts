import type { Journal } from '../store/journal';

/** The commit that last had a worktree's files, from any turn that worked there. With `until`, by the end of that turn. */
export function lastSnapshotIn(journal: Journal, worktree: string, until: string | null = null): string | null {
  const sql = `SELECT r.data ->> 'commit' AS "commit" FROM conversations c
    CROSS JOIN turns t ON t.conversation = c.name
    CROSS JOIN records r ON r.turn = t.name AND r.key > 'snapshot/' AND r.key < 'snapshot0'
    WHERE c.worktree = @worktree AND r.type IN ('baseline', 'snapshot')
      AND (@until IS NULL OR r.seq <= (SELECT max(seq) FROM records WHERE turn = @until AND type = 'state'))
    ORDER BY r.seq DESC LIMIT 1`;
  return journal.get<{ commit: string }>(sql, { worktree, until })?.commit ?? null;
}
