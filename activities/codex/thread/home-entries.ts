/** The entries of a permission profile that keep the sandbox out of Turnkeep's home. */
import { appendFileSync, existsSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import type { Home } from '../../../contract/home';
import { isWithin } from '../../os/files';

/** Codex reads these paths as globs. */
function literal(path: string): string {
  return path.replace(/[\\[\]*?{}]/g, '\\$&');
}

function realPaths(paths: string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realpathSync(path));
}

/** Codex cannot work in a folder whose parent is denied, so a home that holds what it needs is denied part by part. */
function deniedPaths(home: Home, needed: string[]): string[] {
  const dir = realpathSync(home.dir);
  if (!needed.some((path) => isWithin(dir, path))) return [dir];
  // The sandbox can only hide a file that is there, and a secret may be added while a run is under way.
  if (!existsSync(home.secrets)) appendFileSync(home.secrets, '', { mode: 0o600 });
  mkdirSync(home.envValues, { recursive: true, mode: 0o700 });
  const folders = [home.blobs, home.envValues, home.logs, home.run];
  const databases = [home.journal, home.temporalDb].flatMap((file) => [file, `${file}-wal`]);
  const parts = [home.token, home.secrets, home.temporalConfig, ...databases, ...folders];
  return realPaths(parts).filter((part) => !needed.some((path) => isWithin(part, path)));
}

/**
 * Each `deny` entry slows Codex down and keeps an approved command in the sandbox, so under the mount there is one only
 * for a secret that is a link to a file elsewhere. `needed` is what the run and Codex itself must still reach.
 */
export function deniedEntries(home: Home, isMounted: boolean, needed: string[]): Record<string, 'deny'> {
  const dir = realpathSync(home.dir);
  const elsewhere = realPaths([home.token, home.secrets, home.temporalConfig]).filter((file) => !isWithin(dir, file));
  const paths = isMounted ? elsewhere : [...deniedPaths(home, realPaths([...needed, homedir()])), ...elsewhere];
  return Object.fromEntries(paths.map((path) => [literal(path), 'deny']));
}

/** The home's config sets the sandbox's permissions, so it stays read-only even where the workspace contains it. */
export function writableEntries(home: Home, workspace: string): Record<string, 'read' | 'write'> {
  const dir = realpathSync(home.dir);
  return { [dir]: 'read', ...(workspace.startsWith(`${dir}/`) && { [workspace]: 'write' }) };
}
