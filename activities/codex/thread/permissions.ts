/** What a run may do: the agent's settings on top of the user's own config, within what an administrator allows. */
import type { Agent } from '../../../contract/settings';
import type { Access } from '../../runs/kinds';
import { Obstructed } from '../../runs/obstructed';
import type { Reviewer } from '../server/params';
import type { Profile, Requirements, UserConfig } from '../server/user-config';
import { networkOf, proxyOf, type Reach, reachOf } from './network';
import { readOnlyBase, standingAlone, writableBase } from './user-profile';

const PROFILES = { read: 'turnkeep-read-only', write: 'turnkeep-workspace-write', inspect: 'turnkeep-inspect' };
export const FULL_ACCESS = ':danger-full-access';

export interface Grounds {
  agent: Agent;
  access: Access;
  config: UserConfig;
  requirements: Requirements | null;
  /** Whether a mount hides the home from this Codex. */
  isMounted: boolean;
  /** Filesystem entries of our own: for every run, and for a writing one. */
  denied: object;
  writable: object;
}

export interface Permissions {
  profiles: Record<string, Profile>;
  /** `features.network_proxy`, without which those profiles would give the whole network. Null if they need none. */
  proxy: object | null;
  /** The profile that the thread opens with. One that may write would make Codex trust the repository. */
  opening: { profile: string; mayWrite: boolean };
  /** They stick to the thread, so every run passes its own. */
  run: { permissions: string; approvalPolicy: Agent['approvals']; approvalsReviewer: Reviewer };
}

export function isReadOnly(agent: Agent, access: Access): boolean {
  return access !== 'agent' || agent.sandbox === 'read-only';
}

export function isSandboxed(agent: Agent, access: Access): boolean {
  return access !== 'agent' || agent.sandbox !== 'danger-full-access';
}

export function permissionsOf(grounds: Grounds): Permissions {
  const { requirements } = grounds;
  const { opening, profile } = requirements?.allowedPermissionProfiles
    ? managedChoice(grounds, requirements)
    : ownChoice(grounds);
  const reviewers = requirements?.allowedApprovalsReviewers ?? ['user'];
  const approvalsReviewer = reviewers.includes('user') ? 'user' : (reviewers[0] ?? 'user');
  const reach = reachOf(grounds.agent, requirements);
  const profiles = profilesOf(grounds, reach);
  return {
    profiles,
    proxy: reach.hosts ? proxyOf(reach.hosts, grounds.config, profiles[PROFILES.write]?.network) : null,
    opening,
    run: { permissions: profile, approvalPolicy: approvalPolicyOf(grounds), approvalsReviewer },
  };
}

function profilesOf({ agent, config, denied, writable }: Grounds, reach: Reach): Permissions['profiles'] {
  const onTop = (base: Profile, entries: object, allowed: Reach): Profile => ({
    ...base,
    filesystem: { ...base.filesystem, ...entries },
    network: networkOf(allowed, base.network),
  });
  // A profile that extends the user's would also get the hosts that theirs allows.
  const base = reach.hosts ? standingAlone(config, writableBase(config)) : writableBase(config);
  const added = Object.fromEntries(agent.addDirs?.map((folder) => [folder, true]) ?? []);
  return {
    [PROFILES.read]: onTop(readOnlyBase(config), denied, reach),
    [PROFILES.write]: {
      ...onTop(base, { ...writable, ...denied }, reach),
      ...(agent.addDirs && { workspace_roots: { ...base.workspace_roots, ...added } }),
    },
    [PROFILES.inspect]: onTop(readOnlyBase(config), denied, { network: false }),
  };
}

interface Choice {
  opening: Permissions['opening'];
  profile: string;
}

/** As in `codex exec`, a sandbox that is not allowed gives way to the next narrower one. */
function ownChoice({ agent, access, requirements }: Grounds): Choice {
  const allows = (profile: string): boolean => requirements?.usable.includes(profile) ?? true;
  // A profile that hides files needs a working sandbox even to open the thread.
  if (!isSandboxed(agent, access) && allows(FULL_ACCESS))
    return { opening: { profile: ':read-only', mayWrite: false }, profile: FULL_ACCESS };
  const opening = { profile: PROFILES.inspect, mayWrite: false };
  if (access === 'inspect') return { opening, profile: PROFILES.inspect };
  return { opening, profile: isReadOnly(agent, access) || !allows(':workspace') ? PROFILES.read : PROFILES.write };
}

/** An administrator has named the profiles that may be used, and ours are not among them. */
function managedChoice({ agent, access, config, isMounted }: Grounds, requirements: Requirements): Choice {
  const named = [config.default_permissions, requirements.defaultPermissions].filter((id) => id && !id.startsWith(':'));
  const wanted = isReadOnly(agent, access)
    ? [':read-only']
    : [...(isSandboxed(agent, access) ? [] : [FULL_ACCESS]), ...named, ':workspace', ':read-only'];
  const profile = wanted.find((id) => id && requirements.usable.includes(id));
  if (!profile) {
    const allowed = requirements.usable.join(', ');
    throw refusal(`allow no permission profile that fits this run, only ${allowed}. Ask for :read-only to be allowed.`);
  }
  if (!isMounted && profile !== FULL_ACCESS) {
    throw refusal(
      "allow no permission profile of Turnkeep's, and no mount hides its home, so a command could read its secrets. " +
        '`turnkeep doctor` says why there is no mount.',
    );
  }
  const mayWrite = !requirements.usable.includes(':read-only');
  return { opening: { profile: mayWrite ? profile : ':read-only', mayWrite }, profile };
}

/** A run that was narrowed does not ask its way out, unless an administrator insists that it can. */
function approvalPolicyOf({ agent, access, requirements }: Grounds): Agent['approvals'] {
  const wanted = access === 'agent' ? agent.approvals : 'never';
  const allowed = requirements?.allowedApprovalPolicies ?? [wanted];
  const policy = ([wanted, 'never', 'on-request'] as const).find((each) => allowed.includes(each));
  if (policy) return policy;
  throw refusal('allow neither of the approval policies that Turnkeep can use, never and on-request.');
}

function refusal(what: string): Obstructed {
  return new Obstructed('refused', `Codex's managed requirements ${what}`);
}
