import { realpathSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Refusal } from '../../contract/refusal';
import type { Agent } from '../../contract/settings';

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The real path, so that two names for one folder share one lock. */
export function resolveWorkspace(path: string): string {
  if (!isAbsolute(path)) throw new Refusal('invalid', `The workspace must be an absolute path, and ${path} is not.`);
  if (!isFolder(path))
    throw new Refusal('invalid', `The workspace ${path} is not a folder on the host. Nothing was stored.`);
  return realpathSync(path);
}

export function workspaceOfAgent({ workspace }: Agent): string | null {
  return workspace === null ? null : resolveWorkspace(workspace);
}
