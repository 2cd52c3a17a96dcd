import { agentNamed } from '../../journal/requests/admission';
import { markStarted } from '../../journal/runs/runs';
import { conversationOf, getTurn } from '../../journal/store/turns';
import type { Driver } from './driver';
import { activeTurnOf, orNull, readItems, readNativeTurn } from '../thread/native';
import { readRollout } from '../rollout/rollout';
import type { RunEvidence } from '../result/run-result';
import { setupOf } from '../thread/setup';
import { Obstructed, subscribe } from '../thread/threads';
import type { Watch } from './watch';

/** Enough to read a thread back when its agent or workspace is gone. It is loaded again before any run. */
const READ_ONLY = { params: { sandbox: 'read-only' }, hash: 'none' };

/**
 * Finds a run that was marked `sending`: still running, over, or nowhere. It asks the model nothing. Any `turn/start`
 * for it has been answered or went with a closed connection, so none can overtake these questions.
 */
export async function locate({ journal, settings, home }: Driver, watch: Watch, refusal?: string): Promise<void> {
  const { connection, run } = watch;
  const { thread, rollout, offset } = run.dispatch;
  const setup = async (): Promise<{ params: object; hash: string }> => {
    try {
      const turn = getTurn(journal, run.turn);
      return run.kind === 'repair'
        ? READ_ONLY
        : await setupOf(connection, home, conversationOf(journal, turn), agentNamed(journal, settings(), turn.agent));
    } catch {
      return READ_ONLY;
    }
  };
  const readBack = async (): Promise<RunEvidence> => {
    const id = run.nativeId ?? (await readRollout(rollout, offset))?.nativeTurns[0];
    const native = id === undefined ? null : await orNull(readNativeTurn(connection, thread, id));
    if (native && run.nativeId === null) markStarted(journal, run, native.id);
    return { native, items: native ? await readItems(connection, thread, native.id) : [], refusal };
  };

  try {
    // Reading before resuming can be stale after a crash.
    await subscribe(connection, thread, setup);
    const active = await activeTurnOf(connection, thread);
    if (active !== null && active === (run.nativeId ?? active)) {
      watch.track(active, false);
      return;
    }
    await watch.conclude(readBack);
  } catch (error) {
    if (!(error instanceof Obstructed) || watch.over) {
      watch.letGo();
      throw error;
    }
    // A thread that another process holds is not running in ours, and can still be read.
    if (error.reason === 'thread_busy') return watch.conclude(readBack);
    // A loaded thread runs on without its file.
    const active = await orNull(activeTurnOf(connection, thread)).catch(() => null);
    if (active !== null) await orNull(connection.tell('turn/interrupt', { threadId: thread, turnId: active }));
    await watch.conclude(() => Promise.resolve({ native: null, items: [], cause: 'thread_lost' }));
  }
}
