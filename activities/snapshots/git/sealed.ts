/**
 * A git folder of our own in front of a repository's files and objects. It has no hooks, and a config that we wrote, so
 * nothing that an agent put into the repository can make git run a program outside the sandbox.
 */
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, gitEnv } from './checkout';
import { isPartialClone, sealedConfig, type Setting } from './config';
import { Git } from './run';

/** What the host gives to all work with git. */
export interface GitHost {
  /** A folder that no sandbox can write. */
  scratch(): string;
  env(): NodeJS.ProcessEnv;
  /** The start of a command that runs a filter of this checkout in the sandbox. */
  sandbox(checkout: Checkout): string[];
}

export class Sealed implements Disposable {
  readonly folder: string;
  readonly git: Git;

  constructor(
    host: GitHost,
    readonly checkout: Checkout,
    readonly settings: Setting[],
    flags: string[] = [],
  ) {
    const { root, own, shared } = checkout;
    const config = sealedConfig(settings, () => host.sandbox(checkout));
    const folder = (this.folder = mkdtempSync(join(host.scratch(), 'git-')));
    for (const name of ['refs', 'info']) mkdirSync(join(folder, name));
    writeFileSync(join(folder, 'config'), config);
    this.setHead(null);
    const link = (from: string, names: string[]): void => {
      for (const name of names) if (existsSync(join(from, name))) symlinkSync(join(from, name), join(folder, name));
    };
    link(shared, ['info/exclude', 'info/attributes', 'shallow']);
    link(own, ['info/sparse-checkout', ...readdirSync(own).filter((name) => name.startsWith('sharedindex.'))]);
    const env = {
      ...gitEnv(host.env()),
      GIT_DIR: folder,
      GIT_WORK_TREE: root,
      GIT_OBJECT_DIRECTORY: join(shared, 'objects'),
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_LITERAL_PATHSPECS: '1',
    };
    this.git = new Git(root, env, flags);
  }

  setHead(commit: string | null): void {
    writeFileSync(join(this.folder, 'HEAD'), `${commit ?? 'ref: refs/heads/none'}\n`);
  }

  /** A partial clone lacks the files that were never checked out. */
  writeTree(): Promise<string> {
    return this.git.text(['write-tree', ...(isPartialClone(this.settings) ? ['--missing-ok'] : [])]);
  }

  /** A commit of Turnkeep's own. The same arguments give the same commit. */
  commit(tree: string, parents: string[], time: number): Promise<string> {
    const env = Object.fromEntries(
      ['AUTHOR', 'COMMITTER'].flatMap((who) => [
        [`GIT_${who}_NAME`, 'Turnkeep'],
        [`GIT_${who}_EMAIL`, 'turnkeep@localhost'],
        [`GIT_${who}_DATE`, `@${time} +0000`],
      ]),
    );
    const from = [...new Set(parents)].flatMap((parent) => ['-p', parent]);
    return this.git.text(['commit-tree', '-m', 'Snapshot', ...from, tree], { env });
  }

  [Symbol.dispose](): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
