import { KINDS } from '../../../contract/policy';
import type { Home } from '../../../contract/home';
import { Obstructed } from '../../runs/obstructed';
import type { RunContext, Whereabouts } from '../../runs/runner';
import type { Connection } from '../server/connection';
import { activeTurnOf, orNull } from '../thread/native';
import { setupOf } from '../thread/setup';
import { type Loadable, subscribe } from '../thread/threads';

/** Enough to read a thread back when its agent or workspace is gone. It is loaded again before any run. */
const READ_ONLY: Loadable = { params: { sandbox: 'read-only' }, hash: 'none' };

/**
 * Finds a run that was marked `sending`. It asks the model nothing. Any `turn/start` for the run has been answered or
 * went with a closed connection, so none can overtake these requests.
 */
export async function locate(
  connection: Connection,
  home: Home,
  { run, conversation, agent }: RunContext,
): Promise<Whereabouts> {
  const { thread } = run.dispatch;
  const setup = (): Loadable | Promise<Loadable> =>
    agent && KINDS[run.kind].thread === 'conversation'
      ? setupOf(connection, home, conversation, agent).catch(() => READ_ONLY)
      : READ_ONLY;
  try {
    // Reading before resuming can be stale after a crash.
    await subscribe(connection, thread, setup);
    const active = await activeTurnOf(connection, thread);
    return active !== null && active === (run.nativeId ?? active)
      ? { is: 'running', nativeId: active }
      : { is: 'over' };
  } catch (error) {
    if (!(error instanceof Obstructed) || !connection.isWatched(thread)) throw error;
    // A thread that another process holds is not running in ours, and can still be read.
    if (error.reason === 'thread_busy') return { is: 'over' };
    // A loaded thread runs on without its file.
    const active = await orNull(activeTurnOf(connection, thread)).catch(() => null);
    if (active !== null) await orNull(connection.tell('turn/interrupt', { threadId: thread, turnId: active }));
    return { is: 'thread_lost' };
  }
}
