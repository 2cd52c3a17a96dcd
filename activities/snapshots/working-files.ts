/** The files of a checkout as a git tree, by way of an index of our own. */
import { accessSync, constants, copyFileSync, lstatSync, statSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { stampOf } from '../os/files';
import type { Checkout, Commit } from './git/checkout';
import { type Setting, valueIn } from './git/config';
import { type RawPath, rawPath } from './git/run';
import { type GitHost, Sealed } from './git/sealed';

export const MAX_FILE_BYTES = 100 * 2 ** 20;
export const MAX_FILES = 100_000;
const MAX_BYTES = 2 * 2 ** 30;
/** A write of the index then has only the entries that changed. */
const SPLIT_INDEX = ['-c', 'core.splitIndex=true', '-c', 'splitIndex.sharedIndexExpire=now'];

/** Trying again would not help. */
export class TooLarge extends Error {}

export interface Scope {
  /** The folder within the checkout, or `.` for all of it. */
  folder: string;
  /** Folders within the checkout that are never read. */
  never: string[];
}

export interface Reading {
  tree: string;
  /** Files that are too large or cannot be read, each with a mark that changes when the file does. */
  leftOut: Map<RawPath, string>;
  submodules: RawPath[];
}

interface Differences {
  changed: RawPath[];
  gone: RawPath[];
  /** Repositories inside this one that are not its submodules. */
  nested: RawPath[];
  leftOut: Reading['leftOut'];
}

/** The index is kept between readings, so that only what changed is read again. It begins as a copy of the checkout's own. */
export class WorkingFiles implements Disposable {
  readonly sealed: Sealed;
  private readonly basis: string;
  private tree: string | null = null;
  private submodules: RawPath[] = [];

  constructor(
    host: GitHost,
    private readonly checkout: Checkout,
    settings: Setting[],
    private readonly scope: Scope,
  ) {
    this.basis = basisOf(checkout, settings);
    this.sealed = new Sealed(host, checkout, settings, SPLIT_INDEX);
  }

  /** False once the checkout's own index, its config or a list of ignored files has changed. */
  isCurrent(checkout: Checkout, settings: Setting[]): boolean {
    return this.basis === basisOf(checkout, settings);
  }

  /** Null if what is ignored has changed since the last reading: only a fresh index can follow that. */
  async read(head: Commit | null): Promise<Reading | null> {
    const { git } = this.sealed;
    this.sealed.setHead(head?.id ?? null);
    if (this.tree === null) await this.copyIndex();
    // An entry that matches no file takes this id. Git only looks inside a nested repository that has an entry.
    const someId = (): Promise<string> => git.text(['hash-object', '--stdin']);
    for (;;) {
      const { changed, gone, nested, leftOut } = await this.differences();
      if (this.tree !== null && [...changed, ...gone].some((path) => /(^|\/)\.gitignore$/.test(path))) return null;
      if (nested.length > 0) {
        const id = await someId();
        await this.setEntries(nested.map((folder) => `100644 ${id}\t${folder}.turnkeep-looks-inside\0`));
        continue;
      }
      if (gone.length > 0) await this.update(['--force-remove'], gone);
      if (changed.length > 0) await this.update(['--add', '--remove', '--replace'], changed);
      if (this.tree === null || gone.length + changed.length > 0) this.tree = await this.sealed.writeTree();
      return { tree: this.tree, leftOut, submodules: this.submodules };
    }
  }

  [Symbol.dispose](): void {
    this.sealed[Symbol.dispose]();
  }

  private async setEntries(input: string[]): Promise<void> {
    await this.sealed.git.text(['update-index', '-z', '--index-info'], { input });
  }

  private async update(flags: string[], paths: RawPath[]): Promise<void> {
    await this.sealed.git.text(['update-index', ...flags, '-z', '--stdin'], { input: [`${paths.join('\0')}\0`] });
  }

  private async copyIndex(): Promise<void> {
    const [theirs, ours] = [join(this.checkout.own, 'index'), join(this.sealed.folder, 'index')];
    const stats = statSync(theirs, { throwIfNoEntry: false });
    if (!stats?.isFile()) return;
    copyFileSync(theirs, ours);
    // Git trusts an entry's size and time only if the index is younger than the file.
    utimesSync(ours, stats.atime, Math.floor(stats.mtimeMs / 1000));
    const submodules = new Set<RawPath>();
    const conflicts = [];
    for await (const entry of this.sealed.git.fields(['ls-files', '-z', '--stage'])) {
      const tab = entry.indexOf('\t');
      if (entry.startsWith('160000') && this.isInScope(entry.slice(tab + 1))) submodules.add(entry.slice(tab + 1));
      // A tree cannot hold a conflict. Any one side will do, since the file is then compared with it.
      if (entry[tab - 1] !== '0') conflicts.push(`${entry.slice(0, tab - 2)}${entry.slice(tab)}\0`);
    }
    this.submodules = [...submodules];
    if (conflicts.length > 0) await this.setEntries(conflicts);
  }

  private isInScope(path: RawPath): boolean {
    const isIn = (folder: string): boolean => folder === '.' || `${path}/`.startsWith(`${rawPath(folder)}/`);
    return isIn(this.scope.folder) && !this.scope.never.some(isIn);
  }

  private async differences(): Promise<Differences> {
    const found: Differences = { changed: [], gone: [], nested: [], leftOut: new Map() };
    let bytes = 0;
    // To see whether a submodule is dirty, git would run itself in there, under that repository's own config.
    const args = ['status', '--porcelain', '-z', '--untracked-files=all', '--no-renames', '--ignore-submodules=dirty'];
    for await (const entry of this.sealed.git.fields([...args, '--', this.scope.folder])) {
      const path = entry.slice(3);
      if (entry[1] === ' ' || !this.isInScope(path)) continue;
      if (entry[1] === 'D') found.gone.push(path);
      else if (path.endsWith('/')) found.nested.push(path);
      else {
        const { size, mark } = this.measure(path);
        if (mark === null) found.changed.push(path);
        else found.leftOut.set(path, mark);
        bytes += size;
      }
      const count = found.changed.length + found.gone.length + found.nested.length + found.leftOut.size;
      if (count > MAX_FILES || bytes > MAX_BYTES) {
        throw new TooLarge(
          `More than ${MAX_FILES.toLocaleString('en')} files or ${MAX_BYTES / 2 ** 30} GiB are neither committed nor ignored. Add them to .gitignore.`,
        );
      }
    }
    return found;
  }

  /** A file with a mark is left out. */
  private measure(path: RawPath): { size: number; mark: string | null } {
    const file = Buffer.from(`${rawPath(this.checkout.root)}/${path}`, 'latin1');
    let mark = 'unreadable';
    try {
      const stats = lstatSync(file, { throwIfNoEntry: false });
      if (!stats || stats.isSymbolicLink() || stats.isDirectory()) return { size: 0, mark: null };
      mark = `${stats.size} ${stats.mtimeMs}`;
      accessSync(file, constants.R_OK);
      if (stats.isFile() && stats.size <= MAX_FILE_BYTES) return { size: stats.size, mark: null };
    } catch {
      // It cannot be read.
    }
    return { size: 0, mark };
  }
}

function basisOf(checkout: Checkout, settings: Setting[]): string {
  const usersOwn = valueIn(settings, 'core.excludesfile') ?? '~/.config/git/ignore';
  const files = [
    join(checkout.own, 'index'),
    ...['info/exclude', 'info/attributes', 'shallow', 'lfs'].map((name) => join(checkout.shared, name)),
    usersOwn.replace(/^~(?=\/)/, homedir()),
  ];
  return JSON.stringify([checkout, settings, files.map(stampOf)]);
}
