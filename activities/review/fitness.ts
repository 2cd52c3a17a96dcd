/** Whether a worktree's work may be merged without force. It includes that of the jobs that it was made from. */
import { MERGE_ADVICE } from '../../contract/jobs/merge-advice';
import { Refusal } from '../../contract/refusal';
import { verdictOf } from '../../contract/policy';
import { commandsOf } from '../journal/jobs/commands';
import { checkOf } from '../journal/jobs/job';
import { dependenciesOf } from '../journal/queue/dependencies';
import { turnsInWorktree } from '../journal/review/reviews';
import type { Journal } from '../journal/store/journal';
import { conversationOf, type StoredTurn } from '../journal/store/turns';
import type { Snapshot } from '../snapshots/store';

/** The turns, not merged yet, from whose snapshots the worktree of `turns` was made, directly or not. */
export function inheritedBy(journal: Journal, turns: StoredTurn[]): StoredTurn[] {
  const sourcesOf = (all: StoredTurn[]): StoredTurn[] => dependenciesOf(journal, all[0]?.name ?? '');
  // A map's loop also visits what is added during it.
  const found = new Map(sourcesOf(turns).map((turn) => [turn.name, turn]));
  for (const turn of found.values()) {
    const { worktree } = conversationOf(journal, turn);
    const further = worktree && turn.review !== 'merged' ? sourcesOf(turnsInWorktree(journal, worktree)) : [];
    for (const each of further) found.set(each.name, each);
  }
  return [...found.values()].filter(({ review, startedAt }) => review !== 'merged' && startedAt !== null);
}

/** The latest check must have passed, and on the very files that are to be merged. */
export function mustBeFit(journal: Journal, turns: StoredTurn[], { tree }: Snapshot): void {
  const checked = turns.findLast((turn) => checkOf(turn) !== null && turn.startedAt !== null);
  const pass = checked && passOf(journal, checked);
  if (checked && !pass) refuse(`The check of ${checked.name} has not passed.`);
  if (checked && !(pass?.files ?? tree).startsWith(tree))
    refuse(`The check of ${checked.name} passed, but the files have changed since.`);
  for (const turn of inheritedBy(journal, turns)) {
    if (turn.review === 'discarded') refuse(`It has the work of ${turn.name}, which was discarded.`);
    if (checkOf(turn) !== null && !passOf(journal, turn))
      refuse(`It has the work of ${turn.name}, whose check has not passed.`);
  }
}

function passOf(journal: Journal, { name }: StoredTurn): { files: string | null } | null {
  const last = commandsOf(journal, name, 'check').at(-1);
  return last?.ending && verdictOf(last.ending) === 'passed' ? { files: last.filesAfter } : null;
}

function refuse(why: string): never {
  throw new Refusal('conflict', `${why} Nothing was merged. ${MERGE_ADVICE.unfit}`);
}
