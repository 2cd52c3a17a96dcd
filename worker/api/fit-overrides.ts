import type { CheckedRequest } from '../../activities/journal/requests/request';
import { resolveAddedFolders } from '../../activities/workspaces/added-folders';
import type { Home } from '../../contract/home';
import type { CheckedOverrides } from '../../contract/jobs/overrides';
import { Refusal } from '../../contract/refusal';
import type { Agent } from '../../contract/settings';

/** Refuses what could not hold for that agent on this host, and gives the added folders their real paths. */
export function fitOverrides(home: Home, name: string, { sandbox }: Agent, request: CheckedRequest): CheckedOverrides {
  const { overrides, readOnly } = request;
  if (overrides.hosts && sandbox === 'danger-full-access' && !readOnly) {
    throw new Refusal('invalid', `The agent ${name} has no sandbox, so nothing would limit its network. Use another.`);
  }
  if (!overrides.addDirs) return overrides;
  if (readOnly || sandbox === 'read-only') {
    const who = readOnly ? 'A read-only turn' : `The agent ${name} is read-only, and`;
    throw new Refusal('invalid', `${who} writes no folder, so none can be added. It reads them without that.`);
  }
  return { ...overrides, addDirs: resolveAddedFolders(home, overrides.addDirs) };
}
