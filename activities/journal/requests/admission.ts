import { join } from 'node:path';
import type { Job } from '../../../contract/jobs/job';
import { checkName } from '../../../contract/names';
import { satisfiesDependents } from '../../../contract/policy';
import { Refusal } from '../../../contract/refusal';
import type { Agent } from '../../../contract/settings';
import { workflowIdOf } from '../../../contract/temporal';
import { strictModeWarning } from '../../answer/strict-schema';
import type { Journal } from '../store/journal';
import { repoDefault } from '../jobs/job';
import { addNote } from '../runs/notes';
import { resolveName } from '../reading/names';
import { addDependencies } from '../queue/dependencies';
import { advance, nextSeq } from '../queue/queue';
import { hasSameValues, settingsOfTurn, shownOverrides, storeOverrides } from './overrides';
import type { CheckedRequest } from './request';
import { plainStatus, takeOrQueue } from '../queue/status';
import { storeRequest } from './stored-request';
import {
  findConversation,
  findTurn,
  getTurn,
  nextTurnNumber,
  type Origin,
  type StoredConversation,
  type StoredTurn,
  addConversation,
} from '../store/turns';
import { keepWorktree, type StoredWorktree } from '../store/worktrees';
import { workspaceOfAgent } from '../../workspaces/paths';
import type { HostSettings } from '../host-settings';

const TITLE_LENGTH = 80;

export interface Admission {
  conversation: string;
  id: string;
  request: CheckedRequest;
  origin: Origin;
  /** For a new conversation. Without it, the agent's workspace is used, or else an empty one. */
  binding?: Pick<StoredConversation, 'workspace' | 'worktreeOf'> & { worktree?: StoredWorktree };
  /** Set when a workflow admits itself. Otherwise the host starts one. */
  workflowId?: string;
  /** The turn that hands this one on. */
  parent?: StoredTurn;
  /** For a steer that Codex never took: it goes where its turn was. */
  inPlaceOf?: { rank: number; askedSeq: number };
}

export interface Admitted {
  turn: StoredTurn;
  created: boolean;
  openedConversation: boolean;
}

export function agentNamed(settings: HostSettings, name: string): Agent {
  const { agents } = settings;
  const agent = agents.get(name);
  if (agent) return agent;
  const known = [...agents.keys()].join(', ');
  throw new Refusal('invalid', `There is no agent ${JSON.stringify(name.slice(0, 80))}. The agents are: ${known}.`);
}

/** The turn's own settings. Refuses if the config no longer has its agent. */
export function requireSettingsOf(journal: Journal, settings: HostSettings, turn: StoredTurn): Agent {
  return settingsOfTurn(journal, settings, turn) ?? agentNamed(settings, turn.agent);
}

/** The turn, if the very same request is already there. */
export function alreadyAdmitted(journal: Journal, name: string, request: CheckedRequest): StoredTurn | undefined {
  const known = findTurn(journal, name);
  if (!known || (known.identity === request.identity && hasSameValues(known, request.overrides))) return known;
  throw new Refusal('conflict', `${name} is already a different request. Nothing was changed. Use another id.`);
}

/** The name of the agent that a request goes to. */
export function agentFor(journal: Journal, settings: HostSettings, conversation: string, asked: string | null): string {
  const bound = findConversation(journal, conversation)?.agent;
  const agent = asked ?? bound ?? 'default';
  agentNamed(settings, agent);
  if (bound === undefined || bound === agent) return agent;
  throw new Refusal(
    'conflict',
    `The conversation ${conversation} is with the agent "${bound}". Start a new one for "${agent}".`,
  );
}

