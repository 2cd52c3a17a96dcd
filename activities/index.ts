/** Every activity of the `turn` workflow. Each returns the turn as it stands afterwards. */
import { Context } from '@temporalio/activity';
import type { ActivityResult, Probes } from '../contract/facts';
import type { JournalActivities, OutsideActivities } from '../contract/steps';
import type { Driver } from './runs/driver';
import { probeImages, probeLogin, probeObstacle, readOriginalBack } from './runs/probes';
import { isThreadInDoubt, probeGaps } from './runs/gaps';
import { asObstacle } from './runs/obstructed';
import { QuotaReadings } from './runs/quota';
import { faultPoint } from './fault-points';
import { journalActivities } from './journal/activities';
import { factsOf } from './journal/reading/facts';
import { keepOriginal } from './journal/runs/original';
import { noteObstacle, sentRuns } from './journal/runs/runs';
import { getTurn, originOf, type StoredTurn } from './journal/store/turns';
import { carriedView, type UiUrlOf } from './journal/reading/view';
import { asStepFailure } from './step-failure';
import { takeSnapshot } from './snapshots/steps';
import { checkSource, deliver } from './sources/activities';
import { localVerdict, mayStillAsk } from './sources/local';
import type { Sources } from './sources/source';
import type { Worktrees } from './workspaces/worktrees';

const HEARTBEAT_MS = 1000;

interface Dependencies {
  driver: Driver;
  sources: Sources;
  worktrees: Pick<Worktrees, 'factsOf' | 'makeFor'>;
  uiUrlOf: UiUrlOf;
  searchable: boolean;
  searchableByCheck?: boolean;
}

export function createActivities({
  driver,
  sources,
  worktrees,
  uiUrlOf,
  searchable,
  searchableByCheck,
}: Dependencies): JournalActivities & OutsideActivities {
  const { journal, settings, runner } = driver;

  const observe = (name: string): ActivityResult => {
    const turn = getTurn(journal, name);
    const snapshot = settings();
    const handle = driver.watchOf(name)?.handle;
    const source =
      originOf(turn).type === 'local'
        ? localVerdict(journal, snapshot, turn)
        : mayStillAsk(journal, snapshot, turn)
          ? null
          : 'forbidden';
    const run = { watched: handle !== undefined, silent: handle?.isSilent ?? false, asleep: handle?.isAsleep ?? false };
    const live = { codex: runner.process, ...run, source, threadInDoubt: isThreadInDoubt(driver, turn) };
    return {
      facts: { ...factsOf(journal, snapshot, turn, live), worktree: worktrees.factsOf(turn) },
      view: carriedView(journal, snapshot, turn, uiUrlOf),
      searchable,
      searchableByCheck,
    };
  };

  /** The work belongs to the host and goes on if the activity is cancelled. Only the waiting for it ends. */
  const outside = async (
    name: string,
    work: Promise<unknown>,
    seen: Partial<Probes> = {},
  ): Promise<ActivityResult & { seen: Partial<Probes> }> => {
    const context = Context.current();
    const beating = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await Promise.race([work, context.cancelled])
        .then(() => ({ ...observe(name), seen }))
        .catch((error: unknown) => {
          const obstacle = noteObstacle(journal, name, asObstacle(error));
          return { ...observe(name), seen: { obstacle } };
        });
    } catch (error) {
      throw asStepFailure(error);
    } finally {
      clearInterval(beating);
    }
  };

  const probes: { [At in keyof Probes]: (turn: StoredTurn) => Promise<Probes[At]> } = {
    source: (turn) => checkSource(journal, settings, sources, turn.name),
    login: () => probeLogin(driver),
    obstacle: (turn) => probeObstacle(driver, turn),
    gaps: (turn) => probeGaps(driver, turn),
    images: (turn) => probeImages(driver, turn),
    inventory: (turn) => runner.readInventory(sentRuns(journal, turn.name)),
    original: async (turn) => (await readOriginalBack(driver, turn)).seen,
  };

  const quota = new QuotaReadings(journal, settings, runner);

  const keep = async (name: string): Promise<void> => {
    const { seen, original } = await readOriginalBack(driver, getTurn(journal, name));
    if (Object.values(seen).every(Boolean)) keepOriginal(journal, name, original);
    faultPoint('original-kept');
  };

  return {
    ...journalActivities(journal, settings, observe),
    look: (turn, at) => {
      const seen = {};
      return outside(
        turn,
        probes[at](getTurn(journal, turn)).then((value) => Object.assign(seen, { [at]: value })),
        seen,
      );
    },
    readQuota: (turn, readings) => outside(turn, quota.readFor(getTurn(journal, turn), readings)),
    makeWorktree: (turn, withConflicts) => outside(turn, worktrees.makeFor(turn, withConflicts)),
    run: (turn, plan) => outside(turn, driver.run(turn, plan)),
    follow: (turn) => outside(turn, driver.follow(turn)),
    interrupt: (turn) => outside(turn, driver.interrupt(turn)),
    runCommand: (turn, kind, n) => outside(turn, driver.commands.run(turn, kind, n)),
    followCommand: (turn) => outside(turn, driver.commands.follow(turn)),
    cutOff: (turn, limit) => outside(turn, driver.cutOff(turn, limit)),
    halt: (turn) => outside(turn, driver.halt(turn)),
    snapshot: (turn) => outside(turn, takeSnapshot(driver, turn)),
    keepOriginal: (turn) => outside(turn, keep(turn)),
    deliver: (turn, key) => {
      const seen: Partial<Probes> = {};
      return outside(
        turn,
        deliver(journal, sources, turn, key).then((done) => done || (seen.source = 'unreachable')),
        seen,
      );
    },
  };
}
