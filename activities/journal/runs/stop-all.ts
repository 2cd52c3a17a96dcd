import { setTimeout as sleep } from 'node:timers/promises';
import { needsHalt, STOPPED } from '../../../contract/policy';
import type { HostSettings } from '../host-settings';
import { liveCommand } from '../jobs/commands';
import { finish } from '../queue/closing';
import { isSnapshotDue } from '../snapshots/snapshots';
import type { Journal } from '../store/journal';
import { getTurn, openTurns } from '../store/turns';
import { recordStop } from './controls';
import { liveRun, sentRuns } from './runs';

const BATCH = 50;
/** Halting a run, or a turn sent meanwhile, takes hundreds of rounds of the event loop. One between batches is too few. */
const REST_MS = 100;

/**
 * Stops every open turn at once, and resolves with their names. Thousands of workflows would take minutes to end theirs,
 * so those with nothing to halt are ended here, and their workflows are closed afterwards.
 */
export async function stopAll(journal: Journal, settings: () => HostSettings): Promise<string[]> {
  const turns = openTurns(journal);
  journal.write(() => {
    for (const turn of turns) recordStop(journal, turn, 'stop', turn.name);
    for (const { name, permit } of turns) if (permit || liveRun(journal, name)) journal.touch(name, 'stop');
  });
  // The newest first, so that no queue moves up only to be stopped.
  const left = turns.map(({ name }) => name);
  const ended: string[] = [];
  while (left.length > 0) {
    await sleep(left.length < turns.length ? REST_MS : 0);
    const snapshot = settings();
    journal.write(() => {
      for (const turn of left
        .splice(-BATCH)
        .reverse()
        .map((name) => getTurn(journal, name))) {
        if (turn.endedAt !== null || turn.stop !== 'stop') continue;
        const isAtWork = needsHalt(sentRuns(journal, turn.name), turn.halted === 1) || liveCommand(journal, turn.name);
        if (isAtWork || isSnapshotDue(journal, turn.name)) journal.touch(turn.name, 'later');
        else {
          finish(journal, snapshot, turn, STOPPED);
          ended.push(turn.name);
        }
      }
    });
  }
  for (const name of ended) journal.touch(name, 'later');
  return turns.map(({ name }) => name);
}
