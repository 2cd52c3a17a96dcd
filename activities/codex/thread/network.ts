/** What a command may reach: the `network` table of a permission profile, and Codex's proxy that enforces it. */
import { z } from 'zod';
import { ANY_HOST, isHost } from '../../../contract/jobs/network';
import type { Agent } from '../../../contract/settings';
import type { Profile, Requirements, UserConfig } from '../server/user-config';

export type Reach = Pick<Agent, 'network' | 'hosts'>;

const rules = z.record(z.string(), z.unknown()).default({});
const theirProxySchema = z.object({ network_proxy: z.object({ domains: rules, unix_sockets: rules }) });

/** Without the proxy, a profile that names hosts would have the whole network. So it gets none. */
export function reachOf({ network, hosts }: Reach, requirements: Requirements | null): Reach {
  const hasProxy =
    requirements?.featureRequirements?.network_proxy !== false && !requirements?.allowedPermissionProfiles;
  return { network, hosts: hasProxy ? hosts : null };
}

/** Of the user's own rules, only the refusals carry over to a list of hosts. */
export function networkOf({ network, hosts }: Reach, theirs: Profile['network']): Profile['network'] {
  if (!hosts) return { ...theirs, enabled: network };
  const denied = Object.entries(theirs?.domains ?? {}).filter(([, rule]) => rule === 'deny');
  return { enabled: true, domains: Object.fromEntries([...hosts.map((host) => [host, 'allow'] as const), ...denied]) };
}

/** `features.network_proxy`. It goes before the profile, and is merged with the user's, so it takes back what that allows. */
export function proxyOf(hosts: string[], config: UserConfig, profile: Profile['network']): object {
  const theirs = theirProxySchema.safeParse(config.features).data?.network_proxy;
  const isKept = (host: string): boolean =>
    host === ANY_HOST || hosts.includes(host) || (hosts.includes(ANY_HOST) && isHost(host));
  const denied = (names: string[]): object => Object.fromEntries(names.map((name) => [name, 'deny']));
  const theirHosts = Object.keys(theirs?.domains ?? {});
  const own = Object.entries(profile?.domains ?? {}).filter(([host]) => theirs?.domains[host] !== 'deny');
  return {
    enabled: true,
    // It makes clients skip the proxy for their own loopback, but lets an allowed name lead to this machine.
    // Only on Linux is that loopback not the machine's.
    allow_local_binding: process.platform === 'linux' && hosts.length === 0 && !theirHosts.includes(ANY_HOST),
    dangerously_allow_all_unix_sockets: false,
    dangerously_allow_non_loopback_proxy: false,
    ...(theirs && {
      domains: { ...Object.fromEntries(own), ...denied(theirHosts.filter((host) => !isKept(host))) },
      unix_sockets: denied(Object.keys(theirs.unix_sockets)),
    }),
  };
}
