/** The activity that carries out each step. */
import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Facts, ActivityResult, Probes } from '../contract/facts';
import type { RunKind } from '../contract/states';
import type { JournalActivities, OutsideActivities, Pause, Step } from '../contract/steps';
import { PLAIN_NAMES, waitStamp } from '../contract/temporal';
import { closingOf } from './decisions/ending';

export type Action = Exclude<Step, Pause | { do: 'close' }>;
export type Result = ActivityResult & { seen?: Partial<Probes> };

/** These are retried until they succeed, so a full disk delays a turn and loses nothing. */
export function journal(summary: string, facts?: Facts): JournalActivities {
  const activities = proxyLocalActivities<JournalActivities>({
    summary,
    startToCloseTimeout: '1 minute',
    retry: { initialInterval: '200ms', maximumInterval: '10s' },
    localRetryThreshold: '2s',
  });
  if (!facts?.plainTimeline) return activities;
  return new Proxy(activities, {
    get: (_, name: string): unknown => Reflect.get(activities, PLAIN_NAMES[name] ?? name),
  });
}

function outside(summary: string): OutsideActivities {
  return proxyActivities<OutsideActivities>({
    summary,
    startToCloseTimeout: '365 days',
    heartbeatTimeout: '10s',
    retry: { maximumAttempts: 1 },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

const PROBES: Record<keyof Probes, string> = {
  source: 'Check that the request is still wanted',
  login: 'See whether the login has changed',
  obstacle: 'See whether the thread can be opened',
  gaps: 'See what the thread has lost',
  images: 'Check that the model takes images',
  inventory: 'List what the turn has done',
  original: 'Read the answer back from the thread',
};

const RUNS: Record<RunKind, string> = {
  first: 'Codex works on the request',
  continue: 'Codex goes on',
  inspect: 'Codex looks around, read-only',
  remainder: 'Codex does what it left unfinished',
  repair: 'Codex repairs its handoff',
  fix: 'Codex fixes what the check found',
};

const COMMANDS = { check: 'check', setup: "worktree's set-up" };

/** Undefined for a step that only writes the journal. */
export function actOutside(step: Action, { turn, live }: Facts): Promise<Result> | undefined {
  switch (step.do) {
    case 'look':
      return outside(PROBES[step.at]).look(turn, step.at);
    case 'read_quota':
      return outside('Read the quota, with no model call').readQuota(turn, step.readings);
    case 'make_worktree':
      return outside('Make the worktree').makeWorktree(turn, step.withConflicts);
    case 'run':
      return outside(`${RUNS[step.plan.kind]} (${step.plan.kind}-${step.plan.n})`).run(turn, step.plan);
    case 'follow':
      return outside('Rejoin the Codex run').follow(turn);
    case 'interrupt':
      return outside(live?.asleep ? 'Pause the run for its question' : 'Interrupt the silent run').interrupt(turn);
    case 'run_command':
      return outside(`Run the ${COMMANDS[step.kind]}`).runCommand(turn, step.kind, step.n);
    case 'follow_command':
      return outside(`Rejoin the ${COMMANDS[step.kind]}`).followCommand(turn);
    case 'cut_off':
      return outside(`End the run and its commands at a limit: ${step.limit}`).cutOff(turn, step.limit);
    case 'halt':
      return outside('End the run and its commands').halt(turn);
    case 'snapshot':
      return outside('Take a snapshot of the workspace').snapshot(turn);
    case 'keep_original':
      return outside('Keep the answer for a repair').keepOriginal(turn);
    case 'deliver':
      return outside(`Deliver ${step.key}`).deliver(turn, step.key);
    default:
      return undefined;
  }
}

export function actOnJournal(step: Action, facts: Facts): Promise<Result> {
  const { turn, version, gates, lineage, stop } = facts;
  const row = (summary: string): JournalActivities => journal(summary, facts);
  const basis = { turn, version };
  switch (step.do) {
    case 'join_line':
      return row('Line up: the turns before it are done').joinLine(basis);
    case 'take':
      return row('Take the workspace and a place to run, if free').take(
        basis,
        step.withoutModel ? null : waitStamp(gates),
      );
    case 'publish':
      return row('The check passed: let the answer out').publish(basis);
    case 'release':
      return row('Free the workspace for the next turn').release(basis);
    case 'withdraw':
      return row(`Withdraw the request: ${step.cause}`).withdraw(turn, step.cause);
    case 'refuse_images':
      return row('The model takes no images').refuseImages(basis, step.model);
    case 'rejoin_queue':
      return row('Go back into the queue').rejoinQueue(basis);
    case 'hand_off':
      return row('Hand work to another agent').handOff(basis, step.index, step.repaired, lineage.handedOn);
    case 'block_handoff':
      return row('Block a handoff').blockHandoff(basis, step.index, step.why);
    case 'finish':
      return row(`End as ${step.state}`).finish(basis, closingOf(step, { stop }));
    default:
      throw new Error(`No journal activity carries out "${step.do}".`);
  }
}