/** One unique insert, which fixes a request's identity and its place in the conversation. */
export function admit(journal: Journal, settings: HostSettings, admission: Admission): Admitted {
  const { conversation, request, origin, parent, inPlaceOf } = admission;
  const name = `${checkName('conversation name', conversation)}/${checkName('turn id', admission.id)}`;
  return journal.write(() => {
    const known = alreadyAdmitted(journal, name, request);
    if (known) return { turn: known, created: false, openedConversation: false };

    const agent = agentFor(journal, settings, conversation, request.agent);
    const after = turnsNamed(journal, request.after);
    const existing = findConversation(journal, conversation);
    const { workspace, worktreeOf } =
      existing ?? openConversation(journal, settings, conversation, agent, admission.binding);
    const workflowId = admission.workflowId ?? workflowIdOf(journal.host, name);
    const seq = nextSeq(journal);
    const now = Date.now();
    const shown = shownOverrides(request.overrides);
    const job = withRepoDefault(settings, agent, worktreeOf ?? workspace, request);
    const facts = { identity: request.identity, agent, workspace, workflowId, parent: parent?.name ?? null };
    journal.append(name, 'admitted', 'admitted', {
      ...facts,
      readOnly: request.readOnly,
      origin,
      ...(shown && { overrides: shown }),
      ...(job && { job }),
      ...storeRequest(journal.blobs, request),
      ...(after.length > 0 && { after: after.map((turn) => turn.name) }),
    });
    journal.insert('turns', {
      ...facts,
      seq,
      number: nextTurnNumber(journal),
      name,
      conversation,
      readOnly: request.readOnly ? 1 : 0,
      overrides: storeOverrides(journal, request.overrides),
      job: job && JSON.stringify(job),
      origin: JSON.stringify(origin),
      root: parent ? (parent.root ?? parent.name) : null,
      depth: parent ? parent.depth + 1 : 0,
      title: titleOf(request.text) || titleOf(request.files[0]?.name ?? request.quotations[0]?.text ?? ''),
      imageCount: request.images.length,
      hasSchema: request.schema === null ? 0 : 1,
      askedSeq: inPlaceOf?.askedSeq ?? seq,
      rank: inPlaceOf?.rank ?? seq,
      awaits: after.every(({ state }) => satisfiesDependents(state)) ? 0 : 1,
      createdAt: now,
      since: now,
      version: seq,
      state: 'queued',
      standing: JSON.stringify(plainStatus('queued')),
    } satisfies Partial<StoredTurn>);
    addDependencies(
      journal,
      name,
      after.map((turn) => turn.name),
    );
    const warning = request.schema === null ? null : strictModeWarning(request.schema);
    if (warning !== null) addNote(journal, name, { kind: 'schema', text: warning });
    advance(journal, conversation);
    takeOrQueue(journal, settings, getTurn(journal, name));
    if (admission.workflowId === undefined) journal.announceAdmitted(name);
    return { turn: getTurn(journal, name), created: true, openedConversation: !existing };
  });
}

/** A conversation's name stands for its latest turn. */
function turnsNamed(journal: Journal, names: string[]): StoredTurn[] {
  return [...new Set(names.map((name) => resolveName(journal, name).turn))].map((name) => getTurn(journal, name));
}

function openConversation(
  journal: Journal,
  settings: HostSettings,
  name: string,
  agent: string,
  binding: Admission['binding'],
): Pick<StoredConversation, 'workspace' | 'worktreeOf'> {
  const workspace =
    binding?.workspace ?? workspaceOfAgent(agentNamed(settings, agent)) ?? join(settings.emptyWorkspaces, name);
  const { worktreeOf = null, worktree } = binding ?? {};
  if (worktree) keepWorktree(journal, worktree);
  addConversation(journal, { name, agent, workspace, worktreeOf, worktree: worktree?.name ?? null });
  return { workspace, worktreeOf };
}

/** A repository's check is for turns that may change it. Null for a turn with no check and no limit of its own. */
function withRepoDefault(
  settings: HostSettings,
  agent: string,
  folder: string,
  { job, readOnly }: CheckedRequest,
): Job | null {
  const writes = !readOnly && agentNamed(settings, agent).sandbox !== 'read-only';
  const until = job.until ?? (writes ? repoDefault(settings, folder, 'until')?.command : undefined);
  const whole = { ...job, ...(until !== undefined && { until }) };
  return Object.keys(whole).length > 0 ? whole : null;
}

function titleOf(text: string): string {
  const start = text.trimStart().slice(0, 4 * TITLE_LENGTH);
  return start
    .replace(/[\s\0]+/g, ' ')
    .slice(0, TITLE_LENGTH)
    .trimEnd()
    .toWellFormed();
}
