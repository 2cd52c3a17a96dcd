/** Sending a run: open the thread, reserve, mark `sending`, and only then `turn/start`. */
import { statSync } from 'node:fs';
import { z } from 'zod';
import type { Agent } from '../../../contract/settings';
import type { RunPlan } from '../../../contract/steps';
import { faultPoint } from '../../fault-points';
import { agentNamed } from '../../journal/requests/admission';
import { markSending, reserveRun, sentRuns } from '../../journal/runs/runs';
import {
  conversationOf,
  type StoredConversation,
  type StoredTurn,
  updateConversation,
} from '../../journal/store/turns';
import { bootId } from '../../os/processes';
import { CodexError, type Connection, ConnectionLost } from '../server/connection';
import type { Driver } from './driver';
import { runningCalls } from './halt';
import { sharedFolder } from '../server/home-mount';
import { modelOf } from '../server/models';
import { endActiveTurn } from '../thread/native';
import { type Access, isReadOnly, isSandboxed } from '../thread/permissions';
import { nativeTurnSchema } from '../server/protocol';
import { locate } from './rejoin';
import { repairThreadParams } from '../thread/repair-thread';
import { inputOf } from './run-input';
import { requireSandbox, SANDBOX_FAULT } from '../server/sandbox-probe';
import { setupOf, workspaceOf } from '../thread/setup';
import { openNewThread, refresh, reopen, startThread, type Thread } from '../thread/threads';
import { readUserConfig } from '../server/user-config';

const INVALID_PARAMS = -32602;
/** Codex gives one code to a malformed request, to a config that is being edited, and to its own shutdown. */
const FINAL_WORDS = /^Invalid request: |remote image URLs|disallowed by requirements|not in the allowed set/;

interface Prepared {
  thread: Thread;
  params: object;
  model: string | undefined;
  /** Stored with the `sending`, so that no crash leaves the conversation on a thread that never got its request. */
  changes?: Partial<StoredConversation>;
}

/** Whether Codex is known to refuse the same request again, whatever happens meanwhile. */
export function isFinalRefusal(error: unknown): boolean {
  return error instanceof CodexError && (error.code === INVALID_PARAMS || FINAL_WORDS.test(error.message));
}

async function prepareWork(
  driver: Driver,
  connection: Connection,
  turn: StoredTurn,
  agent: Agent,
  plan: RunPlan,
): Promise<Prepared> {
  const { journal, home, server } = driver;
  const conversation = conversationOf(journal, turn);
  const access: Access = plan.kind === 'inspect' ? 'inspect' : turn.readOnly ? 'read-only' : 'agent';
  const [setup] = await Promise.all([
    setupOf(connection, home, conversation, agent, access),
    isSandboxed(agent, access) && requireSandbox(connection),
  ]);
  // A thread keeps the last model that it was given, so Codex's own choice has to be named to get it back.
  const { name: model, effort } = await modelOf(connection, agent, setup.config);
  const params = { cwd: setup.params.cwd, model, effort, ...setup.permissions.run };

  if (plan.newThread || conversation.thread === null) {
    const thread = await openNewThread(connection, setup, conversation.name);
    const { id, rollout } = thread;
    return {
      thread,
      params,
      model,
      changes: { guidance: setup.hash, thread: id, rollout, usedTools: 0, scriptsLeftIn: null },
    };
  }
  const found = await reopen(connection, conversation.thread, setup);
  // `turn/start` would only steer a native turn that is running.
  if (connection.activeTurns.has(found.id) && !(await endActiveTurn(connection, found.id, server.patienceMs()))) {
    await server.replace(connection);
  }
  const thread = await refresh(connection, journal, conversation, found, {
    setup,
    readOnly: isReadOnly(agent, access),
  });
  return { thread, params, model, changes: { guidance: setup.hash, rollout: thread.rollout } };
}

async function prepareRepair(
  { journal, settings, home, childEnv }: Driver,
  connection: Connection,
  turn: StoredTurn,
  agent: Agent,
): Promise<Prepared> {
  const config = await readUserConfig(connection, sharedFolder(home));
  const params = await repairThreadParams(config, journal, settings, home, agent, childEnv());
  const thread = await startThread(connection, params, `repair of ${turn.name}`);
  connection.subscribed.set(thread.id, null);
  // The thread is new, so it needs no permissions passed again, which an administrator might refuse.
  return { thread, params: {}, model: (await modelOf(connection, agent, config)).name };
}

/** A sandbox that worked when this Codex began may have broken since. */
async function blameSandbox(connection: Connection, error: unknown): Promise<never> {
  if (error instanceof CodexError && SANDBOX_FAULT.test(error.message))
    await requireSandbox(connection, { afresh: true });
  throw error;
}

export async function send(
  driver: Driver,
  running: Connection,
  login: string,
  turn: StoredTurn,
  plan: RunPlan,
): Promise<void> {
  const { journal, settings, home } = driver;
  const agent = agentNamed(journal, settings(), turn.agent);
  const conversation = conversationOf(journal, turn);
  const folders = plan.kind === 'repair' ? [] : [workspaceOf(home, conversation), conversation.worktreeOf ?? []];
  const connection = await driver.server.fitFor(running, agent, folders.flat());
  const message = await inputOf(journal, turn, plan);
  const prepare = plan.kind === 'repair' ? prepareRepair : prepareWork;
  const { thread, params, model, changes } = await prepare(driver, connection, turn, agent, plan).catch(
    (error: unknown) => blameSandbox(connection, error),
  );
  const spares = turn.startedAt === null && conversation.usedTools;
  const spared = spares ? await runningCalls(connection, thread.id) : null;

  const key = reserveRun(journal, turn.name, plan);
  faultPoint('reserved');
  if (!connection.isOpen) throw new ConnectionLost('Codex went away before the run was sent.');
  const dispatch = {
    thread: thread.id,
    rollout: thread.rollout,
    offset: statSync(thread.rollout).size,
    codex: connection.process,
    boot: bootId(),
    login,
    account: driver.server.account,
    model,
    hasInput: message.input.length > 0,
  };
  const run = journal.write(() => {
    if (changes) updateConversation(journal, turn.conversation, changes);
    return markSending(journal, settings(), turn.name, plan, dispatch, spared);
  });
  faultPoint('marked-sending');

  const watch = driver.watch(connection, run);
  try {
    const starting = connection.call('turn/start', z.object({ turn: nativeTurnSchema }), {
      threadId: thread.id,
      clientUserMessageId: `${turn.name}/${key}`,
      ...message,
      ...params,
    });
    faultPoint('sent');
    watch.track((await starting).turn.id, true);
    faultPoint('started');
  } catch (error) {
    if (!(error instanceof CodexError)) {
      watch.letGo();
      throw error;
    }
    // Not even a refusal proves that nothing ran: the thread has to show it.
    await locate(driver, watch, isFinalRefusal(error) ? error.message : undefined);
    // The turn then waits before it tries again, and shows why.
    if (sentRuns(journal, turn.name).at(-1)?.ending?.outcome === 'not_found') throw error;
  }
}
