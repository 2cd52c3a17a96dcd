/** A worktree lacks the ignored folders that a project's tests need, unless a set-up makes them. */
import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import type { Checkout } from '../snapshots/git/checkout';
import { ignoredIn, INCLUDE_LIST } from './included';
import { isPlainWay } from './inside';
import { isFolder } from './paths';

const PYTHON = (venv: string): Record<string, string> => ({
  'uv.lock': 'uv sync',
  'requirements.txt': `python3 -m venv ${venv} && ${venv}/bin/pip install -r requirements.txt`,
  'pyproject.toml': `python3 -m venv ${venv} && ${venv}/bin/pip install -e .`,
});

/** For each such folder, the files that tell what makes it. */
const INSTALLERS: Record<string, Record<string, string>> = {
  node_modules: {
    'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
    'yarn.lock': 'yarn install --frozen-lockfile',
    'bun.lock': 'bun install --frozen-lockfile',
    'package-lock.json': 'npm ci',
    'package.json': 'npm install',
  },
  '.venv': PYTHON('.venv'),
  venv: PYTHON('venv'),
  vendor: { 'composer.json': 'composer install', Gemfile: 'bundle install', 'go.mod': 'go mod vendor' },
  deps: { 'mix.exs': 'mix deps.get' },
  Pods: { Podfile: 'pod install' },
};

/** `folder` is where the job starts. Null if nothing of the kind is there. */
export async function dependenciesHint(
  git: GitSnapshots,
  repository: Checkout,
  folder: string,
): Promise<string | null> {
  const { root } = repository;
  const list = join(root, INCLUDE_LIST);
  const included = existsSync(list) ? readFileSync(list, 'utf8') : '';
  const found = [...new Set([root, folder])].flatMap((at) =>
    Object.entries(INSTALLERS).flatMap(([name, installers]) => {
      const path = relative(root, join(at, name));
      const setup = Object.entries(installers).find(([file]) => existsSync(join(at, file)))?.[1] ?? 'YOUR COMMAND';
      return isFolder(join(at, name)) && isPlainWay(root, path) && !included.includes(name) ? { at, path, setup } : [];
    }),
  );
  const ignored = await ignoredIn(
    git,
    repository,
    found.map(({ path }) => path),
  );
  const first = found.find(({ path }) => ignored.includes(path));
  if (!first) return null;
  return (
    `The worktree has no ${first.path}, which git ignores, so its tests may not run. Add this to turnkeep.yaml:\n` +
    `repos: { ${JSON.stringify(first.at)}: { setup: ${JSON.stringify(first.setup)} } }`
  );
}
