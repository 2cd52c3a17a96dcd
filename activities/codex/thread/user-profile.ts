/** The sandbox that the user's own Codex config asks for, as the base of ours. */
import type { Profile, UserConfig } from '../server/user-config';

const BUILT_IN = /^:/;

/** What a writing run starts from. The agent asks for its workspace, so a profile that is silent on that gains it. */
export function writableBase(config: UserConfig): Profile {
  const name = config.default_permissions;
  if (name === undefined) return { extends: ':workspace', filesystem: legacyEntries(config) };
  if (BUILT_IN.test(name)) return { extends: ':workspace' };
  const { extends: root, filesystem = {} } = flattened(config, name);
  const roots = filesystem[':workspace_roots'];
  const speaks = root === ':workspace' || (isTable(roots) ? '.' in roots : roots !== undefined);
  return { extends: name, filesystem: speaks ? {} : { ':workspace_roots': { '.': 'write' } } };
}

/** What a read-only run starts from: it sees no more than a writing run, and writes nothing. */
export function readOnlyBase(config: UserConfig): Profile {
  const name = config.default_permissions;
  if (name === undefined || BUILT_IN.test(name)) return { extends: ':read-only' };
  const { extends: root, filesystem = {}, ...rest } = flattened(config, name);
  const entries = merged({ ':workspace_roots': { '.': 'read' } }, withoutWrites(filesystem));
  return { ...rest, ...(root !== undefined && { extends: ':read-only' }), filesystem: entries };
}

/** The same profile, with what it would inherit from the user's own written out. */
export function standingAlone(config: UserConfig, { extends: parent, ...own }: Profile): Profile {
  return parent === undefined ? own : merged(flattened(config, parent), own);
}

/** Whether a command of `codex exec` would reach the network. */
export function allowsNetwork(config: UserConfig): boolean {
  const name = config.default_permissions;
  if (name === undefined) return config.sandbox_workspace_write?.network_access === true;
  return flattened(config, name).network?.enabled === true;
}

/** Codex ignores `[sandbox_workspace_write]` once a profile is named, and we always name one. */
function legacyEntries({ sandbox_workspace_write: legacy }: UserConfig): Record<string, string> {
  return {
    ...(legacy?.exclude_slash_tmp && { ':slash_tmp': 'read' }),
    ...(legacy?.exclude_tmpdir_env_var && { ':tmpdir': 'read' }),
    ...Object.fromEntries(legacy?.writable_roots.map((root) => [root, 'write']) ?? []),
  };
}

/** A profile merged with its ancestors. What it then extends is not the user's. Codex itself refuses a cycle. */
function flattened(config: UserConfig, name: string, seen: string[] = []): Profile {
  const profile = config.permissions[name];
  if (!profile || seen.includes(name)) return { extends: name };
  const { extends: parent, ...own } = profile;
  return parent === undefined ? own : merged(flattened(config, parent, [...seen, name]), own);
}

function merged(base: Record<string, unknown>, top: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.entries(top).map(([key, value]): [string, unknown] => {
    const under = base[key];
    return [key, isTable(under) && isTable(value) ? merged(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

function withoutWrites(entries: Record<string, unknown>): Record<string, unknown> {
  const narrowed = (value: unknown): unknown =>
    isTable(value) ? withoutWrites(value) : value === 'write' ? 'read' : value;
  return Object.fromEntries(Object.entries(entries).map(([path, value]) => [path, narrowed(value)]));
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
