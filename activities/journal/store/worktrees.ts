/** The git worktrees that the host makes for conversations. */
import type { Journal } from './journal';
import type { StoredConversation } from './turns';

export interface StoredWorktree {
  /** The conversation that it was made for. Those that it hands work to share it. */
  name: string;
  /** Its top folder. A conversation's `workspace` is this, or a folder inside it. */
  root: string;
  /** The top folder of the user's checkout. In what an earlier release stored, it may be a folder inside that. */
  repository: string;
  /** Its own branch, without `refs/heads/`. */
  branch: string;
  /** The commit that it began at. Null until it is first made, and in what an earlier release stored. */
  base: string | null;
  /** The branch that it came from, without `refs/heads/`. Null if there was none, or an earlier release stored it. */
  baseBranch: string | null;
  /** How many times it has been made: 0 while that is still to come, and one more whenever it is brought back. */
  made: number;
  /** What was asked for as its base, if anything was. */
  ref: string | null;
  /** What `made` was when its set-up last succeeded. */
  setUp?: number;
  /** The commit that had its files when Turnkeep last removed it, until it is made again. */
  saved?: string | null;
}

export function findWorktree(journal: Journal, name: string): StoredWorktree | undefined {
  return journal.get('SELECT * FROM worktrees WHERE name = ?', name);
}

/** Undefined for a conversation that works in a plain folder. */
export function worktreeIn(journal: Journal, { worktree }: StoredConversation): StoredWorktree | undefined {
  return worktree ? findWorktree(journal, worktree) : undefined;
}

export function allWorktrees(journal: Journal): StoredWorktree[] {
  return journal.all('SELECT * FROM worktrees');
}

/** One that is already there stays as it is. */
export function keepWorktree(journal: Journal, worktree: StoredWorktree): void {
  if (!findWorktree(journal, worktree.name)) journal.insert('worktrees', worktree);
}

export function updateWorktree(journal: Journal, name: string, changes: Partial<StoredWorktree>): void {
  journal.update('worktrees', { name }, changes);
}

/** Where the turns of a schedule get their worktrees from. A workflow's input may carry no path, so it is kept here. */
export interface ScheduledWorktree extends Pick<StoredWorktree, 'repository' | 'ref'> {
  schedule: string;
  /** The repository, or the folder in it that the turns start in. */
  folder: string;
}

export function findScheduledWorktree(journal: Journal, schedule: string): ScheduledWorktree | undefined {
  return journal.get('SELECT * FROM scheduled_worktrees WHERE schedule = ?', schedule);
}

export function allScheduledWorktrees(journal: Journal): ScheduledWorktree[] {
  return journal.all('SELECT * FROM scheduled_worktrees');
}

/** Null for a schedule that takes no worktrees. */
export function setScheduledWorktree(
  journal: Journal,
  schedule: string,
  from: Omit<ScheduledWorktree, 'schedule'> | null,
): void {
  journal.write(() => {
    journal.run('DELETE FROM scheduled_worktrees WHERE schedule = ?', schedule);
    if (from) journal.insert('scheduled_worktrees', { ...from, schedule });
  });
}
