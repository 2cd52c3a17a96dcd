/** What the thread and its rollout file show of a run that is over. */
import type { RunReport } from '../../runs/run-report';
import type { RunContext } from '../../runs/runner';
import { readRollout, type RolloutTail } from '../rollout/rollout';
import type { Connection } from '../server/connection';
import type { Item, NativeTurn } from '../server/protocol';
import type { CodexServer } from '../server/server';
import { speechOf } from './answers';
import { callsLeft, mayLackLines, traceOf } from './evidence';
import { logOfRun } from './log-items';
import { hasLostItsEnd } from './lost-end';
import { OpenQuestion } from './open-question';
import { readFailure } from './run-failure';
import { changedPaths } from './changed-paths';

const MAX_COMMAND_LENGTH = 500;
const NOT_TOOL_STEPS = ['userMessage', 'agentMessage', 'reasoning'];

interface Observed {
  /** Null when Codex knows of no such native turn. */
  native: NativeTurn | null;
  items: Item[];
  /** Its last item and its end came as notifications, so they do not depend on the rollout file. */
  heardItsEnd?: boolean;
  gotThrough?: boolean;
  wasStopped?: boolean;
  retryDelayMs?: number;
}

/** The connection is null when no Codex can be reached. */
export async function reportOf(
  server: CodexServer,
  connection: Connection | null,
  { run, turn, earlierQuestion }: RunContext,
  { native: shown, items, heardItsEnd = false, gotThrough = false, wasStopped = false, retryDelayMs = 0 }: Observed,
): Promise<RunReport> {
  const tail = await readRollout(run.dispatch.rollout, run.dispatch.offset);
  const isInDoubt = mayLackLines(run.dispatch, tail);
  const lostItsEnd =
    shown?.status === 'completed' &&
    !heardItsEnd &&
    isInDoubt &&
    (await hasLostItsEnd(run.dispatch, { id: shown.id, items }, tail));
  const native: NativeTurn | null = lostItsEnd ? { ...shown, status: 'interrupted' } : shown;
  const failure =
    native?.status === 'failed' && !wasStopped
      ? await readFailure(connection, run, { native, tail, retryDelayMs, gotThrough, login: server.login })
      : null;
  const steps = items.filter(({ type }) => !NOT_TOOL_STEPS.includes(type)).length;
  return {
    nativeId: native?.id ?? null,
    end: native?.status === 'completed' ? 'completed' : failure,
    evidence: {
      trace: traceOf(run.dispatch, items, tail),
      output: tail?.hasOutput ?? false,
      progress: (tail?.endedCalls ?? 0) > 0,
      endedCalls: tail?.endedCalls ?? 0,
      mayLackLines: isInDoubt,
      ...(await callsLeft(connection, run.dispatch, native, tail)),
    },
    speech: speechOf(items, new OpenQuestion(earlierQuestion, items)),
    toolSteps: tail === null || tail.unknownLines > 0 ? null : steps + tail.callIds.length,
    tokens: tail?.tokens ?? { input: 0, cachedInput: 0, output: 0 },
    files: changedPaths(items, turn.workspace),
    commands: commandsOf(items, tail),
    log: logOfRun(items, tail, turn.workspace, native?.status === 'completed'),
    clientIds: [...items.flatMap((item) => item.clientId ?? []), ...(tail?.clientIds ?? [])],
    usedTools: tail === null || tail.callIds.length > 0,
    leftScripts: !!tail?.yieldedScripts,
  };
}

/** A command that was cut short leaves no item, and is the one that a person most needs to know of. */
function commandsOf(items: Item[], tail: RolloutTail | null): RunReport['commands'] {
  const shown = items.filter(({ type }) => type === 'commandExecution');
  const cutShort = tail?.unendedCalls.filter(({ id }) => !shown.some((item) => item.id === id)) ?? [];
  return [
    ...shown.map(({ command = '', exitCode = null }) => ({ command, exitCode })),
    ...cutShort.map(({ text }) => ({ command: text, exitCode: null })),
  ].map(({ command, exitCode }) => ({ command: command.slice(0, MAX_COMMAND_LENGTH).toWellFormed(), exitCode }));
}
