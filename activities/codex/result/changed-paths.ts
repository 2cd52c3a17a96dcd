import { isAbsolute, relative } from 'node:path';
import type { Item } from '../server/protocol';

/** The files that patches changed, relative to the workspace if they are in it. One that failed halfway changed some. */
export function changedPaths(items: Item[], workspace: string): string[] {
  const patches = items.filter(({ type, status }) => type === 'fileChange' && status !== 'declined');
  const paths = patches.flatMap(({ changes = [] }) => changes.map(({ path }) => path));
  return [...new Set(paths)].map((path) => {
    const inside = isAbsolute(path) ? relative(workspace, path) : path;
    return inside.startsWith('../') ? path : inside;
  });
}
