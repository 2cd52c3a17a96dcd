/** The folders that conversations work in. */
import type { Journal } from './journal';
import type { StoredConversation } from './turns';
import { allScheduledWorktrees, allWorktrees, setScheduledWorktree, updateWorktree } from './worktrees';

export function boundFolders(journal: Journal): Pick<StoredConversation, 'name' | 'workspace' | 'worktreeOf'>[] {
  return journal.all('SELECT name, workspace, worktreeOf FROM conversations');
}

/** Gives each folder the path that `to` says. Records keep the paths of their time. */
export function moveFolders(journal: Journal, to: (path: string) => string): void {
  journal.write(() => {
    for (const { name, workspace, worktreeOf } of boundFolders(journal)) {
      const [folder, repository] = [to(workspace), worktreeOf && to(worktreeOf)];
      if (folder === workspace && repository === worktreeOf) continue;
      journal.run('UPDATE conversations SET workspace = ?, worktreeOf = ? WHERE name = ?', folder, repository, name);
      journal.run('UPDATE turns SET workspace = ? WHERE conversation = ?', folder, name);
      journal.run('UPDATE OR REPLACE workspaces SET path = ? WHERE path = ?', folder, workspace);
    }
    for (const { name, root, repository } of allWorktrees(journal)) {
      updateWorktree(journal, name, { root: to(root), repository: to(repository) });
    }
    for (const { schedule, folder, repository, ref } of allScheduledWorktrees(journal)) {
      setScheduledWorktree(journal, schedule, { folder: to(folder), repository: to(repository), ref });
    }
  });
}
