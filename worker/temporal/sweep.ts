/** Keeps Temporal and the journal in step where no signal does. */
import { setTimeout as sleep } from 'node:timers/promises';
import { arrayFromPayloads, ValueError } from '@temporalio/common';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { Journal } from '../../activities/journal/store/journal';
import { admitStart } from '../../activities/journal/requests/start';
import { findTurn, openTurns, openWorkflows } from '../../activities/journal/store/turns';
import { Refusal } from '../../contract/refusal';
import { taskQueueOf, WORKFLOW_TYPE } from '../../contract/temporal';
import type { Logger } from '../home/log';
import type { Workflows } from './workflows';
import type { HostSettings } from '../../activities/journal/host-settings';

const LONGEST_INTERVAL_MS = 5000;
/** Equal counts can hide a difference, so now and then the names are compared regardless. */
const FULL_EVERY = 60;

function running(journal: Journal): string {
  return `TaskQueue = '${taskQueueOf(journal.host)}' AND WorkflowType = '${WORKFLOW_TYPE}' AND ExecutionStatus = 'Running'`;
}

async function listRunning({ client }: Workflows, journal: Journal): Promise<WorkflowExecutionInfo[]> {
  const found = [];
  for await (const workflow of client.workflow.list({ query: running(journal) })) found.push(workflow);
  return found;
}

/** Temporal hands out tasks in no order, so what was started while the host was away is admitted first, oldest first. */
export async function admitBacklog(
  workflows: Workflows,
  journal: Journal,
  settings: () => HostSettings,
): Promise<void> {
  const { client } = workflows;
  const known = new Set(openTurns(journal).map((turn) => turn.workflowId));
  const backlog = (await listRunning(workflows, journal)).filter(({ workflowId }) => !known.has(workflowId));
  for (const { workflowId, runId } of backlog.sort((a, b) => a.startTime.getTime() - b.startTime.getTime())) {
    const name = workflowId.slice(taskQueueOf(journal.host).length + 1);
    if (findTurn(journal, name)?.endedAt) {
      // The last host ended the turn, and went down before it had told the workflow.
      void workflows.closeLater(name);
      continue;
    }
    const { namespace, loadedDataConverter } = client.options;
    const request = { namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
    const { history } = await client.workflowService.getWorkflowExecutionHistory(request);
    const payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads;
    try {
      const [input, known] = arrayFromPayloads(loadedDataConverter.payloadConverter, payloads);
      if (!known) admitStart(journal, settings(), { workflowId, input });
    } catch (error) {
      // Its workflow will come to the same end, and fail with the cause.
      if (!(error instanceof Refusal || error instanceof SyntaxError || error instanceof ValueError)) throw error;
    }
  }
}

/** What a dead host was waiting on will never report. Live runs come first. */
export async function wakeAfterRestart(workflows: Workflows, journal: Journal): Promise<void> {
  const turns = openTurns(journal).filter((turn) => turn.state !== 'queued' || turn.stop !== null);
  await Promise.all(turns.filter((turn) => turn.permit).map((turn) => workflows.takeOver(turn.name)));
  for (const turn of turns) if (!turn.permit) await workflows.takeOver(turn.name);
}

/** Finds the open turns whose workflow was terminated or never started, and sends what Temporal could not take. */
export async function sweepUntil(
  signal: AbortSignal,
  workflows: Workflows,
  journal: Journal,
  settings: () => HostSettings,
  log: Logger,
): Promise<void> {
  for (let round = 0; !signal.aborted; round++) {
    try {
      for (const turn of [...workflows.owed]) {
        workflows.owed.delete(turn);
        await workflows.signal(turn);
        if (workflows.owed.has(turn)) break;
      }
      const open = openWorkflows(journal);
      if (
        open.length > 0 &&
        (round % FULL_EVERY === 0 || (await workflows.client.workflow.count(running(journal))).count !== open.length)
      ) {
        const alive = new Set((await listRunning(workflows, journal)).map(({ workflowId }) => workflowId));
        for (const turn of open) if (!alive.has(turn.workflowId)) await workflows.revive(turn.name);
      }
    } catch (err) {
      log.debug({ err }, 'The sweep could not reach Temporal.');
    }
    const intervalMs = Math.min(Math.max(settings().timings.recheckMs, 1000), LONGEST_INTERVAL_MS);
    await sleep(intervalMs, undefined, { signal }).catch(() => undefined);
  }
}
