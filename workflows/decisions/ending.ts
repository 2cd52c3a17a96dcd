import type { Facts } from '../../contract/facts';
import type { Closing, Finish } from '../../contract/steps';
import { statusOfEnding } from './wording/endings';

export function closingOf(step: Finish, { stop }: Pick<Facts, 'stop'>): Closing {
  const standing = statusOfEnding(step);
  const audienceIsGone = stop?.cause === 'deleted' || stop?.cause === 'forbidden';
  return {
    standing,
    // A fault of ours is no verdict on a brief.
    pendingHandoffs: step.reason === 'original_not_kept' ? 'keep' : 'block',
    tellsAudience: standing.detail !== null && !audienceIsGone,
  };
}
