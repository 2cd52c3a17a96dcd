/** Finds the turns that a lasting fault keeps from going on, and that do not say so. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import type { TurnView } from '../../contract/turn';
import type { World } from './world';

export interface Cause {
  /** The reason of the wait that names it. `held: host_error` names any. */
  reason: string | null;
  /** How long a turn may stand still before it must. */
  withinMs: number;
}

const ANSWER_MS = 5000;

/**
 * Looks at the open turns for as long as `goOn` says, and adds the stuck ones to the world's. `goOn` is told whether a
 * turn is standing still in silence that has not been counted yet.
 */
export async function watchForSilence(
  world: World,
  fault: string,
  cause: Cause,
  goOn: (isSilent: boolean) => boolean,
  boundMs: number,
) {
  const still = new Map<string, { progress: string; since: number }>();
  let open = world.lastOpen;
  for (const end = Date.now() + boundMs; Date.now() < end; await sleep(200)) {
    const shown = await Promise.race([world.look().catch(() => null), sleep(ANSWER_MS, null, { ref: false })]);
    open = shown ?? open;
    let isSilent = shown === null;
    for (const view of open) {
      const progress = progressOf(view);
      // A host that shows nothing names nothing.
      const isNamed = shown !== null && namesItsCause(view, cause, open);
      if (isNamed || still.get(view.turn)?.progress !== progress) still.set(view.turn, { progress, since: Date.now() });
      if (isNamed || world.stuck.has(view.turn)) continue;
      const stillMs = Date.now() - still.get(view.turn)!.since;
      const how = shown === null ? 'could not be shown' : 'stood still';
      if (stillMs <= cause.withinMs) isSilent = true;
      else {
        const pending = await pendingIn(world, view.turn).catch(String);
        world.stuck.set(view.turn, `${how} for ${stillMs} ms under ${fault}, in ${pending}: ${JSON.stringify(view)}`);
      }
    }
    if (!goOn(isSilent)) return;
  }
}

/** What the turn's workflow is waiting for, as a lead for whoever looks for the cause. */
async function pendingIn({ host }: World, turn: string) {
  const status = await host.turnkeep.status();
  const connection = await Connection.connect({ address: status.temporal.address!, connectTimeout: 2000 });
  try {
    const execution = { workflowId: `turnkeep/${status.host.name}/${turn}` };
    const { pendingActivities, pendingWorkflowTask } = await connection.withDeadline(Date.now() + 2000, () =>
      connection.workflowService.describeWorkflowExecution({ namespace: status.temporal.namespace, execution }),
    );
    return JSON.stringify({ at: Date.now(), pendingActivities, pendingWorkflowTask });
  } finally {
    await connection.close();
  }
}

/** A change of state is no progress: a turn could go back and forth between two for ever. */
function progressOf({ runs, handoffs, deliveries }: TurnView) {
  return JSON.stringify([runs.map(({ outcome }) => outcome), [...handoffs, ...deliveries].map(({ state }) => state)]);
}

/** A held turn waits for a person and says why. One that is queued points to a turn that is judged itself. */
function namesItsCause({ state, reason, blockedBy }: TurnView, cause: Cause, open: TurnView[]) {
  if (state === 'queued') return open.some(({ turn }) => turn === blockedBy);
  return state === 'held' || (state === 'waiting' && reason === cause.reason);
}
