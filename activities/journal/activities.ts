import { ApplicationFailure } from '@temporalio/common';
import type { ActivityResult } from '../../contract/facts';
import { Refusal } from '../../contract/refusal';
import type { Basis, JournalActivities } from '../../contract/steps';
import { PLAIN_NAMES, waitStamp } from '../../contract/temporal';
import { faultPoint } from '../fault-points';
import { publish } from './jobs/drafts';
import { finish, refuseImages, rejoinQueue, releaseAndGoOn } from './queue/closing';
import { stop } from './runs/controls';
import { readSharedWaits, setScout } from './queue/shared-waits';
import { blockHandoff, handedOn, handOff } from './runs/handoffs';
import type { Journal } from './store/journal';
import { joinLine, pause, take } from './queue/status';
import { admitStart, postMail } from './requests/start';
import { getTurn, type StoredTurn } from './store/turns';
import type { HostSettings } from './host-settings';

export function journalActivities(
  journal: Journal,
  currentSettings: () => HostSettings,
  observe: (turn: string) => ActivityResult,
): JournalActivities {
  /** A step that was decided on an older record is dropped. That is also what makes running it twice harmless. */
  const onBasis = (
    { turn: name, version }: Basis,
    change: (turn: StoredTurn, settings: HostSettings) => void,
  ): Promise<ActivityResult> =>
    settle(() => {
      const settings = currentSettings();
      journal.write(() => {
        const turn = getTurn(journal, name);
        if (turn.version === version && turn.endedAt === null) change(turn, settings);
      });
      return name;
    });

  /** A refusal is final, where any other error, such as a full disk, is worth another try. */
  const settle = (act: () => string): Promise<ActivityResult> =>
    new Promise((resolve) => {
      try {
        resolve(observe(act()));
      } catch (error) {
        throw error instanceof Refusal ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
      }
    });

  const thenFault = (point: Parameters<typeof faultPoint>[0]) => (observed: ActivityResult) => {
    faultPoint(point);
    return observed;
  };

  const activities: JournalActivities = {
    admit: (start) => settle(() => admitStart(journal, currentSettings(), start).name).then(thenFault('admitted')),
    observe: (turn) => settle(() => turn),
    post: (turn, mail) =>
      settle(() => {
        postMail(journal, currentSettings(), turn, mail);
        return turn;
      }),
    stand: (basis, standing, notice) =>
      onBasis(basis, (turn, settings) => pause(journal, settings, turn, standing, notice)),
    joinLine: (basis) => onBasis(basis, (turn, settings) => joinLine(journal, settings, turn)),
    take: (basis, waitsSeen) =>
      onBasis(basis, (turn, settings) => {
        if (waitsSeen === null) take(journal, settings, turn);
        else if (waitStamp(readSharedWaits(journal, settings, turn)) === waitsSeen && take(journal, settings, turn))
          setScout(journal, settings, turn);
      }),
    publish: (basis) => onBasis(basis, (turn) => publish(journal, turn)).then(thenFault('published')),
    release: (basis) => onBasis(basis, (turn, settings) => releaseAndGoOn(journal, settings, turn)),
    withdraw: (turn, cause) =>
      settle(() => {
        stop(journal, turn, cause);
        return turn;
      }),
    refuseImages: (basis, model) => onBasis(basis, (turn, settings) => refuseImages(journal, settings, turn, model)),
    rejoinQueue: (basis) =>
      onBasis(basis, (turn, settings) => rejoinQueue(journal, settings, turn)).then(thenFault('images-rejoined')),
    handOff: (basis, index, repaired, handedOnSeen) =>
      onBasis(basis, (turn, settings) => {
        // Another turn of the same request may have used up the last handoff since this was decided.
        if (handedOn(journal, turn) === handedOnSeen) handOff(journal, settings, turn, index, repaired);
      }).then(thenFault('handed-off')),
    blockHandoff: (basis, index, why) => onBasis(basis, (turn) => blockHandoff(journal, turn.name, index, why)),
    finish: (basis, closing) =>
      onBasis(basis, (turn, settings) => finish(journal, settings, turn, closing)).then(thenFault('finished')),
  };
  const byPlainName = Object.entries(activities).map(([name, act]): [string, unknown] => [
    PLAIN_NAMES[name] ?? name,
    act,
  ]);
  return { ...activities, ...Object.fromEntries(byPlainName) };
}
