/** Makes the worktrees of conversations, and brings back those that were removed. */
import { realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { WorktreeFacts } from '../../contract/facts';
import { branchOf } from '../../contract/names';
import { messageOf, Refusal } from '../../contract/refusal';
import { dependenciesOf } from '../journal/queue/dependencies';
import { addNote } from '../journal/runs/notes';
import { hasFailedSnapshot, snapshotCommitOf } from '../journal/snapshots/snapshots';
import { lastSnapshotIn } from '../journal/snapshots/worktree-snapshots';
import type { Journal } from '../journal/store/journal';
import { conversationOf, getTurn, type StoredTurn } from '../journal/store/turns';
import { type StoredWorktree, updateWorktree, worktreeIn } from '../journal/store/worktrees';
import { KeyedMutex } from '../os/keyed-mutex';
import { Obstructed } from '../runs/obstructed';
import type { GitSnapshots } from '../snapshots/git-snapshots';
import type { Checkout } from '../snapshots/git/checkout';
import { beginAttempt, endAttempt, openAttempts, undoAttempt } from './attempt';
import type { WorktreeBinding, WorktreeSource } from './binding';
import { dependenciesHint } from './dependencies-hint';
import { fill } from './fill';
import { copyIncluded } from './included';
import { makeFolderInside } from './inside';
import { listed } from './listed';
import { awaitsWorktree, isMade } from './presence';
import { baseIn, commitAt, hasFiles, noRepository, repositoryAround, uncommittedWarning } from './repository';
import { canCommitTo } from './worktree';
import { checkBranchIsFree, type EarlierWork, firstStart, nextStart, type Start } from './start';

const NO_COMMITS =
  "The job cannot commit, since Codex's sandbox takes no repository whose path has [, ], * or ?. Merging it works.";
const CONFLICT = 'worktree/conflict';

export class Worktrees {
  private readonly making = new KeyedMutex();

  constructor(
    private readonly journal: Journal,
    private readonly git: GitSnapshots,
  ) {}

  factsOf(turn: StoredTurn): WorktreeFacts | undefined {
    const conversation = conversationOf(this.journal, turn);
    const worktree = worktreeIn(this.journal, conversation);
    if (worktree === undefined) return undefined;
    const [found] = worktree.made === 0 ? this.journal.dataIn(turn.name, 'worktree', 'worktree_conflict') : [];
    const conflict = found ? { seq: found.seq, files: found.data.files } : null;
    return { isThere: !awaitsWorktree(this.journal, conversation), conflict };
  }

  /** Refuses what could never become the worktree `name`. */
  async check(name: string, folder: string, ref: string | null): Promise<WorktreeSource> {
    return refusing(name, async () => {
      const repository = repositoryAround(folder);
      if (repository === null) throw noRepository(folder);
      await baseIn(this.git, repository, ref);
      await this.undo(name);
      await checkBranchIsFree(this.git, repository, branchOf(name));
      return { folder, repository: repository.root, ref };
    });
  }

  /** Warns of uncommitted changes and installed packages that the user may expect a worktree to have. */
  async leftBehind(source: WorktreeSource, { hasSetup = false, comesAfter = false }): Promise<string[]> {
    try {
      const repository = repositoryOf(source);
      const { commit } = await baseIn(this.git, repository, source.ref);
      const isHead = commit === (await commitAt(this.git.refs(repository), 'HEAD'));
      const warning = isHead && !comesAfter ? await uncommittedWarning(this.git, repository, commit) : null;
      const hint =
        hasSetup || !hasFiles(repository) ? null : await dependenciesHint(this.git, repository, source.folder);
      return [warning, hint].filter((each) => each !== null);
    } catch (error) {
      return [`Any uncommitted changes stay behind. They could not be listed: ${messageOf(error)}`];
    }
  }

  /** For a new conversation. The worktree stays only if `admit` stores its first turn. */
  makeNow<T>(turn: string, { worktree, workspace }: WorktreeBinding, admit: () => T): Promise<T> {
    return this.making.run(worktree.name, () =>
      refusing(worktree.name, async () => {
        const start = await firstStart(this.git, repositoryOf(worktree), worktree, []);
        return this.make(turn, worktree, workspace, start, admit);
      }),
    );
  }

  /** For a turn that is about to run. Safe to repeat. A conflict that it may not keep goes on record instead. */
  async makeFor(name: string, withConflicts: boolean): Promise<void> {
    const { journal, git } = this;
    const conversation = conversationOf(journal, getTurn(journal, name));
    const { workspace } = conversation;
    await this.making.run(conversation.worktree ?? '', async () => {
      const worktree = worktreeIn(journal, conversation);
      if (worktree === undefined) return;
      try {
        if (isMade(worktree)) {
          makeFolderInside(worktree.root, relative(worktree.root, workspace));
          return;
        }
        const repository = repositoryOf(worktree);
        await undoAttempt(git, worktree.root);
        const start =
          worktree.made === 0
            ? await firstStart(git, repository, worktree, await this.workBefore(name))
            : await nextStart(git, repository, worktree, worktree.saved ?? lastSnapshotIn(journal, worktree.name));
        if (start.conflicts.length === 0 || withConflicts)
          await this.make(name, worktree, workspace, start, () => undefined);
        else if (!journal.record(name, CONFLICT))
          journal.append(name, CONFLICT, 'worktree_conflict', { files: listed(start.conflicts) });
      } catch (error) {
        throw new Obstructed('host_error', `Its worktree could not be made. ${messageOf(error)}`);
      }
    });
  }

  /** No turn makes that worktree meanwhile. */
  exclusively<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.making.run(name, work);
  }

  /** Takes back what an earlier host was making when it died. */
  async tidy(): Promise<void> {
    await Promise.allSettled(openAttempts(this.git.home.worktrees).map((name) => this.undo(name)));
  }

  private async undo(name: string): Promise<void> {
    const parent = this.git.home.worktrees;
    if (openAttempts(parent).includes(name))
      await this.making.run(name, () => undoAttempt(this.git, join(realpathSync(parent), name)));
  }

  private workBefore(turn: string): Promise<EarlierWork[]> {
    const { journal, git } = this;
    const workOf = async (earlier: StoredTurn): Promise<EarlierWork> => {
      const worktree = worktreeIn(journal, conversationOf(journal, earlier));
      // A read-only turn has no snapshot, and leaves its worktree as it found it.
      const found = worktree ? lastSnapshotIn(journal, worktree.name, earlier.name) : null;
      const own = snapshotCommitOf(journal, earlier.name);
      // An older snapshot would lack its work.
      const late = own === null && hasFailedSnapshot(journal, earlier.name) ? await git.take(earlier.workspace) : null;
      return {
        turn: earlier.name,
        snapshot: own ?? late?.commit ?? found,
        isOwnCheckout: !worktree,
        baseBranch: worktree?.baseBranch ?? null,
      };
    };
    return Promise.all(dependenciesOf(journal, turn).map(workOf));
  }

  /** `first` opens the transaction that records it. */
  private async make<T>(
    turn: string,
    worktree: StoredWorktree,
    workspace: string,
    start: Start,
    first: () => T,
  ): Promise<T> {
    const { journal, git } = this;
    const { name, root, branch } = worktree;
    const { head, base, baseBranch } = start;
    const folder = relative(root, workspace);
    try {
      const repository = repositoryOf(worktree);
      const checkout = await beginAttempt(git, repository, worktree, start.hasBranch ? null : head);
      const warnings = [...start.warnings, ...(await fill(git, repository, checkout, start))];
      makeFolderInside(root, folder);
      warnings.push(...(await copyIncluded(git, repository, checkout, folder)));
      if (!canCommitTo(repository.shared)) warnings.push(NO_COMMITS);
      const made = worktree.made + 1;
      const conflicts = start.conflicts.length > 0 ? listed(start.conflicts) : null;
      const result = journal.write(() => {
        const opened = first();
        updateWorktree(journal, name, { base, baseBranch, made, saved: null });
        journal.append(turn, `worktree/made/${made}`, 'worktree_made', { root, branch, commit: head, made, conflicts });
        for (const text of warnings) addNote(journal, turn, { kind: 'warning', text });
        return opened;
      });
      endAttempt(root);
      return result;
    } catch (error) {
      // If this fails too, the next attempt begins with it.
      await undoAttempt(git, root).catch(() => undefined);
      throw error;
    }
  }
}

function repositoryOf({ repository }: Pick<StoredWorktree, 'repository'>): Checkout {
  const checkout = repositoryAround(repository);
  if (checkout === null) throw new Error(`Its repository is no longer at ${repository}. Move it back.`);
  return checkout;
}

async function refusing<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(
      'invalid',
      `The worktree for ${name} could not be made, and nothing was stored. ${messageOf(error)}`,
    );
  }
}
