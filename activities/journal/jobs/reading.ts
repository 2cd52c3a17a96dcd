/** A turn's check and set-up, as decisions and people read them. */
import type { CommandFacts, JobFacts } from '../../../contract/facts';
import { DEFAULT_ROUNDS } from '../../../contract/jobs/job';
import { isOnThread, isRound, verdictOf } from '../../../contract/policy';
import type { Check } from '../../../contract/turn';
import type { HostSettings } from '../host-settings';
import { type SentRun, sentRuns } from '../runs/runs';
import type { Journal } from '../store/journal';
import type { StoredTurn } from '../store/turns';
import { commandsOf, outputOf, type StoredCommand } from './commands';
import { hasUnpublishedDraft } from './drafts';
import { checkOf, jobOf } from './job';
import { dueSetup } from './setup';

const LAST_WORDS_LENGTH = 300;

function factsOf({ seq, changed, ending }: StoredCommand): CommandFacts {
  return { seq, changed, ending };
}

/** A day of waiting is hundreds of tries, and all the facts go through Temporal at each step. */
function withoutRepeats(checks: StoredCommand[], marks: number[]): StoredCommand[] {
  const isNotKnown = (each?: StoredCommand): boolean => !!each?.ending && verdictOf(each.ending) === 'not_known';
  return checks.filter((check, index) => {
    const before = checks[index - 1];
    const opensSeries = marks.some((seq) => seq > (before?.seq ?? 0) && seq < check.seq);
    return opensSeries || ![before, check, checks[index + 1]].every(isNotKnown);
  });
}

/** `marks` are the journal positions of the turn's runs and resumes. */
export function jobFacts(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  marks: number[],
): JobFacts | undefined {
  const setup = dueSetup(journal, settings, turn);
  const all = commandsOf(journal, turn.name);
  const hasCheck = checkOf(turn) !== null;
  if (!setup && !hasCheck && all.length === 0) return undefined;
  const checks = all.filter(({ kind }) => kind === 'check');
  const setups = all.filter(
    ({ kind, command, made }) => kind === 'setup' && command === setup?.command && made === setup.worktree.made,
  );
  const lastSetup = setups.at(-1);
  const lastWords = lastSetup ? outputOf(journal, lastSetup).trim().slice(-LAST_WORDS_LENGTH).toWellFormed() : '';
  return {
    started: all.length,
    live: all.find(({ ending }) => ending === null)?.kind ?? null,
    check: hasCheck
      ? {
          maxRounds: jobOf(turn).maxRounds ?? DEFAULT_ROUNDS,
          tries: withoutRepeats(checks, marks).map(factsOf),
          hasDraft: hasUnpublishedDraft(journal, turn.name),
        }
      : null,
    setup: setup && { tries: setups.map(factsOf), lastWords },
  };
}

const STATE_OF = {
  passed: 'passed',
  failed: 'failed',
  broken: 'failed',
  not_known: 'pending',
  cut_short: 'pending',
} as const;

export function checkView(
  journal: Journal,
  turn: StoredTurn,
  runs: SentRun[] = sentRuns(journal, turn.name),
): Check | null {
  const command = checkOf(turn);
  if (command === null) return null;
  const checks = commandsOf(journal, turn.name, 'check');
  const last = checks.findLast(({ ending }) => ending !== null);
  const isCurrent = last === checks.at(-1) && (last?.seq ?? 0) > (runs.findLast(isOnThread)?.seq ?? 0);
  const isGivenUp = turn.reason === 'check_failing' || turn.reason === 'check_broken';
  return {
    command,
    state: isGivenUp ? 'failed' : last?.ending && isCurrent ? STATE_OF[verdictOf(last.ending)] : 'pending',
    rounds: runs.filter(isRound).length,
    exitCode: last?.ending?.exitCode ?? null,
    output: last ? outputOf(journal, last) : null,
  };
}
