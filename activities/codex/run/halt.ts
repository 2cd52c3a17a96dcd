/** Ending the commands that a turn started, and no others. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Journal, stored } from '../../journal/store/journal';
import { sentRuns } from '../../journal/runs/runs';
import { conversationOf, type StoredTurn } from '../../journal/store/turns';
import { endProcess, markOf, processesWithEnv } from '../../os/processes';
import type { Connection } from '../server/connection';
import { backgroundTerminals, orNull } from '../thread/native';
import { setupOf } from '../thread/setup';
import { reload } from '../thread/threads';
import type { HostSettings } from '../../journal/host-settings';
import type { Home } from '../../../contract/home';

/** A command that was just being started when the interrupt came appears within this time, in no list of Codex's. */
const STRAGGLER_MS = 150;

async function commandProcesses(thread: string): Promise<{ pid: number; call: string }[]> {
  return (await processesWithEnv('CODEX_THREAD_ID', thread)).flatMap(({ pid, env }) => {
    const call = env.get('CODEX_TOOL_CALL_ID');
    return call === undefined || pid === process.pid ? [] : [{ pid, call }];
  });
}

/** The tool calls that still have something running: those that Codex lists, and daemons that it has lost sight of. */
export async function runningCalls(connection: Connection, thread: string): Promise<string[]> {
  const [terminals, processes] = await Promise.all([backgroundTerminals(connection, thread), commandProcesses(thread)]);
  return [...new Set([...terminals.map(({ itemId }) => itemId), ...processes.map(({ call }) => call)])];
}

/** For a turn with no live run. */
export async function endWhatIsLeft(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  connection: Connection | null,
  turn: StoredTurn,
): Promise<void> {
  // Once the turn has given up its place, what runs on the thread may be the next turn's.
  if (!turn.placed) return;
  for (const thread of new Set(sentRuns(journal, turn.name).map((run) => run.dispatch.thread))) {
    await endCommands(connection, thread, stored<string[]>(turn.spared) ?? []);
  }
  // A thread that cannot be loaded again has no scripts left either.
  if (connection) await endScripts(journal, settings, home, connection, turn).catch(() => undefined);
}

/** A script that a completed run left yielded ends only when its thread is loaded again. */
async function endScripts(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  connection: Connection,
  turn: StoredTurn,
): Promise<void> {
  const run = sentRuns(journal, turn.name).findLast(
    ({ ending }) => ending?.outcome !== 'stopped' && ending?.background,
  );
  const conversation = conversationOf(journal, turn);
  const agent = settings().agents.get(turn.agent);
  if (!run || !agent || conversation.scriptsLeftIn !== connection.process) return;
  await reload(connection, run.dispatch.thread, await setupOf(connection, home, conversation, agent));
}

/** An interrupt only moves a running command to the background. The connection is null when no Codex runs. */
async function endCommands(connection: Connection | null, threadId: string, spared: string[]): Promise<void> {
  const terminals = connection && (await orNull(backgroundTerminals(connection, threadId)));
  for (const { itemId, processId } of terminals ?? []) {
    if (connection && !spared.includes(itemId))
      await orNull(connection.tell('thread/backgroundTerminals/terminate', { threadId, processId }));
  }
  await sleep(STRAGGLER_MS);
  for (;;) {
    const left = (await commandProcesses(threadId)).filter(({ call }) => !spared.includes(call));
    if (left.length === 0) return;
    await Promise.all(left.flatMap(({ pid }) => markOf(pid) ?? []).map((mark) => endProcess(mark, { graceMs: 0 })));
  }
}
