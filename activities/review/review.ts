/** What a person does with finished work: merge it, discard it, or clear away what is done with. */
import { setTimeout as sleep } from 'node:timers/promises';
import { MERGE_ADVICE } from '../../contract/jobs/merge-advice';
import type { NewTurn } from '../../contract/host-api';
import { Refusal } from '../../contract/refusal';
import type { Merged, MergeOptions, Removal } from '../../contract/jobs/review';
import { resolveRequest } from '../answer/guidance';
import { checkOf } from '../journal/jobs/job';
import { getConversation, lastReview, recordReview, turnsInWorktree } from '../journal/review/reviews';
import { stop } from '../journal/runs/controls';
import { getTurn, type StoredTurn } from '../journal/store/turns';
import { allWorktrees, findWorktree, type StoredWorktree, worktreeIn } from '../journal/store/worktrees';
import { KeyedMutex } from '../os/keyed-mutex';
import { commitNamed } from '../snapshots/git/checkout';
import { listed } from '../workspaces/listed';
import { isFolder } from '../workspaces/paths';
import { isMade } from '../workspaces/presence';
import type { Worktrees } from '../workspaces/worktrees';
import { merge } from './merge';
import { removeWorktree } from './removal';
import type { Threads } from './threads';
import { type ReviewDependencies, stateOf, type WorktreeState } from './worktree-state';

const STOP_PATIENCE_MS = 45_000;

interface Dependencies extends ReviewDependencies {
  worktrees: Worktrees;
  threads: Pick<Threads, 'endLeftBy'>;
  send: (request: NewTurn) => Promise<{ turn: StoredTurn }>;
}

export class Review {
  private readonly repositories = new KeyedMutex();

  constructor(private readonly deps: Dependencies) {}

  async merge(conversation: string, options: MergeOptions): Promise<Merged> {
    const { name, repository } = this.worktreeOf(conversation, 'There is nothing to merge.');
    const merged = await this.repositories.run(repository, () =>
      this.with(name, (worktree, turns) => {
        mustBeAtRest(turns, options.force ?? false);
        return merge(this.deps, worktree, turns, options);
      }),
    );
    const turns = turnsInWorktree(this.deps.journal, name);
    if (merged.outcome !== 'conflict') {
      // A turn that was sent meanwhile is no part of what was merged.
      await this.endAll(turns.filter(({ review }) => review === 'merged'));
      return merged;
    }
    if (!options.resolve) return merged;
    await this.endAll(turns.filter(({ state }) => state === 'held'));
    const until = turns.map(checkOf).findLast(Boolean) ?? undefined;
    const { turn } = await this.deps.send({
      conversation: name,
      text: resolveRequest(merged.into, listed(merged.conflicts)),
      until,
    });
    return { ...merged, resolving: turn.name };
  }

  async discard(conversation: string): Promise<Removal> {
    const { journal } = this.deps;
    const { name } = this.worktreeOf(
      conversation,
      `Nothing was undone. To undo its changes: turnkeep diff ${conversation} | git apply -R`,
    );
    await this.endAll(turnsInWorktree(journal, name));
    return this.with(name, async (worktree, turns) => {
      mustBeAtRest(turns, false);
      const state = await stateOf(this.deps, worktree);
      const snapshot = state?.snapshot.commit ?? null;
      recordReview(journal, turns, { review: 'discarded', snapshot });
      const kept = state && (await removeWorktree(this.deps, worktree, turns, state));
      return { conversation: name, why: 'discarded', repository: worktree.repository, snapshot, kept };
    });
  }

  async clean(dryRun: boolean): Promise<Removal[]> {
    const removals = [];
    for (const { name } of allWorktrees(this.deps.journal).filter(
      (each) => isMade(each) && isFolder(each.repository),
    )) {
      const removal = await this.with(name, async (worktree, turns): Promise<Removal | null> => {
        // One that cannot be read is not known to be done with.
        const state = turns.every(({ endedAt }) => endedAt !== null)
          ? await stateOf(this.deps, worktree).catch(() => null)
          : null;
        const why = state && (await this.whyDoneWith(turns, state));
        if (!state || !why) return null;
        if (!dryRun) await this.deps.threads.endLeftBy(turns.map((turn) => turn.name));
        const kept = await removeWorktree(this.deps, worktree, turns, state, { dryRun });
        return { conversation: name, why, repository: worktree.repository, snapshot: state.snapshot.commit, kept };
      });
      if (removal) removals.push(removal);
    }
    return removals;
  }

  /** Only if no file has changed since. */
  private async whyDoneWith(
    turns: StoredTurn[],
    { repository, base, snapshot }: WorktreeState,
  ): Promise<Removal['why'] | null> {
    const hasFilesOf = async (commit: string): Promise<boolean> =>
      (await commitNamed(this.deps.git.refs(repository), commit))?.tree === snapshot.tree;
    const review = lastReview(this.deps.journal, turns);
    if (review?.snapshot && (await hasFilesOf(review.snapshot))) return review.review;
    return (await hasFilesOf(base)) ? 'unchanged' : null;
  }

  private worktreeOf(name: string, otherwise: string): StoredWorktree {
    const conversation = getConversation(this.deps.journal, name);
    const worktree = worktreeIn(this.deps.journal, conversation);
    if (worktree) return worktree;
    throw new Refusal('invalid', `${name} has no worktree: it works in ${conversation.workspace} itself. ${otherwise}`);
  }

  private with<T>(name: string, work: (worktree: StoredWorktree, turns: StoredTurn[]) => Promise<T>): Promise<T> {
    const { journal, worktrees } = this.deps;
    return worktrees.exclusively(name, () => {
      const worktree = findWorktree(journal, name);
      if (!worktree) throw new Error(`The journal has lost the worktree ${name}.`);
      return work(worktree, turnsInWorktree(journal, name));
    });
  }

  /** Stops those that are open, and ends what any of them left running. */
  private async endAll(turns: StoredTurn[]): Promise<void> {
    const { journal, threads } = this.deps;
    const open = turns.filter(({ endedAt }) => endedAt === null).map(({ name }) => name);
    for (const name of open.toReversed()) stop(journal, name);
    const deadline = Date.now() + STOP_PATIENCE_MS;
    while (open.some((name) => getTurn(journal, name).endedAt === null)) {
      await sleep(25);
      if (Date.now() > deadline)
        throw new Refusal('conflict', `${listed(open)} did not stop in time. See \`turnkeep status\`, and try again.`);
    }
    await threads.endLeftBy(turns.map(({ name }) => name));
  }
}

function mustBeAtRest(turns: StoredTurn[], mayBeHeld: boolean): void {
  const open = turns.find(
    ({ endedAt, state, reason }) => endedAt === null && !(mayBeHeld && state === 'held' && reason !== 'approval'),
  );
  if (!open) return;
  const { name, state, reason } = open;
  const checks = checkOf(open) === null ? '' : ', and its check has not passed';
  const cure = state === 'held' && reason !== 'approval' ? MERGE_ADVICE.held : 'Wait for it, or stop it.';
  throw new Refusal(
    'conflict',
    `${name} is ${state}${reason ? `: ${reason}` : ''}${checks}. Nothing was changed. ${cure}`,
  );
}
