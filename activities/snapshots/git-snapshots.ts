/** Snapshots as commits under hidden refs. They touch no index, no branch and no file. */
import { existsSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { Mutex } from 'async-mutex';
import type { Home } from '../../contract/home';
import type { Settings } from '../../contract/settings';
import { codexHome } from '../codex/server/login';
import { codexProgram } from '../codex/server/program';
import { sha256 } from '../os/sha256';
import { isWithin } from '../os/files';
import { changedOutside, changesIn, seenFrom, spanOf } from './compare';
import { folderFingerprint } from './folder-fingerprint';
import { type Checkout, checkoutAround, checkoutAt, type Commit, refsOf } from './git/checkout';
import { filterSandbox } from './git/filter-sandbox';
import { KnownCheckouts } from './git/known-checkouts';
import { type Git, GitFailed, plainPath, rawPath } from './git/run';
import { type GitHost, Sealed } from './git/sealed';
import type { ChangedFile, Changes, Snapshot, SnapshotStore, Stretch } from './store';
import { WorkingFiles } from './working-files';

const SNAPSHOT_REFS = 'refs/turnkeep/snapshots';
const MAX_INDEXES = 32;
const MAX_LEFT_OUT = 200;
const MAX_READ_BYTES = 2 ** 20;

/** A workspace in its checkout. Both folders are relative to the checkout's root, which is `.`. */
export interface Place {
  checkout: Checkout;
  workspace: string;
  /** What a turn there can write: all of a worktree of ours, and only the workspace otherwise. */
  folder: string;
}

interface Present extends Omit<Snapshot, 'commit'> {
  head: Commit | null;
}

interface Slot {
  mutex: Mutex;
  files: WorkingFiles | null;
  /** The last snapshot, and the tree and HEAD that it was made of. */
  last?: { of: string; commit: string };
}

export class GitSnapshots implements SnapshotStore, GitHost {
  private readonly slots = new Map<string, Slot>();
  private readonly checkouts = new KnownCheckouts();

  constructor(
    readonly home: Home,
    private readonly settings: () => Settings,
    readonly env: () => NodeJS.ProcessEnv,
    /** Only a home's host clears away what an earlier one left. */
    private isTidy = false,
  ) {}

  scratch(): string {
    const folder = join(this.home.run, 'git');
    if (!this.isTidy) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    this.isTidy = true;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  }

  sandbox(checkout: Checkout): string[] {
    return filterSandbox(this.home, codexProgram(this.settings().programs.codex), this.env(), checkout);
  }

  refs(checkout: Checkout): Git {
    return refsOf(checkout, this.env());
  }

  async seal(checkout: Checkout): Promise<Sealed> {
    const { settings } = await this.checkouts.stateOf(checkout, this.env());
    return new Sealed(this, checkout, settings);
  }

  /** A folder that the repository around it ignores is in none. */
  async placeOf(path: string): Promise<Place | null> {
    const home = realpathSync(this.home.dir);
    const checkout = checkoutAround(path, home);
    if (checkout === null) return null;
    const workspace = relative(checkout.root, realpathSync(path)) || '.';
    if (workspace === '.' || isWithin(join(home, 'worktrees'), checkout.root))
      return { checkout, workspace, folder: '.' };
    using sealed = await this.seal(checkout);
    const isIgnored = (await ignoredOf(sealed, [workspace])).length > 0;
    return isIgnored ? null : { checkout, workspace, folder: workspace };
  }

  async fingerprint(workspace: string): Promise<string | null> {
    try {
      const place = await this.placeOf(workspace);
      if (place === null) return await folderFingerprint(workspace);
      return await this.withPresent(place, ({ tree, leftOut }) =>
        Promise.resolve(`${tree} ${sha256(JSON.stringify(leftOut))}`),
      );
    } catch {
      return null;
    }
  }

  async read(workspace: string, { tree }: Snapshot, path: string): Promise<string | null> {
    const place = await this.placeOf(workspace);
    if (place === null) return null;
    const [git, name] = [this.refs(place.checkout), `${tree}:${join(place.workspace, path)}`];
    const size = await git.text(['cat-file', '-s', name], { answers: [128] });
    return size === '' || Number(size) > MAX_READ_BYTES ? null : git.text(['cat-file', 'blob', name]);
  }

  async take(workspace: string): Promise<Snapshot | null> {
    const place = await this.placeOf(workspace);
    return place && this.takeAt(place);
  }

  takeAt(place: Place): Promise<Snapshot> {
    return this.withPresent(place, async ({ head, tree, leftOut }, sealed, slot) => {
      const of = `${tree} ${head?.id ?? ''}`;
      const isKept = slot.last?.of === of && existsSync(join(place.checkout.shared, SNAPSHOT_REFS, slot.last.commit));
      if (slot.last && isKept) return { commit: slot.last.commit, tree, leftOut };
      const commit =
        head?.tree === tree ? head.id : await sealed.commit(tree, head ? [head.id] : [], (head?.time ?? 0) + 1);
      await this.keep(place.checkout, commit);
      slot.last = { of, commit };
      return { commit, tree, leftOut };
    });
  }

  async keep(checkout: Checkout, commit: string): Promise<void> {
    await this.refs(checkout).text(['update-ref', '--no-deref', `${SNAPSHOT_REFS}/${commit}`, commit]);
  }

  async compare(workspace: string, stretches: Stretch[], patched: string[]): Promise<Changes> {
    const place = await this.placeOf(workspace);
    if (place === null) throw new Error(`${workspace} is no longer in a git repository.`);
    using sealed = await this.seal(place.checkout);
    const changes = await changesIn(sealed, await spanOf(sealed, stretches, place.folder), place.workspace);
    const files = new Map(changes.files.map((file) => [file.path, file]));
    const note = (path: string, wasThere: boolean): void => {
      const status: ChangedFile['status'] = !existsSync(join(workspace, path))
        ? 'deleted'
        : wasThere
          ? 'modified'
          : 'added';
      files.set(path, { path, status });
    };
    for (const path of changedOutside(stretches)) {
      const before = stretches[0]?.before;
      const isTracked = (await sealed.git.text(['ls-tree', before?.tree ?? '', '--', path])) !== '';
      note(seenFrom(place.workspace, path), isTracked || before?.leftOut[path] !== undefined);
    }
    const unseen = patched.filter((path) => !files.has(path));
    const inside = unseen.filter((path) => !isAbsolute(path)).map((path) => join(place.workspace, path));
    for (const path of await ignoredOf(sealed, inside)) note(seenFrom(place.workspace, path), true);
    for (const path of unseen) {
      if (isAbsolute(path) && !isWithin(join(place.checkout.root, place.folder), path))
        files.set(path, { path, status: 'modified' });
    }
    return { ...changes, files: [...files.values()] };
  }

  /** A kept index can go bad, for instance when `git gc` has pruned what it names. A fresh one then gets a try. */
  private withPresent<T>(
    place: Omit<Place, 'workspace'>,
    use: (present: Present, sealed: Sealed, slot: Slot) => Promise<T>,
  ): Promise<T> {
    const { checkout, folder } = place;
    const slot = this.slotFor(join(checkout.root, folder));
    return slot.mutex.runExclusive(async () => {
      const { settings, head } = await this.checkouts.stateOf(checkout, this.env());
      if (!slot.files?.isCurrent(checkout, settings)) drop(slot);
      for (;;) {
        const isFresh = slot.files === null;
        const files = (slot.files ??= new WorkingFiles(this, checkout, settings, {
          folder,
          never: this.secretsIn(checkout),
        }));
        try {
          const reading = await files.read(head);
          if (reading) {
            const marks = [...reading.leftOut].map(([path, mark]): [string, string] => [plainPath(path), mark]);
            marks.push(...(await this.dirtyOf(checkout, reading.submodules.map(plainPath))));
            const leftOut = Object.fromEntries(marks.slice(0, MAX_LEFT_OUT));
            return await use({ head, tree: reading.tree, leftOut }, files.sealed, slot);
          }
          drop(slot);
        } catch (error) {
          drop(slot);
          if (isFresh) throw error;
        }
      }
    });
  }

  private async dirtyOf({ root }: Checkout, submodules: string[]): Promise<[string, string][]> {
    const dirty: [string, string][] = [];
    for (const path of submodules) {
      const checkout = checkoutAt(join(root, path));
      if (checkout?.root !== join(root, path)) continue;
      const mark = await this.withPresent({ checkout, folder: '.' }, ({ head, tree, leftOut }) =>
        Promise.resolve(
          tree === head?.tree && Object.keys(leftOut).length === 0 ? null : [tree, ...Object.values(leftOut)].join(' '),
        ),
      ).catch(() => 'unreadable');
      if (mark !== null) dirty.push([path, mark]);
    }
    return dirty;
  }

  /** A checkout may hold the home, as one of a user's dotfiles does, and an agent can read whatever goes into it. */
  private secretsIn({ root }: Checkout): string[] {
    return [this.home.dir, this.home.token, this.home.secrets, this.home.temporalConfig, codexHome(this.env())]
      .filter((path) => existsSync(path))
      .map((path) => realpathSync(path))
      .filter((path) => isWithin(root, path))
      .map((path) => relative(root, path) || '.');
  }

  private slotFor(key: string): Slot {
    const slot = this.slots.get(key) ?? { mutex: new Mutex(), files: null };
    this.slots.delete(key);
    for (const [oldKey, old] of this.slots) {
      if (this.slots.size < MAX_INDEXES) break;
      if (old.mutex.isLocked()) continue;
      drop(old);
      this.slots.delete(oldKey);
    }
    this.slots.set(key, slot);
    return slot;
  }
}

function drop(slot: Slot): void {
  slot.files?.[Symbol.dispose]();
  slot.files = null;
}

/** Those of the paths that git ignores and does not track. It refuses to say of one that is behind a link or in a submodule. */
async function ignoredOf({ git, checkout }: Sealed, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const input = paths.map((path) => `./${rawPath(path)}\0`);
  const env = { GIT_LITERAL_PATHSPECS: '0', GIT_INDEX_FILE: join(checkout.own, 'index') };
  const ignored = [];
  try {
    for await (const path of git.fields(['check-ignore', '-z', '--stdin'], { input, env, answers: [1] }))
      ignored.push(plainPath(path).slice(2));
  } catch (error) {
    if (!(error instanceof GitFailed)) throw error;
  }
  return ignored;
}
