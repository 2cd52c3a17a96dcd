/** What a set-up may do beyond its agent: reach the network, and keep packages for the repository's next worktree. */
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ANY_HOST } from '../../contract/jobs/network';
import type { Agent } from '../../contract/settings';
import { type DueSetup, mayHaveAgentsWork } from '../journal/jobs/setup';
import { sha256 } from '../os/sha256';
import type { Journal } from '../journal/store/journal';

/** Only caches that an installed project does not need again, since its runs and checks do not get these. */
const CACHES = {
  npm_config_cache: 'npm',
  npm_config_devdir: 'node-gyp',
  npm_config_store_dir: 'pnpm',
  YARN_CACHE_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  COMPOSER_CACHE_DIR: 'composer',
  XDG_CACHE_HOME: 'other',
};

/** Files that an agent may have written get public hosts alone, and so never reach this machine's ports. */
export function agentForSetup(journal: Journal, agent: Agent, { worktree }: DueSetup): Agent {
  // No conversation has such a name.
  const cache = join(dirname(worktree.root), '.cache', sha256(worktree.repository).slice(0, 12));
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  const caches = Object.entries(CACHES).map(([name, folder]): [string, string] => [name, join(cache, folder)]);
  const network = agent.network || !mayHaveAgentsWork(journal, worktree);
  return {
    ...agent,
    network,
    hosts: network ? null : [ANY_HOST],
    addDirs: [...(agent.addDirs ?? []), cache],
    env: { ...Object.fromEntries(caches), ...agent.env },
  };
}
