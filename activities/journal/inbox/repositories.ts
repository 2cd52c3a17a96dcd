/** The user's own checkouts and folders that conversations work in, or work on through a worktree. */
import type { ConversationView } from '../../../contract/console';
import { isWithin } from '../../os/files';
import type { HostSettings } from '../host-settings';
import { getConversation } from '../review/reviews';
import type { Journal } from '../store/journal';
import { worktreeIn } from '../store/worktrees';

const MAX_REPOSITORIES = 200;

/** Of the conversation `c`. */
export const REPOSITORY = 'coalesce((SELECT repository FROM worktrees w WHERE w.name = c.worktree), c.workspace)';

function isHostsOwn({ ownFolders }: HostSettings, path: string): boolean {
  return ownFolders.some((folder) => isWithin(folder, path));
}

export function conversationView(journal: Journal, settings: HostSettings, name: string): ConversationView {
  const conversation = getConversation(journal, name);
  const { agent, workspace } = conversation;
  const worktree = worktreeIn(journal, conversation);
  return {
    conversation: name,
    agent,
    workspace,
    repository: worktree?.repository ?? (isHostsOwn(settings, workspace) ? null : workspace),
    branch: worktree?.branch ?? null,
    baseBranch: worktree?.baseBranch ?? null,
  };
}

/** The one with the newest conversation comes first. */
export function usedRepositories(journal: Journal, settings: HostSettings): string[] {
  return journal
    .all<{ path: string }>(`SELECT ${REPOSITORY} AS path FROM conversations c GROUP BY path ORDER BY max(c.rowid) DESC`)
    .map(({ path }) => path)
    .filter((path) => !isHostsOwn(settings, path))
    .slice(0, MAX_REPOSITORIES);
}
