/** Bringing a worktree's files into a branch, as one commit of the user's. */
import { MERGE_ADVICE } from '../../contract/jobs/merge-advice';
import { messageOf, Refusal } from '../../contract/refusal';
import type { Merged, MergeOptions } from '../../contract/jobs/review';
import { faultPoint } from '../fault-points';
import { recordMerge, recordReview } from '../journal/review/reviews';
import type { StoredTurn } from '../journal/store/turns';
import type { StoredWorktree } from '../journal/store/worktrees';
import type { Checkout } from '../snapshots/git/checkout';
import { type Git, rawPath } from '../snapshots/git/run';
import { mergeTrees } from '../workspaces/combine';
import { listed } from '../workspaces/listed';
import { commitAt } from '../workspaces/repository';
import { listChanges } from './diffs';
import { mergesIn, standIn } from './earlier-merges';
import { inheritedBy, mustBeFit } from './fitness';
import { land } from './landing';
import { type ReviewDependencies, stateOf, unsavedIn } from './worktree-state';

const HOOKS = /(^|\/)(\.husky\/|\.?githooks\/|\.?lefthook[^/]*$|\.pre-commit-config\.yaml$)/;
const MAX_CONFLICTS = 200;

export async function merge(
  deps: ReviewDependencies,
  worktree: StoredWorktree,
  turns: StoredTurn[],
  options: MergeOptions,
): Promise<Merged> {
  const { journal, git } = deps;
  const state = await stateOf(deps, worktree);
  if (state === null)
    throw new Refusal('conflict', `${worktree.name} has no worktree yet, so there is nothing to merge.`);
  if (!options.force) mustBeFit(journal, turns, state.snapshot);
  const { repository, snapshot } = state;
  const refs = git.refs(repository);
  const into = options.into ?? worktree.baseBranch;
  if (into === null)
    throw new Refusal('invalid', `It is not known which branch ${worktree.name} came from. Name one with --into.`);
  const isName = await refs.agrees(['check-ref-format', `refs/heads/${into.replaceAll('\0', ' ')}`]);
  const tip = isName && into !== worktree.branch ? await commitAt(refs, `refs/heads/${into}`) : null;
  if (tip === null)
    throw new Refusal(
      'invalid',
      `${repository.root} has no branch ${JSON.stringify(into.slice(0, 100))} to merge into. Name one with --into.`,
    );

  using sealed = await git.seal(repository);
  const landed = await mergesIn(journal, sealed, tip, snapshot.commit);
  const own = landed.filter((each) => each.worktree === worktree.name).slice(-1);
  const others = landed.filter((each) => each.worktree !== worktree.name);
  const sides = [await standIn(sealed, tip, [...others, ...own]), await standIn(sealed, snapshot.commit, own)] as const;
  const { tree, conflicts } = await mergeTrees(sealed, ...sides);
  const result = {
    conversation: worktree.name,
    into,
    commit: null,
    changes: null,
    conflicts: [],
    resolving: null,
    warnings: [],
  };
  if (conflicts.length > 0) return { ...result, outcome: 'conflict', conflicts: conflicts.slice(0, MAX_CONFLICTS) };

  const { files, ...lines } = await listChanges(sealed, { from: tip, to: tree, folder: '.' });
  const warnings = warningsOf(
    await unsavedIn(deps, state),
    files.map(({ path }) => path),
    files.length > 0 ? inheritedBy(journal, turns).map(({ name }) => name) : [],
  );
  const review = { review: 'merged', snapshot: snapshot.commit, into } as const;
  if (files.length === 0) {
    if (snapshot.commit !== state.base) recordReview(journal, turns, review);
    return { ...result, outcome: 'unchanged', warnings };
  }
  const commit = await land(git, repository, { branch: into, from: tip, tree }, async () => {
    const made = await commitAsUser(
      refs,
      repository,
      tree,
      tip,
      options.message ?? messageFor(turns),
      options.sign ?? true,
    );
    const authoredAt = Number(await refs.text(['rev-list', '--no-walk', '--no-commit-header', '--format=%at', made]));
    recordMerge(journal, {
      repository: repository.shared,
      authoredAt,
      commit: made,
      snapshot: snapshot.commit,
      worktree: worktree.name,
    });
    return made;
  });
  faultPoint('merge-landed');
  recordReview(journal, turns, { ...review, commit });
  return { ...result, outcome: 'merged', commit, changes: { files: files.length, ...lines }, warnings };
}

function messageFor(turns: StoredTurn[]): string {
  const fresh = turns.filter(
    ({ review, readOnly, startedAt }) => review !== 'merged' && !readOnly && startedAt !== null,
  );
  const [first, ...others] = fresh.length > 0 ? fresh : turns.slice(-1);
  const list = others.map(({ title }) => `- ${title}`).join('\n');
  return `${[first?.title || 'Work by Codex', list, `Turnkeep: ${first?.conversation ?? ''}`].filter(Boolean).join('\n\n')}\n`;
}

async function commitAsUser(
  refs: Git,
  { root }: Checkout,
  tree: string,
  parent: string,
  message: string,
  maySign: boolean,
): Promise<string> {
  const signs = maySign && (await refs.text(['config', '--type=bool', 'commit.gpgsign'], { answers: [1] })) === 'true';
  try {
    return await refs.text(['commit-tree', ...(signs ? ['-S'] : []), '-p', parent, tree], {
      input: [rawPath(message)],
    });
  } catch (error) {
    const cure = signs ? MERGE_ADVICE.unsigned : `Set user.name and user.email for ${root}.`;
    throw new Refusal(
      'conflict',
      `Git could not make the commit, so nothing was merged. ${cure} Git said: ${messageOf(error)}`,
    );
  }
}

function warningsOf(unsaved: string[], changed: string[], inherited: string[]): string[] {
  const hooks = changed.filter((path) => HOOKS.test(path));
  return [
    inherited.length > 0 &&
      `The job began from the files that ${listed(inherited)} left, so what the branch lacked of those came along.`,
    unsaved.length > 0 &&
      `Very large files and the contents of submodules are not merged. They are still in the worktree: ${listed(unsaved)}.`,
    hooks.length > 0 && `The job changed git hooks, which your next commit may run: ${listed(hooks)}.`,
  ].filter((warning) => warning !== false);
}
