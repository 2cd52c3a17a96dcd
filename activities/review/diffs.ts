/** What a turn or a whole conversation changed. */
import { Refusal } from '../../contract/refusal';
import type { ChangeList } from '../../contract/jobs/review';
import { getConversation, turnsOfConversation } from '../journal/review/reviews';
import { isSnapshotDue, openBaseline, stretchesOf } from '../journal/snapshots/snapshots';
import { getTurn } from '../journal/store/turns';
import { type StoredWorktree, worktreeIn } from '../journal/store/worktrees';
import { type Span, spanOf } from '../snapshots/compare';
import { GitFailed, plainPath } from '../snapshots/git/run';
import type { Sealed } from '../snapshots/git/sealed';
import type { Stretch } from '../snapshots/store';
import { commitAt, repositoryAround } from '../workspaces/repository';
import { mergesIn, standIn } from './earlier-merges';
import { type ReviewDependencies, stateOf, type WorktreeState } from './worktree-state';

export interface Subject {
  conversation: string;
  /** Without it, the whole conversation. */
  turn?: string;
}

interface Compared extends Disposable {
  sealed: Sealed;
  /** Null where nothing has been written. */
  span: Span | null;
}

async function compare(deps: ReviewDependencies, subject: Subject): Promise<Compared> {
  const { journal, git } = deps;
  const turns = subject.turn ? [getTurn(journal, subject.turn)] : turnsOfConversation(journal, subject.conversation);
  const conversation = getConversation(journal, subject.conversation);
  const { workspace } = conversation;
  const worktree = worktreeIn(journal, conversation);
  const place = worktree
    ? { checkout: repositoryAround(worktree.repository), folder: '.' }
    : await git.placeOf(workspace);
  if (!place?.checkout) {
    const name = subject.turn ?? subject.conversation;
    throw new Refusal(
      'invalid',
      `${worktree?.repository ?? workspace} is in no git repository, so there is no diff. \`turnkeep log ${name}\` has the patches.`,
    );
  }

  const whole = worktree && !subject.turn ? await stateOf(deps, worktree) : null;
  const stretches: Stretch[] = [];
  for (const { name } of whole ? [] : turns) {
    stretches.push(...stretchesOf(journal, name));
    const before = isSnapshotDue(journal, name) ? openBaseline(journal, name)?.snapshot : undefined;
    const after = before && (await git.take(workspace));
    if (before && after) stretches.push({ before, after });
  }
  const sealed = await git.seal(place.checkout);
  const dispose = (): void => sealed[Symbol.dispose]();
  try {
    const own = stretches.length > 0 ? await spanOf(sealed, stretches, place.folder) : null;
    return {
      sealed,
      span:
        worktree && whole
          ? { from: await forkOf(deps, sealed, worktree, whole), to: whole.snapshot.tree, folder: '.' }
          : own,
      [Symbol.dispose]: dispose,
    };
  } catch (error) {
    dispose();
    throw unreadable(error);
  }
}

/** Where the worktree's work parts from the branch that it came from. What it took from other jobs counts until they are merged. */
async function forkOf(
  { journal, git }: ReviewDependencies,
  sealed: Sealed,
  { name, baseBranch }: StoredWorktree,
  { repository, base, snapshot }: WorktreeState,
): Promise<string> {
  const tip = baseBranch && (await commitAt(git.refs(repository), `refs/heads/${baseBranch}`));
  if (!tip) return base;
  const others = (await mergesIn(journal, sealed, tip, snapshot.commit)).filter(({ worktree }) => worktree !== name);
  const args = ['merge-base', '--all', await standIn(sealed, tip, others), snapshot.commit];
  const forks = (await sealed.git.text(args, { answers: [1] })).split('\n');
  return forks.length === 1 && forks[0] ? forks[0] : base;
}

function unreadable(error: unknown): unknown {
  return error instanceof GitFailed
    ? new Refusal('conflict', `The snapshots cannot be compared. Git said: ${error.message}`)
    : error;
}

function diffTree({ from, to, folder }: Span, ...flags: string[]): string[] {
  return ['diff-tree', '-r', '-M', '--no-ext-diff', '--no-textconv', ...flags, from, to, '--', folder];
}

/** In git's own format, at the reader's pace. */
export async function* diffOf(deps: ReviewDependencies, subject: Subject): AsyncGenerator<Buffer> {
  using compared = await compare(deps, subject);
  try {
    if (compared.span) yield* compared.sealed.git.bytes(diffTree(compared.span, '-p'), { patient: true });
  } catch (error) {
    throw unreadable(error);
  }
}

export async function changeListOf(deps: ReviewDependencies, subject: Subject): Promise<ChangeList> {
  using compared = await compare(deps, subject);
  try {
    return await listChanges(compared.sealed, compared.span);
  } catch (error) {
    throw unreadable(error);
  }
}

export async function listChanges({ git }: Sealed, span: Span | null): Promise<ChangeList> {
  const list: ChangeList = { insertions: 0, deletions: 0, files: [] };
  const fields = span && git.fields(diffTree(span, '-z', '--numstat'));
  if (fields === null) return list;
  const nextPath = async (): Promise<string> => plainPath(String((await fields.next()).value));
  for await (const field of fields) {
    const [, added, removed, path = ''] = /^(\S+)\t(\S+)\t([^]*)$/.exec(field) ?? [];
    const [insertions = null, deletions = null] = [added, removed].map((count) =>
      count === '-' ? null : Number(count),
    );
    // A rename has its two paths in fields of their own.
    const from = path === '' ? await nextPath() : null;
    list.files.push({ path: from === null ? plainPath(path) : await nextPath(), from, insertions, deletions });
    list.insertions += insertions ?? 0;
    list.deletions += deletions ?? 0;
  }
  return list;
}
