import { ApplicationFailure } from '@temporalio/common';
import type { Observed } from '../../contract/facts';
import { Refusal } from '../../contract/refusal';
import type { Basis, JournalActivities } from '../../contract/steps';
import { gateStamp } from '../../contract/temporal';
import { faultPoint } from '../fault-points';
import { finish, refuseImages, rejoinQueue, releaseAndGoOn } from './closing';
import { stop } from './controls';
import { readGates, setScout } from './gates';
import { blockHandoff, handedOn, handOff } from './handoffs';
import type { Journal } from './journal';
import { pause, take } from './standing';
import { admitStart, postMail } from './start';
import { getTurn, type StoredTurn } from './turns';

export function journalActivities(journal: Journal, observe: (turn: string) => Observed): JournalActivities {
  /** A step that was decided on an older record is dropped. That is also what makes running it twice harmless. */
  const onBasis = ({ turn: name, version }: Basis, change: (turn: StoredTurn) => void): Promise<Observed> =>
    settle(() => {
      journal.write(() => {
        const turn = getTurn(journal, name);
        if (turn.version === version && turn.endedAt === null) change(turn);
      });
      return name;
    });

  /** A refusal is final, where any other error, such as a full disk, is worth another try. */
  const settle = (act: () => string): Promise<Observed> =>
    new Promise((resolve) => {
      try {
        resolve(observe(act()));
      } catch (error) {
        throw error instanceof Refusal ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
      }
    });

  const thenFault = (point: Parameters<typeof faultPoint>[0]) => (observed: Observed) => {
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
    take: (basis, gatesSeen) =>
      onBasis(basis, (turn) => {
        if (gateStamp(readGates(journal, turn.agent)) === gatesSeen && take(journal, turn)) setScout(journal, turn);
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
