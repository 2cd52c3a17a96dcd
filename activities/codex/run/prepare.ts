/** Makes a thread ready for a run, up to the `turn/start` that the caller may then send. */
import { statSync } from 'node:fs';
import { z } from 'zod';
import { KINDS } from '../../../contract/policy';
import { parseJson } from '../../../contract/json';
import { bootId } from '../../os/processes';
import { accessOf } from '../../runs/kinds';
import type { PreparedRun, RunMessage, RunRequest } from '../../runs/runner';
import { CodexError, type Connection, ConnectionLost } from '../server/connection';
import { endsInMidLine } from '../rollout/kept';
import { requireDisk } from '../server/disks';
import { sharedFolder } from '../server/home-mount';
import { modelOf } from '../server/models';
import { obstructedIfRefused } from '../server/obstacles';
import type { Input, Params } from '../server/params';
import { codexProgram } from '../server/program';
import { nativeTurnSchema } from '../server/protocol';
import { requireSandbox, SANDBOX_FAULT } from '../server/sandbox-probe';
import { readUserConfig } from '../server/user-config';
import { endActiveTurn, textInput } from '../thread/native';
import { isReadOnly, isSandboxed } from '../thread/permissions';
import { repairThreadParams } from '../thread/repair-thread';
import { setupOf, workspaceOf } from '../thread/setup';
import { openNewThread, refresh, reload, reopen, startThread, type Thread } from '../thread/threads';
import { runningCalls } from './halt';
import { CodexRun, type RunDependencies } from './handle';
import { imageUrls } from './image-input';

const BLOCK_BYTES = 4096;

export interface PrepareDependencies extends RunDependencies {
  childEnv: () => NodeJS.ProcessEnv;
}

interface Opened extends Pick<PreparedRun, 'changes'> {
  thread: Thread;
  params: Partial<Params<'turn/start'>>;
  model: string | undefined;
  endedScripts?: boolean;
}

export async function prepare(
  deps: PrepareDependencies,
  running: Connection,
  request: RunRequest,
): Promise<PreparedRun> {
  const { server, home } = deps;
  const { conversation, agent, plan, message } = request;
  const isThrowaway = KINDS[plan.kind].thread === 'throwaway';
  const folders = isThrowaway ? [] : [workspaceOf(home, conversation), conversation.worktreeOf ?? []];
  const connection = await server.fitFor(running, agent, folders.flat());
  const input = await inputOf(message);
  const outputSchema = message.schema === null ? undefined : parseJson(message.schema);
  const open = isThrowaway ? openThrowaway : openConversation;
  const { thread, params, model, changes, endedScripts } = await open(deps, connection, request).catch(
    (error: unknown) => blameSandbox(connection, error),
  );
  return {
    changes,
    endedScripts: endedScripts ?? false,
    runningCalls: request.listsRunningCalls ? await runningCalls(connection, thread.id) : null,
    dispatch(login) {
      if (!connection.isOpen) throw new ConnectionLost('Codex went away before the run was sent.');
      requireDisk(thread.rollout);
      const offset = statSync(thread.rollout).size;
      return {
        thread: thread.id,
        rollout: thread.rollout,
        offset,
        codex: connection.process,
        boot: bootId(),
        login,
        account: server.account,
        model,
        hasInput: input.length > 0,
        // Even a full disk takes bytes up to the end of a file's last block.
        takesWrites: offset % BLOCK_BYTES !== 0,
      };
    },
    handleFor: (context) => new CodexRun(deps, connection, context),
    start: (clientUserMessageId) =>
      connection
        .call('turn/start', z.object({ turn: nativeTurnSchema }), {
          threadId: thread.id,
          clientUserMessageId,
          input,
          outputSchema,
          ...params,
        })
        .then(({ turn }) => turn.id, obstructedIfRefused),
  };
}

async function inputOf({ parts }: RunMessage): Promise<Input[]> {
  // The images are converted together, since they share one limit on size.
  const urls = await imageUrls(parts.flatMap((part) => ('image' in part ? [part.image] : [])));
  return parts.map((part) => ('text' in part ? textInput(part.text) : { type: 'image', url: urls.shift() ?? '' }));
}

async function openConversation(
  { server, home }: PrepareDependencies,
  connection: Connection,
  { turn, conversation, agent, plan }: RunRequest,
): Promise<Opened> {
  const access = accessOf(plan.kind, turn);
  const [setup] = await Promise.all([
    setupOf(connection, home, conversation, agent, access),
    isSandboxed(agent, access) && requireSandbox(connection),
  ]);
  // A thread keeps the last model that it was given, so Codex's own choice has to be named to get it back.
  const { name: model, effort } = await modelOf(connection, agent, setup.config);
  const params: Opened['params'] = { cwd: setup.params.cwd, model, effort, ...setup.permissions.run };

  if (plan.newThread || conversation.thread === null) {
    const thread = await openNewThread(connection, setup, conversation.name);
    const { id, rollout } = thread;
    const changes = { guidance: setup.hash, thread: id, rollout, usedTools: 0, scriptsLeftIn: null } as const;
    return { thread, params, model, changes };
  }
  const found = await reopen(connection, conversation.thread, setup);
  // `turn/start` would only steer a native turn that is running.
  if (connection.activeTurns.has(found.id) && !(await endActiveTurn(connection, found.id, server.patienceMs()))) {
    await server.replace(connection);
  }
  // A script that an earlier run left yielded would write during a read-only run.
  const endsScripts = isReadOnly(agent, access) && conversation.scriptsLeftIn === connection.process;
  // Lines that the disk did not take are written as the thread closes. Otherwise they would pass for this run's.
  const flushed = endsInMidLine(found.rollout) ? await reload(connection, found.id, setup) : found;
  const thread = await refresh(connection, conversation, flushed, { setup, endsScripts });
  return {
    thread,
    params,
    model,
    endedScripts: endsScripts,
    changes: { guidance: setup.hash, rollout: thread.rollout },
  };
}

async function openThrowaway(
  { home, settings, childEnv }: PrepareDependencies,
  connection: Connection,
  { turn, agent, plan }: RunRequest,
): Promise<Opened> {
  const config = await readUserConfig(connection, sharedFolder(home));
  const codex = { program: codexProgram(settings().programs.codex), env: childEnv() };
  const params = await repairThreadParams(config, home, agent, codex);
  const thread = await startThread(connection, params, `${plan.kind} of ${turn.name}`);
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
