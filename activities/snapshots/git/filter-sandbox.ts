import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../../../contract/home';
import { inlineToml } from '../../codex/thread/sandbox-command';
import { codexHome } from '../../codex/server/login';
import { deniedEntries } from '../../codex/thread/home-entries';
import type { Checkout } from './checkout';

const PROFILE = 'turnkeep-filter';

/** A filter has no network, sees none of the home's secrets, and writes nothing but the store of Git LFS. */
export function filterSandbox(home: Home, codex: string, env: NodeJS.ProcessEnv, { root, shared }: Checkout): string[] {
  const largeFiles = join(shared, 'lfs');
  const usesLfs = lstatSync(largeFiles, { throwIfNoEntry: false })?.isDirectory() === true;
  const filesystem = {
    ...(usesLfs && { [largeFiles]: 'write' }),
    ...deniedEntries(home, false, [root, shared, codex, codexHome(env)]),
  };
  const profiles = { [PROFILE]: { extends: ':read-only', filesystem, network: { enabled: false } } };
  return [codex, 'sandbox', '-c', `permissions=${inlineToml(profiles)}`, '-P', PROFILE, '-C', root, '--'];
}
