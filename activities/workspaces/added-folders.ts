import { realpathSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { Home } from '../../contract/home';
import { Refusal } from '../../contract/refusal';
import { isWithin } from '../os/files';
import { isFolder } from './paths';

/** The real paths of the folders that a request adds to its workspace. */
export function resolveAddedFolders(home: Home, paths: string[]): string[] {
  const own = realpathSync(home.dir);
  const folders = paths.map((path) => {
    const refuse = (why: string): never => {
      throw new Refusal('invalid', `The folder ${JSON.stringify(path.slice(0, 300))} cannot be added: ${why}.`);
    };
    if (!isAbsolute(path)) refuse('it must be an absolute path on the host');
    if (!isFolder(path)) refuse('it does not exist, or is not a folder');
    const folder = realpathSync(path);
    return isWithin(own, folder) ? refuse("it is part of Turnkeep's home") : folder;
  });
  return [...new Set(folders)];
}
