/** What the user reads of a turn that is queued, waiting or held: what happened, what is safe, and what to type. */
import type { Facts } from '../../../contract/facts';
import { GOING_DOWN, type PauseReason } from '../../../contract/states';
import type { Pause } from '../../../contract/steps';
import type { Status } from '../../../contract/turn';
import { wayOutOf, type Words } from './ways-out';

interface Case {
  turn: string;
  why: string;
  wayOut: string | null;
  /** Of the pending approval. */
  subject: string;
  resume: string;
  resumeOrStop: string;
}

const STATE_OF = { queue: 'queued', wait: 'waiting', hold: 'held' } as const;
const SIDE_BY_SIDE = 'Wait. To work side by side, send with --new --worktree, or with --new --read-only.';

export const PAUSE_WORDS: Record<PauseReason, (it: Case) => Words> = {
  conversation: () => ['An earlier turn of this conversation comes first.', SIDE_BY_SIDE],
  workspace: () => ['Another turn is writing in this workspace, or in a folder above or below it.', SIDE_BY_SIDE],
  capacity: () => ['The host is running as many turns as it may.', 'Wait, or raise maxRunningTurns in turnkeep.yaml.'],
  // Only the hold has a why.
  dependency: ({ turn, why, resume }) =>
    why === ''
      ? ['It was sent to come after a turn that has not completed yet.', `Wait, or \`turnkeep stop ${turn}\`.`]
      : [`${why} Nothing of it has run.`, `To run it anyway: ${resume}. Or \`turnkeep stop ${turn}\`.`],
  quota: ({ why, resume }) => [
    `The account has reached its usage limit. ${why}`,
    `It goes on by itself. To force one try: ${resume}.`,
  ],
  provider: ({ why, resume }) => [
    `Codex or the model is failing. ${why}`,
    `It goes on by itself. To try now: ${resume}.`,
  ],
  thread_busy: () => ['The thread is open in another Codex.', 'Close it there, and the turn goes on by itself.'],
  source: () => [
    'The chat that asked cannot be reached.',
    'It goes on by itself. `turnkeep doctor` checks the source.',
  ],
  disk: ({ why }) => [why, 'Free some space there, and the turn goes on by itself.'],
  host: ({ why, wayOut, resume }) => [
    `Codex cannot work on this machine just now. ${why} ${wayOut ?? ''}`,
    `It is tried again by itself. To try now: ${resume}.`,
  ],
  host_error: ({ why, resumeOrStop }) => [
    `The turn cannot go on, for a fault on this machine. ${why}`,
    `Mend the cause, and it goes on by itself. \`turnkeep doctor\` may say more. Or ${resumeOrStop}.`,
  ],
  login: () => [
    'Codex is not logged in, or its login has expired.',
    'Run `codex login` (or `npx @openai/codex login`) on the host, and the turn goes on by itself.',
  ],
  approval: ({ turn, why, subject }) => [
    `Codex asks for approval: ${subject}`,
    `\`turnkeep approve ${turn} ${why}\` or \`turnkeep deny ${turn} ${why}\``,
  ],
  images_unsupported: ({ why }) => [
    `The model ${why} takes no images. Nothing was sent, and the request is kept for seven days.`,
    'Give the agent a model that takes images in turnkeep.yaml, and the turn goes on by itself.',
  ],
  unknown_effect: ({ turn, resumeOrStop }) => [
    'A run was cut short, or its end was lost. A tool call may be half done, or all the work finished. Nothing has been repeated.',
    `Read the findings and commands in \`turnkeep show ${turn}\`, and check the workspace. Then ${resumeOrStop}.`,
  ],
  unsettled_effect: ({ why, resumeOrStop }) => [
    `The agent left work unfinished, and it is not clear that going on is safe. ${why}`,
    `Check the workspace. Then ${resumeOrStop}.`,
  ],
  retries_exhausted: ({ why, wayOut, resumeOrStop }) => [
    `${why} ${wayOut ?? ''}`,
    `The work so far is kept. ${resumeOrStop}.`,
  ],
  check: ({ resume }) => [
    'The check says that its result is not known yet.',
    `It is run again by itself, with no model call. To try now: ${resume}.`,
  ],
  check_failing: ({ turn, why, resume }) => [
    `The check has not passed: it ${why}`,
    `Read \`turnkeep show ${turn}\`. For more rounds: ${resume}, with a hint as its text if you have one. Or \`turnkeep stop ${turn}\`.`,
  ],
  check_broken: ({ turn, why, resumeOrStop }) => [
    `The check itself cannot run: it ${why}. The agent was not asked to fix that.`,
    `\`turnkeep show ${turn}\` has its output. Mend the cause. Then ${resumeOrStop}.`,
  ],
  setup_failed: ({ turn, why, resumeOrStop }) => [
    `The worktree is not ready, so the model was not called. Its set-up ${why}`,
    `\`turnkeep log ${turn}\` has the output. A changed setup in turnkeep.yaml is tried by itself. Otherwise ${resumeOrStop}.`,
  ],
  limit: ({ why, resumeOrStop }) => [
    `${why} Its commands were ended, and its work so far is kept.`,
    `A resume allows as much again: ${resumeOrStop}.`,
  ],
  question: ({ turn }) => [
    'The agent waits for your answer. The model gets no request until it has one.',
    `Answer with \`turnkeep resume ${turn} TEXT\`, or \`turnkeep stop ${turn}\`.`,
  ],
  usage_limit: ({ resume }) => [
    'The account has reached its usage limit, and this login does not say when it lifts.',
    `Once there is quota: ${resume}.`,
  ],
  sandbox: ({ why }) => [
    `Codex's sandbox does not work on this machine, so nothing was sent. ${why}`,
    'Allow unprivileged user namespaces. On Ubuntu 24.04: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. ' +
      'The turn then goes on by itself, and `turnkeep doctor` checks it.',
  ],
  thread_lost: ({ why, resumeOrStop }) => [
    `Codex no longer has this conversation's thread. ${why}`,
    `Restore its rollout file, or give the request to a new thread: ${resumeOrStop}.`,
  ],
};

function pauseWords(pause: Pause, { turn, live, goingDown }: Facts): Words {
  if (pause.do === 'queue' && pause.hold !== null) {
    return [`It is behind ${pause.hold}, which is held.`, `See what that needs: \`turnkeep show ${pause.hold}\`.`];
  }
  if (pause.reason === 'capacity' && goingDown) return [GOING_DOWN, 'The turn runs at its next start.'];
  const resume = `\`turnkeep resume ${turn}\``;
  return PAUSE_WORDS[pause.reason]({
    turn,
    why: pause.why ?? '',
    wayOut: wayOutOf(pause.cause),
    subject: live?.approval?.subject ?? '',
    resume,
    resumeOrStop: `${resume}, or \`turnkeep stop ${turn}\``,
  });
}

function iso(time: number | null | undefined): string | null {
  return time == null ? null : new Date(time).toISOString();
}

export function statusOfPause(pause: Pause, facts: Facts, checkAt: number): Status {
  const [detail, next] = pauseWords(pause, facts);
  return {
    state: STATE_OF[pause.do],
    reason: pause.reason,
    detail: detail?.trim() ?? null,
    next,
    nextCheckAt: pause.do === 'queue' ? null : iso(checkAt),
    expectedResetAt: pause.do === 'wait' ? iso(pause.expectedResetAt) : null,
    blockedBy: pause.do === 'queue' ? pause.blockedBy : null,
  };
}
