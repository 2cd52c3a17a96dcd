import type { Facts } from '../../contract/facts';
import type { Step } from '../../contract/steps';
import { DAY_MS } from './back-off';
import { finish, hold, type FactsAndProbes } from './situation';
import { unlessStillWanted } from './source';

const IMAGE_HOLD_MS = 7 * DAY_MS;

type Images = NonNullable<Facts['images']>;

/** Codex would silently swap the images for a placeholder, so the model is checked before the request goes. */
export function unlessImagesFit(facts: FactsAndProbes): Step | null {
  if (facts.images === null) return null;
  if (facts.seen.images === undefined) return { do: 'look', at: 'images' };
  const { supported, model, storedAsFrozen } = facts.seen.images;
  if (!storedAsFrozen) return finish('failed', 'images_changed');
  if (supported) return null;
  if (facts.audience === 'group' || facts.images.rejoined) return finish('failed', 'images_unsupported', model);
  return { do: 'refuse_images', model };
}

/** A refused request gets one more chance, whole, and only if nothing of it can have reached Codex. */
export function afterImageRefusal(facts: FactsAndProbes, { reservations }: Images, refusedAt: number): Step {
  if (facts.now - refusedAt >= IMAGE_HOLD_MS) return finish('failed', 'images_expired');
  if (reservations > 0) return finish('failed', 'images_dispatched');
  if (facts.seen.images === undefined) return { do: 'look', at: 'images' };
  const { supported, model, storedAsFrozen } = facts.seen.images;
  if (!supported) return hold('images_unsupported', model);
  if (!storedAsFrozen) return finish('failed', 'images_changed');
  return unlessStillWanted(facts) ?? { do: 'rejoin_queue' };
}
