/** Bringing a worktree's files into a branch, as one commit of the user's. */
import { verdictOf } from '../../contract/policy';
import { messageOf, Refusal } from '../../contract/refusal';
import type { Merged, MergeOptions } from '../../contract/review';
import { faultPoint } from '../fault-points';
import { commandsOf } from '../journal/jobs/commands';
import { checkOf } from '../journal/jobs/job';
import { mergesInto, recordMerge, recordReview } from '../journal/review/reviews';
import type { Journal } from '../journal/store/journal';
import type { StoredTurn } from '../journal/store/turns';
import type { StoredWorktree } from '../journal/store/worktrees';
import type { Checkout } from '../snapshots/git/checkout';
import { type Git, rawPath } from '../snapshots/git/run';
import type { Sealed } from '../snapshots/git/sealed';
import { mergeTrees } from '../workspaces/combine';
import { listed } from '../workspaces/listed';
import { commitAt } from '../workspaces/repository';
import { listChanges } from './diffs';
import { land } from './landing';
import { type ReviewDependencies, stateOf, unsavedIn, type WorktreeState } from './worktree-state';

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
  if (!options.force) mustHavePassed(journal, turns, state);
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
  const { tree, conflicts } = await mergeTrees(
    sealed,
    ...(await withEarlierMerges(journal, sealed, worktree.name, tip, snapshot.commit)),
  );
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
    recordMerge(journal, {
      repository: repository.shared,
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

/** The latest check must have passed, and on the very files that are to be merged. */
function mustHavePassed(journal: Journal, turns: StoredTurn[], { snapshot }: WorktreeState): void {
  const checked = turns.findLast((turn) => checkOf(turn) !== null && turn.startedAt !== null);
  if (!checked) return;
  const last = commandsOf(journal, checked.name, 'check').at(-1);
  const hasPassed = !!last?.ending && verdictOf(last.ending) === 'passed';
  if (hasPassed && (last.filesAfter ?? snapshot.tree).startsWith(snapshot.tree)) return;
  const why = hasPassed ? 'passed, but the files have changed since' : 'has not passed';
  throw new Refusal(
    'conflict',
    `The check of ${checked.name} ${why}. Nothing was merged. To merge it anyway, give --force.`,
  );
}

/** Stand-ins for the two sides, with the parents that they would have if earlier merges had kept their history. */
async function withEarlierMerges(
  journal: Journal,
  sealed: Sealed,
  worktree: string,
  tip: string,
  snapshot: string,
): Promise<[string, string]> {
  const { git, checkout } = sealed;
  const known = mergesInto(journal, checkout.shared);
  const landed = [];
  if (known.length > 0) {
    // Only what the job's own history lacks can matter.
    const ahead = new Set((await git.text(['rev-list', '--max-count=100000', tip, `^${snapshot}`])).split('\n'));
    for (const each of known) if (ahead.has(each.commit) && (await commitAt(git, each.snapshot))) landed.push(each);
  }
  const standIn = async (commit: string, others: string[]): Promise<string> =>
    others.length === 0
      ? commit
      : sealed.commit(`${commit}^{tree}`, [commit, ...others], Math.floor(Date.now() / 1000));
  const own = landed.findLast((each) => each.worktree === worktree);
  const latest = landed.filter((each) => each.worktree !== worktree || each === own);
  return [
    await standIn(
      tip,
      latest.map((each) => each.snapshot),
    ),
    await standIn(snapshot, own ? [own.snapshot] : []),
  ];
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
    const cure = signs
      ? 'If the host cannot reach your key, give --no-sign.'
      : `Set user.name and user.email for ${root}.`;
    throw new Refusal(
      'conflict',
      `Git could not make the commit, so nothing was merged. ${cure} Git said: ${messageOf(error)}`,
    );
  }
}

function warningsOf(unsaved: string[], changed: string[]): string[] {
  const hooks = changed.filter((path) => HOOKS.test(path));
  return [
    unsaved.length > 0 &&
      `Very large files and the contents of submodules are not merged. They are still in the worktree: ${listed(unsaved)}.`,
    hooks.length > 0 && `The job changed git hooks, which your next commit may run: ${listed(hooks)}.`,
  ].filter((warning) => warning !== false);
}
