/** A turn's check and limits, and its repository's defaults. */
import { existsSync, realpathSync } from 'node:fs';
import type { Job } from '../../../contract/jobs/job';
import type { Repo, Settings } from '../../../contract/settings';
import { isWithin } from '../../os/files';
import { stored } from '../store/journal';
import type { StoredTurn } from '../store/turns';

export function jobOf({ job }: Pick<StoredTurn, 'job'>): Job {
  return stored<Job>(job) ?? {};
}

/** The command, or null. */
export function checkOf(turn: Pick<StoredTurn, 'job'>): string | null {
  return jobOf(turn).until || null;
}

/** One default, from the innermost entry of `repos` that has it and holds `folder`, which is a real path. */
export function repoDefault(
  { repos }: Pick<Settings, 'repos'>,
  folder: string,
  what: keyof Repo,
): { command: string; folder: string } | null {
  const found = [...repos].flatMap(([path, { [what]: command }]) =>
    command !== null && existsSync(path) ? { command, folder: realpathSync(path) } : [],
  );
  return (
    found.filter((each) => isWithin(each.folder, folder)).sort((a, b) => b.folder.length - a.folder.length)[0] ?? null
  );
}
