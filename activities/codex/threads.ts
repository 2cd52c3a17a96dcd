/** Opening a conversation's thread, with our set-up, ready for a run. */
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Obstacle } from '../../contract/facts';
import type { Agent } from '../../contract/settings';
import { sha256 } from '../journal/blobs';
import type { Journal } from '../journal/journal';
import { type StoredConversation, updateConversation } from '../journal/turns';
import { isFolder } from '../journal/workspaces';
import { CodexError, type Connection } from './connection';
import { guidanceFor } from './guidance';
import { activeTurnOf, backgroundTerminals } from './native';
import { permissionProfiles, profileFor } from './permissions';
import { threadReplySchema } from './protocol';
import { commitAccess } from './worktree';

/** Something that keeps a run from being sent. */
export class Obstructed extends Error {
  constructor(
    readonly reason: Obstacle['reason'],
    readonly detail: string,
  ) {
    super(detail);
  }
}

export interface Thread {
  id: string;
  rollout: string;
}

export interface Setup {
  params: { cwd: string; developerInstructions: string } & Record<string, unknown>;
  /** Changes whenever the thread would have to be loaded again to pick it up. */
  hash: string;
}

export function workspaceOf({ home }: Journal, { workspace }: Pick<StoredConversation, 'workspace'>): string {
  if (workspace.startsWith(`${home.workspaces}/`)) mkdirSync(workspace, { recursive: true });
  if (!isFolder(workspace)) throw new Obstructed('workspace_missing', `The workspace ${workspace} is gone.`);
  return realpathSync(workspace);
}

export function setupOf(journal: Journal, conversation: StoredConversation, agent: Agent): Setup {
  const cwd = workspaceOf(journal, conversation);
  const params = {
    cwd,
    model: agent.model,
    approvalPolicy: agent.approvals,
    // Each run names its own profile. A thread that opened with a writable one would make Codex trust the repository.
    permissions: profileFor(agent, 'inspect'),
    developerInstructions: guidanceFor(agent),
    config: {
      'features.goals': false,
      // A sub-agent is a thread of its own: a stop would not reach it, and it would write on after its turn.
      'agents.enabled': false,
      'features.multi_agent': false,
      'features.multi_agent_v2': false,
      // The built-in provider fails every turn of a thread that has profiles and no default among them.
      default_permissions: profileFor(agent, 'inspect'),
      permissions: permissionProfiles(journal.home, agent, cwd, conversation.worktreeOf ? commitAccess(cwd) : {}),
      ...(Object.keys(agent.env).length > 0 && { 'shell_environment_policy.set': agent.env }),
    },
  };
  return { params, hash: sha256(JSON.stringify([params, agent.effort])).slice(0, 16) };
}

/** Naming a thread makes Codex write its rollout file, without which a crash could leave it unreadable. */
export async function startThread(connection: Connection, params: object, name: string): Promise<Thread> {
  const { thread } = await connection.call('thread/start', threadReplySchema, params);
  await connection.tell('thread/name/set', { threadId: thread.id, name });
  return { id: thread.id, rollout: thread.path };
}

async function resume(connection: Connection, { id }: Thread, params: object): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await connection.tell('thread/resume', { ...params, threadId: id, excludeTurns: true });
      return;
    } catch (error) {
      if (!(error instanceof CodexError)) throw error;
      if (error.message.includes('active writer')) throw new Obstructed('thread_busy', error.message);
      if (/rollout|archived/.test(error.message)) throw new Obstructed('thread_lost', error.message);
      if (!error.message.includes('is closing') || tries === 100) throw error;
      await sleep(50);
    }
  }
}

/** Joins a thread as it is. Passing a set-up to one that is loaded would reload it, and end what runs there. */
export async function subscribe(
  connection: Connection,
  thread: Thread,
  setup: () => { params: object; hash: string },
): Promise<void> {
  if (connection.subscribed.has(thread.id)) return;
  const loaded = (await connection.list('thread/loaded/list', z.string(), {})).includes(thread.id);
  const given = loaded ? null : setup();
  await resume(connection, thread, given?.params ?? {});
  connection.subscribed.set(thread.id, given?.hash ?? null);
  const active = loaded ? await activeTurnOf(connection, thread.id) : null;
  if (active) connection.activeTurns.set(thread.id, active);
}

export async function unsubscribe(connection: Connection, threadId: string): Promise<void> {
  connection.subscribed.delete(threadId);
  connection.activeTurns.delete(threadId);
  await connection.tell('thread/unsubscribe', { threadId });
}

/** Ends the thread's yielded scripts and background commands, and makes it take a new set-up. */
export async function reload(connection: Connection, thread: Thread, setup: Setup): Promise<void> {
  await unsubscribe(connection, thread.id);
  await resume(connection, thread, setup.params);
  connection.subscribed.set(thread.id, setup.hash);
}

export function threadOf({ thread, rollout }: StoredConversation): Thread | null {
  return thread === null || rollout === null ? null : { id: thread, rollout };
}

/** A loaded thread would go on without its file, and leave no evidence of what it does. */
export async function reopen(connection: Connection, thread: Thread, setup: Setup): Promise<void> {
  if (!existsSync(thread.rollout)) {
    if (connection.subscribed.has(thread.id)) await unsubscribe(connection, thread.id);
    throw new Obstructed('thread_lost', `Its rollout file, ${thread.rollout}, is gone.`);
  }
  await subscribe(connection, thread, () => setup);
}

/** Brings an open, idle thread up to date. A script that an earlier run left yielded would write during a read-only run. */
export async function refresh(
  connection: Connection,
  journal: Journal,
  conversation: StoredConversation,
  thread: Thread,
  { setup, readOnly }: { setup: Setup; readOnly: boolean },
): Promise<void> {
  const changed = conversation.guidance !== setup.hash;
  const known = connection.subscribed.get(thread.id) ?? null;
  const scripts = readOnly && conversation.scriptsLeftIn === connection.process;
  // A thread that an earlier host loaded has the set-up on record, unless it was unloaded just as we joined it.
  const stale =
    known === null ? changed || (await backgroundTerminals(connection, thread.id)).length === 0 : known !== setup.hash;
  if (scripts || stale) await reload(connection, thread, setup);
  if (scripts) updateConversation(journal, conversation.name, { scriptsLeftIn: null });
  if (changed) {
    // Codex reads developer instructions only at a thread's start and after a compaction.
    const text = `This replaces Turnkeep's earlier guidance.\n\n${setup.params.developerInstructions}`;
    const items = [{ type: 'message', role: 'developer', content: [{ type: 'input_text', text }] }];
    await connection.tell('thread/inject_items', { threadId: thread.id, items });
  }
}
