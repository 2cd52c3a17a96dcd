/** Ending the commands that a turn started, and no others. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../../contract/home';
import { endProcess, markOf, processesWithEnv } from '../../os/processes';
import type { LeftRunning, TurnContext } from '../../runs/runner';
import type { Connection } from '../server/connection';
import { backgroundTerminals, orNull } from '../thread/native';
import { setupOf } from '../thread/setup';
import { reload } from '../thread/threads';

/** A command that was just being started when the interrupt came appears within this time, in no list of Codex's. */
const STRAGGLER_MS = 150;

/** Of one thread, or of every thread of any Codex. */
export async function commandProcesses(thread?: string): Promise<{ pid: number; call: string; thread: string }[]> {
  return (await processesWithEnv('CODEX_THREAD_ID', thread)).flatMap(({ pid, env }) => {
    const call = env.get('CODEX_TOOL_CALL_ID');
    return call === undefined || pid === process.pid ? [] : [{ pid, call, thread: env.get('CODEX_THREAD_ID') ?? '' }];
  });
}

/** The tool calls that still have something running: those that Codex lists, and daemons that it no longer tracks. */
export async function runningCalls(connection: Connection, thread: string): Promise<string[]> {
  const [terminals, processes] = await Promise.all([backgroundTerminals(connection, thread), commandProcesses(thread)]);
  return [...new Set([...terminals.map(({ itemId }) => itemId), ...processes.map(({ call }) => call)])];
}

/** For a turn with no live run. The connection is null when no Codex runs. */
export async function endWhatIsLeft(
  connection: Connection | null,
  home: Home,
  { threads, spared, scriptsOn }: LeftRunning,
  { conversation, agent }: TurnContext,
): Promise<void> {
  for (const thread of threads) await endCommands(connection, thread, (call) => !spared.includes(call));
  if (!connection || !agent || scriptsOn === null || conversation.scriptsLeftIn !== connection.process) return;
  try {
    // A script that a completed run left yielded ends only when its thread is loaded again.
    await reload(connection, scriptsOn, await setupOf(connection, home, conversation, agent));
  } catch {
    // A thread that cannot be loaded again has no scripts left either.
  }
}

/** An interrupt only moves a running command to the background. */
export async function endCommands(
  connection: Connection | null,
  threadId: string,
  ends: (call: string) => boolean,
): Promise<void> {
  const terminals = connection && (await orNull(backgroundTerminals(connection, threadId)));
  for (const { itemId, processId } of terminals ?? []) {
    if (connection && ends(itemId))
      await orNull(connection.tell('thread/backgroundTerminals/terminate', { threadId, processId }));
  }
  await sleep(STRAGGLER_MS);
  for (;;) {
    const left = (await commandProcesses(threadId)).filter(({ call }) => ends(call));
    if (left.length === 0) return;
    await Promise.all(left.flatMap(({ pid }) => markOf(pid) ?? []).map((mark) => endProcess(mark, { graceMs: 0 })));
  }
}
