/** Takes over a home that was moved or copied from another folder. */
import { existsSync, readFileSync, readlinkSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { z } from 'zod';
import { codexFiles } from '../../activities/codex/server/server';
import { boundFolders, moveFolders } from '../../activities/journal/store/folders';
import type { Journal } from '../../activities/journal/store/journal';
import { allWorktrees } from '../../activities/journal/store/worktrees';
import { isWithin, replaceFile } from '../../activities/os/files';
import { parseOrNull } from '../../activities/os/parse-or-null';
import { endProcess, readMark } from '../../activities/os/processes';
import { relinkWorktree } from '../../activities/workspaces/relink';
import { type Home, homeAt } from '../../contract/home';
import { embeddedFiles } from '../temporal/server/embedded';
import type { Logger } from './log';

/** The home's folder as it was given, and as its real path. */
const PLACE = z.array(z.string());

/** Only for the holder of the home's lock. Each step can be repeated, and the new place is noted last. */
export async function settleIn(home: Home, journal: Journal, env: NodeJS.ProcessEnv, log: Logger): Promise<void> {
  const file = join(home.dir, 'place.json');
  const real = realpathSync(home.dir);
  const noted = existsSync(file) ? parseOrNull(PLACE, readFileSync(file, 'utf8')) : null;
  const before = noted ?? guessPlaces(home, journal);
  const elsewhere = before.filter((dir) => dir !== real && dir !== home.dir);
  // One name for the folder may have changed while the folder stayed.
  const hasMoved = noted ? noted[1] !== real : elsewhere.some((dir) => !existsSync(dir) || realpathSync(dir) !== real);
  if (hasMoved) {
    log.info({ from: elsewhere }, 'The home was moved.');
    await leaveProcesses(home, elsewhere);
  }
  if (elsewhere.length > 0) moveFolders(journal, (path) => movedPath(path, elsewhere, home));
  // At every start, since the home that this one was copied from may have been removed only later.
  for (const { root, repository } of allWorktrees(journal)) {
    if (!isWithin(real, root)) continue;
    await relinkWorktree(root, repository, env).catch((err: unknown) =>
      log.warn({ err, workspace: root }, "A worktree's link to its repository could not be mended."),
    );
  }
  if (noted?.[0] !== home.dir || noted[1] !== real) replaceFile(file, JSON.stringify([home.dir, real]));
}

/** Says whether the home has since left the folder that this process knows it by. */
export function watchPlace(home: Home): () => boolean {
  const { ino } = statSync(home.lock);
  return () => {
    try {
      return statSync(home.lock, { throwIfNoEntry: false })?.ino !== ino;
    } catch {
      return false;
    }
  };
}

/** An earlier release noted no place. Its link to Codex's socket tells, as do the folders that only a host makes. */
function guessPlaces(home: Home, journal: Journal): string[] {
  const places = boundFolders(journal).flatMap(({ name, workspace }) => {
    const own = join(home.dir, basename(dirname(workspace)), name);
    const isOwn = [home.workspaces, home.worktrees].includes(dirname(own)) && basename(workspace) === name;
    return isOwn && existsSync(own) ? [dirname(dirname(workspace))] : [];
  });
  try {
    places.push(...(/^(.+)\/run\/codex\/codex\.sock$/.exec(readlinkSync(codexFiles(home).socket))?.slice(1) ?? []));
  } catch {
    // No Codex has run here, or it listened without a link.
  }
  return [...new Set(places)];
}

function movedPath(path: string, from: string[], home: Home): string {
  const real = realpathSync(home.dir);
  // The new place may lie inside the old one.
  const old = from.find((dir) => isWithin(dir, path) && !(isWithin(dir, real) && isWithin(real, path)));
  if (old === undefined) return path;
  const inner = relative(old, path);
  if (isWithin(home.workspaces, join(home.dir, inner))) return join(home.dir, inner);
  // A worktree that is in neither place will be made in the new one.
  const isToBeMade = isWithin(home.worktrees, join(home.dir, inner)) && !existsSync(path);
  return isToBeMade || existsSync(join(real, inner)) ? join(real, inner) : path;
}

/** Codex and Temporal keep to the paths that they started with. Those of a home that is still there are left to it. */
async function leaveProcesses(home: Home, from: string[]): Promise<void> {
  for (const filesOf of [codexFiles, embeddedFiles]) {
    const mark = readMark(filesOf(home).mark);
    const others = from.filter((dir) => existsSync(dir) && realpathSync(dir) !== realpathSync(home.dir));
    const isTheirs = others.some((dir) => readMark(filesOf(homeAt(dir)).mark)?.pid === mark?.pid);
    if (mark !== null && !isTheirs) await endProcess(mark, { graceMs: 0 });
    rmSync(filesOf(home).mark, { force: true });
  }
}
