import { randomUUID } from 'node:crypto';
import { repoDefault } from '../../activities/journal/jobs/job';
import { addNote } from '../../activities/journal/runs/notes';
import { setScheduledWorktree, worktreeIn } from '../../activities/journal/store/worktrees';
import { KeyedMutex } from '../../activities/os/keyed-mutex';
import { worktreeBinding } from '../../activities/workspaces/binding';
import type { Worktrees } from '../../activities/workspaces/worktrees';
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

export function createIntake(journal: Journal, settings: () => HostSettings, home: Home, worktrees: Worktrees): Intake {
  /** Two requests for one new conversation must not both make its worktree. */
  const opening = new KeyedMutex();

  return async (given, origin = { type: 'local' }) => {
    const conversation = checkName('conversation name', given.conversation);
    const id = checkName('turn id', given.id ?? randomUUID().slice(0, 8));
    checkBase(given);
    const request = await checkRequest(given);
    if (!alreadyAdmitted(journal, `${conversation}/${id}`, request)) {
      const agent = agentFor(journal, settings(), conversation, request.agent);
      request.overrides = fitOverrides(home, agent, agentNamed(settings(), agent), request);
    }
    const name = `${conversation}/${id}`;

    const store = (binding?: Admission['binding'], warnings: string[] = []): Admitted =>
      journal.write(() => {
        const known = findConversation(journal, conversation);
        if (known) checkBinding(journal, known, given);
        if (known && !alreadyAdmitted(journal, name, request)) checkStillThere(journal, home, known);
        const admitted = admit(journal, settings(), { conversation, id, request, origin, binding });
        for (const text of warnings) addNote(journal, name, { kind: 'warning', text });
        return admitted;
      });

    const open = async (): Promise<Admitted> => {
      if (findConversation(journal, conversation)) return store();
      const folder = folderFor(journal, settings, agentFor(journal, settings(), conversation, request.agent), given);
      if (!given.worktree) return store(folder === null ? undefined : { workspace: folder, worktreeOf: null });
      const from = await worktrees.check(conversation, needed(folder), given.base ?? null);
      const binding = worktreeBinding(home.worktrees, conversation, from);
      const warnings = await worktrees.leftBehind(from, {
        hasSetup: repoDefault(settings(), from.folder, 'setup') !== null,
        comesAfter: request.after.length > 0,
      });
      // It starts from the work of those turns, so it is made when its own turn comes.
      if (request.after.length > 0) return store(binding, warnings);
      return worktrees.makeNow(name, binding, () => store(binding, warnings));
    };
    return given.worktree ? opening.run(conversation, open) : open();
  };
}

export function checkBase({ base, worktree }: Binding): void {
  if (base === undefined || worktree) return;
  throw new Refusal('invalid', 'A base says where a worktree starts, so --base needs --worktree. Nothing was stored.');
}

function needed(folder: string | null): string {
  if (folder === null) throw new Refusal('invalid', 'A worktree needs a workspace that is a git repository.');
  return folder;
}

interface PlannedBinding {
  agent: string;
  /** What a schedule's worktrees are made of. */
  folder?: string;
  bind(): void;
}

/** As `planBinding`, for a schedule whose every turn gets a conversation and a worktree of its own. */
export async function planScheduledWorktrees(
  journal: Journal,
  settings: () => HostSettings,
  worktrees: Worktrees,
  schedule: string,
  agent = 'default',
  given: Binding,
): Promise<PlannedBinding> {
  agentNamed(settings(), agent);
  const folder = needed(folderFor(journal, settings, agent, given));
  const from = await worktrees.check(`${schedule}-TIME`, folder, given.base ?? null);
  return { agent, folder, bind: () => setScheduledWorktree(journal, schedule, from) };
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
): PlannedBinding {
  const agent = agentFor(journal, settings(), checkName('conversation name', name), asked ?? null);
  const known = findConversation(journal, name);
  if (known) {
    checkBinding(journal, known, given);
    checkStillThere(journal, home, known);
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

function checkBinding(journal: Journal, known: StoredConversation, { workspace, worktree, base }: Binding): void {
  const folder = known.worktreeOf ?? known.workspace;
  const moved = workspace !== undefined && ![folder, known.workspace].includes(resolveWorkspace(workspace));
  if (moved || (worktree && known.worktreeOf === null)) {
    throw new Refusal(
      'conflict',
      `The conversation ${known.name} already works in ${known.workspace}. Name another with -c, or send with --new.`,
    );
  }
  if (base !== undefined && base !== worktreeIn(journal, known)?.ref) {
    throw new Refusal(
      'conflict',
      `The conversation ${known.name} already has a worktree, with another base. Name another with -c, or send with --new.`,
    );
  }
}

function checkStillThere(journal: Journal, home: Home, conversation: StoredConversation): void {
  const { workspace } = conversation;
  const worktree = worktreeIn(journal, conversation);
  if (worktree && isFolder(worktree.repository)) return;
  if (isFolder(workspace) || workspace.startsWith(`${home.workspaces}/`)) return;
  throw new Refusal(
    'invalid',
    `The conversation's workspace, ${workspace}, is gone. Restore it, or start a new conversation with --new.`,
  );
}
