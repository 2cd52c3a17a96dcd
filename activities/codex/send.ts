/** Sending a run: open the thread, reserve, mark `sending`, and only then `turn/start`. */
import { statSync } from 'node:fs';
import { z } from 'zod';
import type { Agent } from '../../contract/settings';
import type { RunPlan } from '../../contract/steps';
import { faultPoint } from '../fault-points';
import { agentNamed } from '../journal/admission';
import { markSending, reserveRun } from '../journal/runs';
import { conversationOf, type StoredConversation, type StoredTurn, updateConversation } from '../journal/turns';
import { bootId } from '../processes';
import { CodexError, type Connection, ConnectionLost } from './connection';
import type { Driver } from './driver';
import { runningCalls } from './halt';
import { modelOf } from './models';
import { endActiveTurn } from './native';
import { type Access, isReadOnly, runPermissions } from './permissions';
import { nativeTurnSchema } from './protocol';
import { locate } from './rejoin';
import { repairThreadParams } from './repair-thread';
import { inputOf } from './run-input';
import { refresh, reopen, setupOf, startThread, type Thread, threadOf } from './threads';

/** Codex's code for a request that it would refuse again. Its others mean that it is busy or in trouble. */
const FINAL_REFUSALS = [-32600, -32602];

interface Prepared {
  thread: Thread;
  params: object;
  model: string | undefined;
  /** Stored with the `sending`, so that no crash leaves the conversation on a thread that never got its request. */
  changes?: Partial<StoredConversation>;
}

export function isFinalRefusal(error: unknown): error is CodexError {
  return (
    error instanceof CodexError &&
    FINAL_REFUSALS.includes(error.code) &&
    !/shutting down|thread not found/i.test(error.message)
  );
}

async function prepareWork(
  driver: Driver,
  connection: Connection,
  turn: StoredTurn,
  agent: Agent,
  plan: RunPlan,
): Promise<Prepared> {
  const { journal, server } = driver;
  const conversation = conversationOf(journal, turn);
  const setup = setupOf(journal, conversation, agent);
  const access: Access = plan.kind === 'inspect' ? 'inspect' : turn.readOnly ? 'read-only' : 'agent';
  let thread = plan.newThread ? null : threadOf(conversation);
  // A thread keeps the last model that it was given, so Codex's own choice has to be named to get it back.
  const { name: model, effort } = await modelOf(connection, agent, setup.params.cwd);

  const changes: Prepared['changes'] = { guidance: setup.hash };
  if (thread === null) {
    thread = await startThread(connection, setup.params, conversation.name);
    connection.subscribed.set(thread.id, setup.hash);
    Object.assign(changes, { thread: thread.id, rollout: thread.rollout, usedTools: 0, scriptsLeftIn: null });
  } else {
    await reopen(connection, thread, setup);
    // `turn/start` would only steer a native turn that is running.
    if (connection.activeTurns.has(thread.id) && !(await endActiveTurn(connection, thread.id, server.patienceMs()))) {
      await server.replace(connection);
    }
    await refresh(connection, journal, conversation, thread, { setup, readOnly: isReadOnly(agent, access) });
  }
  const params = { cwd: setup.params.cwd, model, effort, ...runPermissions(agent, access) };
  return { thread, params, model, changes };
}

async function prepareRepair(
  { journal, childEnv }: Driver,
  connection: Connection,
  turn: StoredTurn,
  agent: Agent,
): Promise<Prepared> {
  const params = await repairThreadParams(connection, journal, agent, childEnv());
  const thread = await startThread(connection, params, `repair of ${turn.name}`);
  connection.subscribed.set(thread.id, null);
  const { name: model } = await modelOf(connection, agent, journal.home.run);
  return {
    thread,
    model,
    params: { approvalPolicy: 'never', sandboxPolicy: { type: 'readOnly', networkAccess: false } },
  };
}

export async function send(
  driver: Driver,
  connection: Connection,
  login: string,
  turn: StoredTurn,
  plan: RunPlan,
): Promise<void> {
  const { journal } = driver;
  const agent = agentNamed(journal, turn.agent);
  const message = await inputOf(journal, turn, plan);
  const prepare = plan.kind === 'repair' ? prepareRepair : prepareWork;
  const { thread, params, model, changes } = await prepare(driver, connection, turn, agent, plan);
  const spares = turn.startedAt === null && conversationOf(journal, turn).usedTools;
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
    return markSending(journal, turn.name, plan, dispatch, spared);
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
    // Not even a refusal proves that nothing ran: the thread has to show it.
    if (error instanceof CodexError) return locate(driver, watch, isFinalRefusal(error) ? error.message : undefined);
    watch.letGo();
    throw error;
  }
}
