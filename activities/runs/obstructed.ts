import type { Obstacle } from '../../contract/facts';

/** Something keeps a run from being sent or found. It goes on record as the turn's obstacle. */
export class Obstructed extends Error {
  constructor(
    readonly reason: Obstacle['reason'],
    readonly detail: string,
  ) {
    super(detail);
  }
}

/** The runner is known to refuse the same request again, whatever happens meanwhile. */
export class Refused extends Obstructed {
  constructor(
    detail: string,
    /** The reason in one plain sentence. */
    readonly sentence: string,
  ) {
    super('refused', detail);
  }
}
