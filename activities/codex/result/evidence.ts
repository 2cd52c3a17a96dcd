/** What the thread and its rollout file prove about a run that is over. */
import type { Ending } from '../../../contract/facts';
import type { Dispatch } from '../../journal/runs/runs';
import { bootId } from '../../os/processes';
import type { Connection } from '../server/connection';
import { isNearlyFull } from '../server/disks';
import { backgroundTerminals, orNull } from '../thread/native';
import type { Item, NativeTurn } from '../server/protocol';
import type { RolloutTail } from '../rollout/rollout';

/** Codex does not sync its rollout file, and runs on when the disk is full. What such a file lacks proves nothing. */
function isWhole(tail: RolloutTail | null, { boot, rollout, takesWrites, servedAt }: Dispatch): tail is RolloutTail {
  if (tail === null || boot !== bootId() || isNearlyFull(rollout)) return false;
  const isEmpty = tail.nativeTurns.length === 0;
  return !isEmpty || (takesWrites === true && servedAt === undefined);
}

export function mayLackLines(dispatch: Dispatch, tail: RolloutTail | null): boolean {
  return !isWhole(tail, dispatch) || tail.unknownLines > 0;
}

export function traceOf(dispatch: Dispatch, items: Item[], tail: RolloutTail | null): Ending['trace'] {
  if (items.length > 0 || tail?.hasInput || tail?.hasOutput) return true;
  // A run that adds no message leaves only its start.
  if (!dispatch.hasInput && tail?.nativeTurns.length) return true;
  return isWhole(tail, dispatch) && tail.unknownLines === 0 ? false : null;
}

export async function callsLeft(
  connection: Connection | null,
  dispatch: Dispatch,
  native: NativeTurn | null,
  tail: RolloutTail | null,
): Promise<Pick<Ending, 'openCalls' | 'background'>> {
  const sameCodex = connection?.process === dispatch.codex;
  const sessions = tail?.openSessions ?? [];
  const scripts = tail?.yieldedScripts ?? 0;
  const terminals =
    sameCodex && sessions.length > 0 ? await orNull(backgroundTerminals(connection, dispatch.thread)) : [];
  const stillListed = sessions.filter((id) => terminals?.some((terminal) => terminal.processId === id)).length;

  // Once Codex has ended a run itself, all that is left of it is what went into the background.
  if (native?.status === 'completed' || (native?.status === 'failed' && !isNearlyFull(dispatch.rollout))) {
    return { openCalls: 0, background: (sameCodex ? stillListed : sessions.length) + scripts };
  }
  if (!isWhole(tail, dispatch)) return { openCalls: null, background: stillListed };
  const untracked = sessions.length - stillListed + scripts;
  const unread = tail.unknownLines + tail.subAgentLines;
  return { openCalls: tail.pendingCalls + tail.abortedCalls + unread + untracked, background: stillListed };
}
