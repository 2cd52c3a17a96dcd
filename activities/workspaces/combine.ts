import type { GitSnapshots } from '../snapshots/git-snapshots';
import type { Checkout } from '../snapshots/git/checkout';
import { plainPath } from '../snapshots/git/run';
import type { Sealed } from '../snapshots/git/sealed';

export interface Combined {
  commit: string;
  /** These have conflict markers in that commit, or one side's content. */
  conflicts: string[];
}

export async function mergeTrees(
  { git }: Sealed,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const merge = [
    'merge-tree',
    '--write-tree',
    '-z',
    '--name-only',
    '--no-messages',
    '--allow-unrelated-histories',
    ours,
    theirs,
  ];
  const fields = [];
  for await (const field of git.fields(merge, { answers: [1] })) fields.push(field);
  const [tree = '', ...paths] = fields;
  return { tree, conflicts: [...new Set(paths.map(plainPath))] };
}

/** One commit with the work of them all. It touches no file, and uses none of the repository's merge drivers. */
export async function combine(
  git: GitSnapshots,
  repository: Checkout,
  first: string,
  others: string[],
): Promise<Combined> {
  using sealed = await git.seal(repository);
  const contains = (whole: string, part: string): Promise<boolean> =>
    sealed.git.agrees(['merge-base', '--is-ancestor', part, whole]);
  const conflicts = new Set<string>();
  let commit = first;
  for (const other of others) {
    if (await contains(commit, other)) continue;
    if (await contains(other, commit)) {
      commit = other;
      continue;
    }
    const { tree, conflicts: paths } = await mergeTrees(sealed, commit, other);
    for (const path of paths) conflicts.add(path);
    commit = await sealed.commit(tree, [commit, other], Math.floor(Date.now() / 1000));
  }
  return { commit, conflicts: [...conflicts] };
}
