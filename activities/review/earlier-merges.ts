/** A merge is one new commit, so git does not know which snapshots a branch has had. The journal does. */
import { mergesInto, type StoredMerge } from '../journal/review/reviews';
import type { Journal } from '../journal/store/journal';
import type { Sealed } from '../snapshots/git/sealed';
import { commitAt } from '../workspaces/repository';

/** The merges that `tip` has, and the history of `snapshot` lacks. Oldest first. */
export async function mergesIn(
  journal: Journal,
  sealed: Sealed,
  tip: string,
  snapshot: string,
): Promise<StoredMerge[]> {
  const { git, checkout } = sealed;
  const known = mergesInto(journal, checkout.shared);
  if (known.length === 0) return [];
  const log = await git.text([
    'rev-list',
    '--max-count=100000',
    '--no-commit-header',
    '--format=%H %at',
    tip,
    `^${snapshot}`,
  ]);
  const ahead = log.split('\n').map((line) => line.split(' '));
  const pathsOf = async (commit: string): Promise<Set<string>> =>
    new Set(
      (await git.text(['diff-tree', '-r', '-z', '--name-only', '--no-commit-id', commit], { answers: [128] })).split(
        '\0',
      ),
    );

  // An amend or a rebase gives a commit another id, and keeps the time at which it was written.
  const isAhead = async ({ commit, authoredAt }: StoredMerge): Promise<boolean> => {
    for (const [id = ''] of ahead.filter(([, time]) => Number(time) === authoredAt)) {
      if (id === commit) return true;
      const [ours, theirs] = [await pathsOf(commit), await pathsOf(id)];
      if (!known.some((other) => other.commit === id) && ours.size > 1 && [...ours].every((path) => theirs.has(path)))
        return true;
    }
    return false;
  };
  const landed = [];
  for (const merge of known) if ((await isAhead(merge)) && (await commitAt(git, merge.snapshot))) landed.push(merge);
  return landed;
}

/** The same files, with the parents that it would have if those merges had kept their history. */
export async function standIn(sealed: Sealed, commit: string, merges: StoredMerge[]): Promise<string> {
  if (merges.length === 0) return commit;
  const parents = [commit, ...merges.map(({ snapshot }) => snapshot)];
  return sealed.commit(`${commit}^{tree}`, parents, Math.floor(Date.now() / 1000));
}
