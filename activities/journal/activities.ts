import { ApplicationFailure } from '@temporalio/common';
import type { ActivityResult } from '../../contract/facts';
import { Refusal } from '../../contract/refusal';
import type { Basis, JournalActivities } from '../../contract/steps';
import { waitStamp } from '../../contract/temporal';
import { faultPoint } from '../fault-points';
import { finish, refuseImages, rejoinQueue, releaseAndGoOn } from './queue/closing';
import { stop } from './runs/controls';
import { readSharedWaits, setScout } from './queue/shared-waits';
import { blockHandoff, handedOn, handOff } from './runs/handoffs';
import type { Journal } from './store/journal';
import { pause, take } from './queue/status';
import { admitStart, postMail } from './requests/start';
import { getTurn, type StoredTurn } from './store/turns';

export function journalActivities(journal: Journal, observe: (turn: string) => ActivityResult): JournalActivities {
  /** A step that was decided on an older record is dropped. That is also what makes running it twice harmless. */
  const onBasis = ({ turn: name, version }: Basis, change: (turn: StoredTurn) => void): Promise<ActivityResult> =>
    settle(() => {
      journal.write(() => {
        const turn = getTurn(journal, name);
        if (turn.version === version && turn.endedAt === null) change(turn);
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

  return {
    admit: (start) => settle(() => admitStart(journal, start).name).then(thenFault('admitted')),
    observe: (turn) => settle(() => turn),
    post: (turn, mail) =>
      settle(() => {
        postMail(journal, turn, mail);
        return turn;
      }),
    stand: (basis, standing, notice) => onBasis(basis, (turn) => pause(journal, turn, standing, notice)),
    take: (basis, waitsSeen) =>
      onBasis(basis, (turn) => {
        if (waitStamp(readSharedWaits(journal, turn.agent)) === waitsSeen && take(journal, turn))
          setScout(journal, turn);
      }),
    release: (basis) => onBasis(basis, (turn) => releaseAndGoOn(journal, turn)),
    withdraw: (turn, cause) =>
      settle(() => {
        stop(journal, turn, cause);
        return turn;
      }),
    refuseImages: (basis, model) => onBasis(basis, (turn) => refuseImages(journal, turn, model)),
    rejoinQueue: (basis) => onBasis(basis, (turn) => rejoinQueue(journal, turn)).then(thenFault('images-rejoined')),
    handOff: (basis, index, repaired, handedOnSeen) =>
      onBasis(basis, (turn) => {
        // Another turn of the same request may have used up the last handoff since this was decided.
        if (handedOn(journal, turn) === handedOnSeen) handOff(journal, turn, index, repaired);
      }).then(thenFault('handed-off')),
    blockHandoff: (basis, index, why) => onBasis(basis, (turn) => blockHandoff(journal, turn.name, index, why)),
    finish: (basis, closing) => onBasis(basis, (turn) => finish(journal, turn, closing)).then(thenFault('finished')),
  };
}
