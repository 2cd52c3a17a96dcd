import { isWithin } from '../../os/files';
import type { HostSettings } from '../host-settings';

/** Whether a turn in one workspace could write the other's files. */
export function overlap({ ownFolders }: HostSettings, one: string, other: string): boolean {
  const [outer, inner] = one.length <= other.length ? [one, other] : [other, one];
  if (!isWithin(outer, inner)) return false;
  return !ownFolders.some((own) => isWithin(own, inner) && !isWithin(own, outer));
}
