import { readSharedWait } from '../../activities/journal/queue/shared-waits';
import type { Journal } from '../../activities/journal/store/journal';
import { dependentsDue } from '../../activities/journal/queue/dependencies';
import { dueInLine } from '../../activities/journal/queue/queue';
import { waitKeys } from '../../activities/journal/queue/wait-store';
import { waitersAt } from '../../activities/journal/queue/waiters';
import type { HostSettings } from '../../activities/journal/host-settings';
import type { HostEvents } from '../../activities/journal/host-events';
import { getTurn } from '../../activities/journal/store/turns';
import { pauseRule } from '../../contract/policy';

/** The turns that have something to do, each with a stamp of why. */
function due(journal: Journal, settings: HostSettings): Map<string, string> {
  const turns = new Map(dueInLine(journal, settings).map((turn) => [turn, 'place']));
  for (const { turn, ended } of dependentsDue(journal)) turns.set(turn, `after ${ended}`);
  return new Map([...turns, ...dueAtWaits(journal, settings)]);
}

function dueAtWaits(journal: Journal, settings: HostSettings): Map<string, string> {
  const turns = new Map<string, string>();
  for (const key of waitKeys(journal)) {
    const shared = readSharedWait(journal, settings, key);
    if (shared === null) for (const turn of waitersAt(journal, settings, key)) turns.set(turn, 'open');
    else if (shared.first !== null && shared.scout === null) turns.set(shared.first, `${key} ${shared.failedAt}`);
  }
  return turns;
}

/**
 * After each change to the journal, wakes the turns that it let through, once each. A wake is only a hint: every
 * waiter also checks again on a timer. Returns a function that checks without a change.
 */
export function wakeWhenDue(
  journal: Journal,
  settings: () => HostSettings,
  events: HostEvents,
  isClosed: () => boolean,
): () => void {
  let woken = new Map<string, string>();
  let planned = false;
  const check = (): void => {
    planned = false;
    if (isClosed()) return;
    const now = due(journal, settings());
    for (const [turn, why] of now) if (woken.get(turn) !== why) events.emit('touched', turn, 'wake');
    woken = now;
  };
  const plan = (): void => {
    if (!planned) setImmediate(check);
    planned = true;
  };
  // The step that puts a turn in a shared wait tells it who is first there, so that needs no wake.
  events.on('record', ({ turn, type }) => {
    if (type !== 'state' || isClosed() || !pauseRule(getTurn(journal, turn).reason)?.sharedWait) return;
    const why = dueAtWaits(journal, settings()).get(turn);
    if (why !== undefined) woken.set(turn, why);
  });
  events.on('committed', plan);
  return plan;
}
