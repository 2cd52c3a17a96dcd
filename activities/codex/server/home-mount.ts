/** Hiding Turnkeep's home from Codex, and so from all that Codex starts, by a mount that only they see. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import type { Home } from '../../../contract/home';
import { messageOf } from '../../../contract/refusal';
import type { Settings } from '../../../contract/settings';
import { isWithin } from '../../os/files';
import { codexHome } from './login';
import { bundledBwrap, codexProgram } from './program';

const WHOLE_MACHINE = ['--dev-bind', '/', '/'];

/** For what the host and Codex both need: the socket, and the set-up of a repair. */
export function sharedFolder(home: Home): string {
  return join(home.run, 'codex');
}

/** Why the settings rule the mount out, or null. */
export function whyNoMount(home: Home, { agents, programs }: Settings, env: NodeJS.ProcessEnv): string | null {
  if (process.platform !== 'linux') return 'the mount is for Linux';
  // One Codex serves every agent, and under the mount there is no `turnkeep`, and no `sudo` either.
  const open = [...agents].find(([, { sandbox }]) => sandbox === 'danger-full-access');
  if (open) return `the agent ${open[0]} has danger-full-access, which a mount would narrow`;
  const needed = [homedir(), codexHome(env), codexProgram(programs.codex)];
  const inside = needed.find((path) => isWithin(realPath(home.dir), realPath(path)) || isWithin(home.dir, path));
  return inside === undefined ? null : `the home holds ${inside}, which Codex needs`;
}

/** Why this machine cannot give the mount, or null. Codex's own sandbox must still start inside it. */
export function whyMountFails(): string | null {
  try {
    const bwrap = bundledBwrap();
    const inner = [bwrap, '--unshare-user', '--unshare-pid', '--unshare-net', '--ro-bind', '/', '/'];
    const args = [...WHOLE_MACHINE, '--', ...inner, '--tmpfs', tmpdir(), '--', '/bin/sh', '-c', ':'];
    const { status, stderr, error } = spawnSync(bwrap, args, { encoding: 'utf8', cwd: '/', timeout: 10_000 });
    return status === 0 ? null : (error?.message ?? stderr.trim());
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * The folders of the home that stay visible, each with its inode: a mount keeps to the folder that it was made for,
 * even if another takes its name. `others` are workspaces, of which only those inside the home matter.
 */
export function shownFolders(home: Home, others: Iterable<string>): Record<string, number> {
  const dir = realpathSync(home.dir);
  const own = [sharedFolder(home), home.workspaces, home.worktrees].map((path) => join(dir, relative(home.dir, path)));
  for (const path of own) mkdirSync(path, { recursive: true, mode: 0o700 });
  const isHidden = (path: string): boolean => path.startsWith(`${dir}/`) && !own.some((each) => isWithin(each, path));
  const rest = [...others]
    .filter((path) => existsSync(path))
    .map(realPath)
    .filter(isHidden);
  return Object.fromEntries([...own, ...rest.sort()].map((path) => [path, statSync(path).ino]));
}

/** The home itself is never shown: a run there finds it empty. */
export function isShown(home: Home, shown: Record<string, number>, folder: string): boolean {
  const isCurrent = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.ino === shown[path];
  if (!folder.startsWith(`${realpathSync(home.dir)}/`) || !existsSync(folder)) return true;
  return Object.keys(shown).some((path) => isWithin(path, folder) && isCurrent(path));
}

/** The command that runs another with the home hidden. */
export function mountCommand(home: Home, shown: Record<string, number>): string[] {
  const dir = realpathSync(home.dir);
  const binds = Object.keys(shown).flatMap((path) => ['--bind', path, path]);
  return [bundledBwrap(), ...WHOLE_MACHINE, '--tmpfs', dir, ...binds, '--remount-ro', dir, '--'];
}

function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
