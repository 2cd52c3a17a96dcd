/** Writing in a checkout whose links an agent may have made. */
import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

function stepsTo(root: string, folder: string): string[] {
  const names = folder.split('/').filter((name) => name !== '' && name !== '.');
  return names.map((_, index) => join(root, ...names.slice(0, index + 1)));
}

/** Whether no link and no file lies on the way to a folder, which need not exist. `folder` is relative to `root`. */
export function isPlainWay(root: string, folder: string): boolean {
  if (folder.split('/').some((name) => name === '..' || name.toLowerCase() === '.git')) return false;
  return stepsTo(root, folder).every((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true);
}

export function makeFolderInside(root: string, folder: string): void {
  if (!isPlainWay(root, folder)) throw new Error(`${folder} is not a folder there, so the job cannot start in it.`);
  mkdirSync(join(root, folder), { recursive: true });
}
