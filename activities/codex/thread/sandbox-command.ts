/** Running a command of ours under `codex sandbox`, with the permissions and the environment that a run has. */
import type { Agent } from '../../../contract/settings';
import { shellWord } from '../../../contract/shell-words';
import type { Setup } from './setup';

const OWN_LOOPBACK = 'localhost,127.0.0.1,::1';

/** What stands between `codex sandbox` and `--`. The profiles are never passed without the proxy that they rely on. */
export function sandboxFlags({ params, permissions: { profiles, proxy, run } }: Setup): string[] {
  const config = { permissions: profiles, ...(proxy && { 'features.network_proxy': proxy }) };
  const settings = Object.entries(config).flatMap(([key, value]) => ['-c', `${key}=${inlineToml(value)}`]);
  return ['--include-managed-config', ...settings, '-P', run.permissions, '-C', params.cwd];
}

/**
 * Lines that give a shell inside the sandbox the agent's variables. Pass them on its input: among the arguments any user
 * could read them, and in Codex's own environment a `PATH` or an `LD_PRELOAD` would take effect outside the sandbox.
 */
export function exportsOf({ env, hosts }: Agent): string {
  const all = { ...(hosts && { NO_PROXY: OWN_LOOPBACK, no_proxy: OWN_LOOPBACK }), ...env };
  return Object.entries(all)
    .map(([name, value]) => `export ${name}=${shellWord(value)}\n`)
    .join('');
}

export function inlineToml(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(',')}]`;
  const pairs = Object.entries(value).map(([key, each]) => `${inlineToml(key)}=${inlineToml(each)}`);
  return `{${pairs.join(',')}}`;
}
