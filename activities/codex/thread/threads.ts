/** Opening a conversation's thread, with our set-up, ready for a run. */
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { StoredConversation } from '../../journal/store/turns';
import { Obstructed } from '../../runs/obstructed';
import type { Params, ThreadSettings } from '../server/params';
import { CodexError, type Connection } from '../server/connection';
import { activeTurnOf, backgroundTerminals, orNull } from './native';
import { threadReplySchema } from '../server/protocol';
import type { Setup } from './setup';

export interface Thread {
  id: string;
  /** Codex moves this file when an earlier prompt is edited, and when it archives or compresses the thread. */
  rollout: string;
}

/** What a thread is loaded with. The hash changes whenever it would have to be loaded again. */
export interface Loadable {
  params: ThreadSettings;
  hash: string;
}

/** Naming a thread makes Codex write its rollout file, without which a crash could leave it unreadable. */
export async function startThread(
  connection: Connection,
  params: Params<'thread/start'>,
  name: string,
): Promise<Thread> {
  const { thread } = await connection.call('thread/start', threadReplySchema, params);
  await connection.tell('thread/name/set', { threadId: thread.id, name });
  return { id: thread.id, rollout: thread.path };
}

/** Codex trusts the folder that a thread starts in if the thread may write there, but not one that it is resumed in. */
export function startParams({ params, permissions }: Setup): ThreadSettings {
  return permissions.opening.mayWrite ? { ...params, cwd: null } : params;
}

export async function openNewThread(connection: Connection, setup: Setup, name: string): Promise<Thread> {
  const thread = await startThread(connection, startParams(setup), name);
  if (setup.permissions.opening.mayWrite) return reload(connection, thread.id, setup);
  connection.subscribed.set(thread.id, setup.hash);
  return thread;
}

async function resume(
  connection: Connection,
  id: string,
  params: ThreadSettings,
): Promise<Thread & { hasFailed: boolean }> {
  for (let tries = 1; ; tries++) {
    try {
      const request: Params<'thread/resume'> = { ...params, threadId: id, excludeTurns: true };
      const { path, status } = (await connection.call('thread/resume', threadReplySchema, request)).thread;
      return { id, rollout: path, hasFailed: status.type === 'systemError' };
    } catch (error) {
      if (!(error instanceof CodexError)) throw error;
      if (error.message.includes('active writer')) throw new Obstructed('thread_busy', error.message);
      if (error.message.includes('is archived') && tries === 1) await unarchive(connection, id);
      else if (/os error (23|24|28|30)\b/.test(error.message)) throw error;
      else if (/rollout|archived/.test(error.message)) throw new Obstructed('thread_lost', error.message);
      else if (error.message.includes('is closing') && tries < 100) await sleep(50);
      else throw error;
    }
  }
}

/** If it fails, the next resume says what stands in the way. */
async function unarchive(connection: Connection, threadId: string): Promise<void> {
  await orNull(connection.tell('thread/unarchive', { threadId }));
}

/**
 * Joins a thread as it is, and resolves with its file unless it was joined already.
 * Passing a set-up to one that is loaded would reload it, and end what runs there.
 */
export async function subscribe(
  connection: Connection,
  id: string,
  setup: () => Loadable | Promise<Loadable>,
): Promise<Thread | null> {
  if (connection.subscribed.has(id)) return null;
  const loaded = (await connection.list('thread/loaded/list', z.string(), {})).includes(id);
  const given = loaded ? null : await setup();
  const thread = await resume(connection, id, given?.params ?? {});
  connection.subscribed.set(id, given?.hash ?? null);
  const active = loaded ? await activeTurnOf(connection, id) : null;
  if (active) connection.activeTurns.set(id, active);
  return thread;
}

export async function unsubscribe(connection: Connection, threadId: string): Promise<void> {
  connection.subscribed.delete(threadId);
  connection.activeTurns.delete(threadId);
  await connection.tell('thread/unsubscribe', { threadId });
}

/** Ends the thread's yielded scripts and background commands, and makes it take a new set-up. */
export async function reload(connection: Connection, id: string, setup: Loadable): Promise<Thread> {
  await unsubscribe(connection, id);
  let thread = await resume(connection, id, setup.params);
  if (thread.hasFailed) {
    await unloadByArchiving(connection, id);
    thread = await resume(connection, id, setup.params);
  }
  connection.subscribed.set(id, setup.hash);
  return thread;
}

/** Codex silently joins a thread whose last turn failed, and does not load it again. It has no request to unload one. */
async function unloadByArchiving(connection: Connection, threadId: string): Promise<void> {
  await unsubscribe(connection, threadId);
  await connection.tell('thread/archive', { threadId });
  await connection.tell('thread/unarchive', { threadId });
}

/** Joins a thread, and asks Codex where its file is now. A loaded one would go on without it, and leave no evidence. */
export async function reopen(connection: Connection, id: string, setup: Loadable): Promise<Thread> {
  const rollout = (await subscribe(connection, id, () => setup))?.rollout ?? (await fileOf(connection, id));
  if (rollout !== null && existsSync(rollout)) return { id, rollout };
  await unsubscribe(connection, id);
  throw new Obstructed('thread_lost', `Its rollout file${rollout === null ? '' : `, ${rollout},`} is gone.`);
}

async function fileOf(connection: Connection, threadId: string): Promise<string | null> {
  try {
    return (await connection.call('thread/read', threadReplySchema, { threadId })).thread.path;
  } catch (error) {
    if (error instanceof CodexError && error.message.includes('rollout')) return null;
    throw error;
  }
}

/** Brings an open, idle thread up to date. */
export async function refresh(
  connection: Connection,
  conversation: StoredConversation,
  thread: Thread,
  { setup, endsScripts }: { setup: Setup; endsScripts: boolean },
): Promise<Thread> {
  const changed = conversation.guidance !== setup.hash;
  const known = connection.subscribed.get(thread.id) ?? null;
  // A thread that an earlier host loaded has the set-up on record, unless it was unloaded just as we joined it.
  const stale =
    known === null ? changed || (await backgroundTerminals(connection, thread.id)).length === 0 : known !== setup.hash;
  const current = endsScripts || stale ? await reload(connection, thread.id, setup) : thread;
  // An edit of an earlier prompt may have taken back the message that told the thread.
  const wasCut = conversation.rollout !== current.rollout;
  if (wasCut || conversation.guidance?.split('/')[0] !== setup.hash.split('/')[0]) {
    // Codex reads developer instructions only at a thread's start and after a compaction.
    const text = `This replaces Turnkeep's earlier guidance.\n\n${setup.params.developerInstructions}`;
    const items = [{ type: 'message', role: 'developer', content: [{ type: 'input_text', text }] }];
    await connection.tell('thread/inject_items', { threadId: thread.id, items });
  }
  return current;
}
