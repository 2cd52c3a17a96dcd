import type { HostSettings } from '../../activities/journal/host-settings';
import { repoDefault } from '../../activities/journal/jobs/job';
import { diffOf } from '../../activities/review/diffs';
import type { Review } from '../../activities/review/review';
import type { ReviewDependencies } from '../../activities/review/worktree-state';
import type { Jobs } from '../../activities/sources/chat/jobs';
import { worktreeBinding } from '../../activities/workspaces/binding';
import type { Worktrees } from '../../activities/workspaces/worktrees';

interface Dependencies extends ReviewDependencies {
  settings: () => HostSettings;
  worktrees: Worktrees;
  review: Review;
}

/** A chat gets none of the CLI's flags: it cannot force a merge, or name another branch. */
export function createJobs({ settings, worktrees, review, ...repositories }: Dependencies): Jobs {
  return {
    async planWorktree(conversation, folder) {
      const from = await worktrees.check(conversation, folder, null);
      const hasSetup = repoDefault(settings(), from.folder, 'setup') !== null;
      const warnings = await worktrees.leftBehind(from, { hasSetup });
      return { binding: worktreeBinding(settings().worktrees, conversation, from), warnings };
    },
    diff: (subject) => diffOf(repositories, subject),
    merge: (conversation) => review.merge(conversation, {}),
    discard: (conversation) => review.discard(conversation),
  };
}
