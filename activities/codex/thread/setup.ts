/** All that a thread is opened with, and that a run is sent with. */
import { mkdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Home } from '../../../contract/home';
import type { Agent } from '../../../contract/settings';
import { sha256 } from '../../os/sha256';
import type { StoredConversation } from '../../journal/store/turns';
import type { Connection } from '../server/connection';
import { guidanceFor } from '../../answer/guidance';
import { deniedEntries, writableEntries } from './home-entries';
import { readOnlyOutsideTools } from './outside-tools';
import type { Access } from '../../runs/kinds';
import type { ThreadSettings } from '../server/params';
import { isReadOnly, isSandboxed, type Permissions, permissionsOf } from './permissions';
import { Obstructed } from '../../runs/obstructed';
import { readRequirements, readUserConfig, type UserConfig } from '../server/user-config';
import { commitAccess, GLOB, UNSIGNED_COMMITS } from '../../workspaces/worktree';
import { isWithin, stampOf } from '../../os/files';
import { isFolder } from '../../workspaces/paths';

/** Codex's own screens write to these as they go, and each run names its model. No thread is loaded again for them. */
const NOT_OF_A_THREAD = ['projects', 'tui', 'notice', 'desktop', 'model', 'model_reasoning_effort'];

type Place = Pick<StoredConversation, 'workspace' | 'worktreeOf' | 'worktreeRoot'> & { name?: string };

export interface Setup {
  params: ThreadSettings & { cwd: string; developerInstructions: string };
  permissions: Permissions;
  config: UserConfig;
  /** Changes whenever the thread would have to be loaded again. Up to the slash, it follows the instructions alone. */
  hash: string;
}

export function workspaceOf(home: Home, { workspace, worktreeRoot }: Omit<Place, 'worktreeOf'>): string {
  if (workspace.startsWith(`${home.workspaces}/`)) mkdirSync(workspace, { recursive: true });
  if (!isFolder(workspace)) throw new Obstructed('workspace_missing', `The workspace ${workspace} is gone.`);
  const real = realpathSync(workspace);
  // An agent can put a link in the place of the folder that it starts in.
  if (worktreeRoot === undefined || isWithin(realpathSync(worktreeRoot), real)) return real;
  throw new Obstructed('workspace_missing', `The workspace ${workspace} is a link that leads out of its worktree.`);
}

export async function setupOf(
  connection: Connection,
  home: Home,
  place: Place,
  agent: Agent,
  access: Access = 'agent',
): Promise<Setup> {
  const cwd = workspaceOf(home, place);
  const [config, requirements] = await Promise.all([
    readUserConfig(connection, cwd),
    readRequirements(connection, cwd),
  ]);
  const { isMounted, codexHome, programs } = connection.launched;
  const writable = Object.entries({
    ...writableEntries(home, cwd),
    ...(place.worktreeRoot && (await commitAccess(place.worktreeRoot))),
  });
  const files = place.name === undefined ? [] : [join(home.requestFiles, place.name)];
  const permissions = permissionsOf({
    agent,
    access,
    config,
    requirements,
    isMounted,
    denied: deniedEntries(home, isMounted, [cwd, place.worktreeOf ?? cwd, ...files, codexHome, ...programs]),
    // The workspace itself needs no entry, and the mount keeps the home read-only.
    writable: Object.fromEntries(
      writable.filter(([path, access]) => !GLOB.test(path) || (access === 'read' && !isMounted)),
    ),
  });
  const env = { ...(place.worktreeRoot && isSandboxed(agent, 'agent') && UNSIGNED_COMMITS), ...agent.env };
  const params: Setup['params'] = {
    cwd,
    model: agent.model,
    approvalPolicy: agent.approvals,
    permissions: permissions.opening.profile,
    // Ours would replace the user's.
    developerInstructions: [config.developer_instructions, guidanceFor(agent)].filter(Boolean).join('\n\n'),
    config: {
      'features.goals': false,
      // A sub-agent is a thread of its own: a stop would not reach it, and it would write on after its turn.
      'agents.enabled': false,
      'features.multi_agent': false,
      'features.multi_agent_v2': false,
      // The built-in provider fails every turn of a thread that has profiles and no default among them.
      default_permissions: permissions.opening.profile,
      permissions: permissions.profiles,
      ...(permissions.proxy && { 'features.network_proxy': permissions.proxy }),
      ...(Object.keys(env).length > 0 && { 'shell_environment_policy.set': env }),
      ...(isReadOnly(agent, access) && (await readOnlyOutsideTools(connection, config))),
    },
  };
  const theirs = Object.entries(config).filter(([key]) => !NOT_OF_A_THREAD.includes(key));
  const all = JSON.stringify([{ ...params, model: null }, theirs, instructionFiles(cwd, codexHome, config)]);
  const hash = [params.developerInstructions, all].map((text) => sha256(text).slice(0, 16)).join('/');
  return { params, permissions, config, hash };
}

/** A stamp for each file that Codex may read as it loads a thread, and never again while it is loaded. */
function instructionFiles(cwd: string, codexHome: string, config: UserConfig): unknown[] {
  const folders = [codexHome, cwd];
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) folders.push(dirname(folder));
  const names = ['AGENTS.md', 'AGENTS.override.md', ...config.project_doc_fallback_filenames];
  // Without the inode, as in the hashes that are stored.
  return folders.flatMap((folder) => names.map((name) => stampOf(join(folder, name))?.slice(1)));
}
