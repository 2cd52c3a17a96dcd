import type { Removal } from '../../../contract/jobs/review';
import { shellWord } from '../../../contract/shell-words';
import { oneLine } from './terminal';

/** What is left of a worktree, and how to get its files back. */
export function whatIsLeft({ conversation, repository, snapshot, kept }: Removal): string[] {
  if (kept !== null) return [`  ${oneLine(`Its worktree stays. ${kept}`)}`];
  if (snapshot === null) return [];
  const branch = `git -C ${shellWord(repository)} branch ${conversation} ${snapshot.slice(0, 12)}`;
  return [`  To get it back, send a turn with -c ${conversation}, or run: ${oneLine(branch)}`];
}
