import type { HostSettings } from '../../../activities/journal/host-settings';
import { usedRepositories } from '../../../activities/journal/inbox/repositories';
import { repoDefault } from '../../../activities/journal/jobs/job';
import type { Journal } from '../../../activities/journal/store/journal';
import { isFolder, resolveWorkspace } from '../../../activities/workspaces/paths';
import { repositoryAround } from '../../../activities/workspaces/repository';
import type { Choices } from '../../../contract/console';

/** What a new job can be given. An agent's variables and instructions stay out of it. */
export function choicesOf(journal: Journal, settings: HostSettings): Choices {
  const agents = [...settings.agents].map(([name, { model, sandbox, approvals, workspace }]) => ({
    name,
    model,
    sandbox,
    approvals,
    workspace,
  }));
  const configured = [...settings.repos.keys(), ...agents.flatMap(({ workspace }) => workspace ?? [])];
  const paths = new Set([...usedRepositories(journal, settings), ...configured.filter(isFolder).map(resolveWorkspace)]);
  const repositories = [...paths].map((path) => {
    const exists = isFolder(path);
    const until = repoDefault(settings, path, 'until')?.command ?? null;
    return { path, exists, isGit: exists && isInRepository(path), until };
  });
  return { repositories, agents };
}

/** One repository that cannot be read must not cost the others. */
function isInRepository(path: string): boolean {
  try {
    return repositoryAround(path) !== null;
  } catch {
    return false;
  }
}
