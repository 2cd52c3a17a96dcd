import type { Obstacle } from '../../contract/facts';
import { lacksDescriptors } from '../os/files';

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

/** Throws the error again unless it is an obstacle. To be out of file descriptors is one, since that passes. */
export function asObstacle(error: unknown): Obstructed {
  if (error instanceof Obstructed) return error;
  if (!lacksDescriptors(error)) throw error;
  return new Obstructed(
    'codex_down',
    'The host has run out of file descriptors. If that lasts, raise `ulimit -n` for it.',
  );
}
