/** A checkout's config and HEAD. Git is asked again only when a file that they come from has changed. */
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { stampOf } from '../../os/files';
import { type Checkout, type Commit, commitNamed, lineIn, refsOf } from './checkout';
import { readConfig, type Setting } from './config';

const MAX_CHECKOUTS = 64;
/** Git's own limit on refs that name other refs. */
const MAX_REF_DEPTH = 5;

export interface CheckoutState {
  settings: Setting[];
  head: Commit | null;
}

export class KnownCheckouts {
  private readonly known = new Map<string, CheckoutState & { stamp: string }>();

  async stateOf(checkout: Checkout, env: NodeJS.ProcessEnv): Promise<CheckoutState> {
    const last = this.known.get(checkout.own);
    // It is taken before git reads, so a change in between shows the next time.
    const files = new Set([...configFiles(checkout, env, last?.settings ?? []), ...headFiles(checkout)]);
    const stamp = JSON.stringify([...files].map((file) => [file, stampOf(file)]));
    if (last?.stamp === stamp) return last;
    const [settings, head] = await Promise.all([readConfig(checkout, env), commitNamed(refsOf(checkout, env), 'HEAD')]);
    if (this.known.size >= MAX_CHECKOUTS) this.known.clear();
    this.known.set(checkout.own, { stamp, settings, head });
    return { settings, head };
  }
}

/** Those that git has read, and those that it would if they were there. */
function configFiles({ own, shared }: Checkout, env: NodeJS.ProcessEnv, settings: Setting[]): string[] {
  const home = env.HOME ?? homedir();
  const included = settings
    .filter(({ key }) => /^include(if\..+)?\.path$/.test(key))
    .map(({ value, file }) => resolve(dirname(file), value.replace(/^~(?=\/)/, home)));
  return [
    env.GIT_CONFIG_SYSTEM ?? '/etc/gitconfig',
    env.GIT_CONFIG_GLOBAL ?? join(home, '.gitconfig'),
    join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config'),
    join(shared, 'config'),
    join(own, 'config.worktree'),
    ...included,
    ...settings.map(({ file }) => file),
  ];
}

function headFiles({ own, shared }: Checkout): string[] {
  const refs = [join(own, 'HEAD')];
  for (const file of refs) {
    const name = /^ref:\s*(.+)/.exec(lineIn(file) ?? '')?.[1];
    if (name !== undefined && refs.length <= MAX_REF_DEPTH) refs.push(join(shared, name));
  }
  return [...refs, join(shared, 'packed-refs'), ...[own, shared].map((git) => join(git, 'reftable/tables.list'))];
}
