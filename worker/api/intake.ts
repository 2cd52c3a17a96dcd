import { randomUUID } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { addWorktree } from '../../activities/workspaces/worktree';
import {
  type Admission,
  admit,
  type Admitted,
  agentFor,
  agentNamed,
  alreadyAdmitted,
} from '../../activities/journal/requests/admission';
import type { Journal } from '../../activities/journal/store/journal';
import { checkRequest } from '../../activities/journal/requests/request';
import {
  findConversation,
  type Origin,
  type StoredConversation,
  addConversation,
} from '../../activities/journal/store/turns';
import type { Binding, NewTurn } from '../../contract/host-api';
import { checkName } from '../../contract/names';
import { Refusal } from '../../contract/refusal';
import { isFolder, resolveWorkspace, workspaceOfAgent } from '../../activities/workspaces/paths';
import type { Home } from '../../contract/home';
import type { HostSettings } from '../../activities/journal/host-settings';
import { fitOverrides } from './fit-overrides';

/** Checks a request, binds its conversation to a workspace, and admits it. The host then starts its workflow. */
export type Intake = (request: NewTurn, origin?: Origin) => Promise<Admitted>;

export function createIntake(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  childEnv: () => NodeJS.ProcessEnv,
): Intake {
  const bind = async (conversation: string, agent: string, given: Binding): Promise<Admission['binding']> => {
    const folder = folderFor(journal, settings, agent, given);
    if (!given.worktree) return folder === null ? undefined : { workspace: folder, worktreeOf: null };
    if (folder === null) throw new Refusal('invalid', 'A worktree needs a workspace that is a git repository.');
    const worktree = await addWorktree(home, folder, conversation, childEnv());
    return { workspace: worktree.root, worktreeOf: folder, worktree };
  };

  /** Git does not let two commands add to one repository's worktrees at once. */
  const worktrees = new Mutex();

  return async (given, origin = { type: 'local' }) => {
    const conversation = checkName('conversation name', given.conversation);
    const id = checkName('turn id', given.id ?? randomUUID().slice(0, 8));
    const request = await checkRequest(given);
    if (!alreadyAdmitted(journal, `${conversation}/${id}`, request)) {
      const agent = agentFor(journal, settings(), conversation, request.agent);
      request.overrides = fitOverrides(home, agent, agentNamed(settings(), agent), request);
    }
    const settle = async (): Promise<Admitted> => {
      const known = findConversation(journal, conversation);
      if (known) checkBinding(known, given);
      if (known && !alreadyAdmitted(journal, `${conversation}/${id}`, request)) checkStillThere(home, known);
      const bound = known
        ? undefined
        : await bind(conversation, agentFor(journal, settings(), conversation, request.agent), given);
      return admit(journal, settings(), { conversation, id, request, origin, binding: bound });
    };
    return given.worktree ? worktrees.runExclusive(settle) : settle();
  };
}

/**
 * For a conversation whose turns Temporal will start, since a workflow's input may carry no path. Refuses what a `send`
 * would, and changes nothing until `bind` is called.
 */
export function planBinding(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  name: string,
  asked: string | undefined,
  given: Binding,
): { agent: string; bind(): void } {
  const agent = agentFor(journal, settings(), checkName('conversation name', name), asked ?? null);
  const known = findConversation(journal, name);
  if (known) {
    checkBinding(known, given);
    checkStillThere(home, known);
  }
  const workspace = known ? null : folderFor(journal, settings, agent, given);
  return {
    agent,
    bind() {
      if (workspace === null || findConversation(journal, name)) return;
      addConversation(journal, { name, agent, workspace, worktreeOf: null, worktree: null });
    },
  };
}

function folderFor(
  journal: Journal,
  settings: () => HostSettings,
  agent: string,
  { workspace, cwd }: Binding,
): string | null {
  const asked = workspace === undefined ? workspaceOfAgent(agentNamed(settings(), agent)) : resolveWorkspace(workspace);
  return asked ?? (cwd === undefined ? null : resolveWorkspace(cwd));
}

function checkBinding(known: StoredConversation, { workspace, worktree }: Binding): void {
  const folder = known.worktreeOf ?? known.workspace;
  const moved = workspace !== undefined && ![folder, known.workspace].includes(resolveWorkspace(workspace));
  if (moved || (worktree && known.worktreeOf === null)) {
    throw new Refusal(
      'conflict',
      `The conversation ${known.name} already works in ${known.workspace}. Name another with -c, or send with --new.`,
    );
  }
}

function checkStillThere(home: Home, { workspace }: StoredConversation): void {
  if (isFolder(workspace) || workspace.startsWith(`${home.workspaces}/`)) return;
  throw new Refusal(
    'invalid',
    `The conversation's workspace, ${workspace}, is gone. Restore it, or start a new conversation with --new.`,
  );
}
