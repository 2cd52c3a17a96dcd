import type { Merged, Removal } from '../../../contract/jobs/review';
import type { Subject } from '../../review/diffs';
import type { WorktreeBinding } from '../../workspaces/binding';

/** What a chat may do with the host's repositories. Each throws a `Refusal` that is fit to show. */
export interface Jobs {
  /** For a new conversation. The worktree is made when its first turn runs. */
  planWorktree(conversation: string, folder: string): Promise<{ binding: WorktreeBinding; warnings: string[] }>;
  diff(subject: Subject): AsyncIterable<Buffer>;
  merge(conversation: string): Promise<Merged>;
  discard(conversation: string): Promise<Removal>;
}
