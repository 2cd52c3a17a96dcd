/** What the user reads for each pause and ending: what happened, what is safe, and what to type. */
import type { Facts } from '../../contract/facts';
import type { FailureCause } from '../../contract/states';
import type { Finish, Notice, Pause } from '../../contract/steps';
import type { Status } from '../../contract/turn';
import { FAILED_READINGS_SHOWN } from './quota';

type Words = [detail: string | null, next: string | null];

const STATE_OF = { queue: 'queued', wait: 'waiting', hold: 'held' } as const;
const SIDE_BY_SIDE = 'Wait. To work side by side, send with --new --worktree, or with --new --read-only.';

const WAY_OUT: Record<FailureCause, string> = {
  content_filter: 'Reword the request, in a new conversation if the filter objects to an earlier turn.',
  output_limit: 'Ask for a shorter answer, or for the work in smaller steps.',
  policy: 'Reword the request, in a new conversation if the objection is to an earlier turn.',
  hook: "Change the request, or the hook in Codex's config.",
  other_account: 'Start a new conversation, or log in with the account that began this one.',
  schema: 'Give each object in the schema "additionalProperties": false, and list all its keys under "required".',
  plan: 'Change the plan, or run `codex login` with another account.',
  model: "Name another model in turnkeep.yaml, or in Codex's config.",
  thread_size: 'Start a new conversation, with a shorter request if this one is large.',
};

function wayOutOf(cause: FailureCause | undefined): string | null {
  return cause === undefined ? null : WAY_OUT[cause];
}

function iso(time: number | null | undefined): string | null {
  return time == null ? null : new Date(time).toISOString();
}

function pauseWords(pause: Pause, { turn, live }: Facts): Words {
  const why = pause.why ?? '';
  const resume = `\`turnkeep resume ${turn}\``;
  const resumeOrStop = `${resume}, or \`turnkeep stop ${turn}\``;
  if (pause.do === 'queue' && pause.hold !== null) {
    return [`It is behind ${pause.hold}, which is held.`, `See what that needs: \`turnkeep show ${pause.hold}\`.`];
  }
  switch (pause.reason) {
    case 'conversation':
      return ['An earlier turn of this conversation comes first.', SIDE_BY_SIDE];
    case 'workspace':
      return ['Another turn is writing in this workspace.', SIDE_BY_SIDE];
    case 'capacity':
      return ['The host is running as many turns as it may.', 'Wait, or raise maxRunningTurns in turnkeep.yaml.'];
    case 'quota':
      return [`The account has reached its usage limit. ${why}`, `It goes on by itself. To force one try: ${resume}.`];
    case 'provider':
      return [`Codex or the model is failing. ${why}`, `It goes on by itself. To try now: ${resume}.`];
    case 'thread_busy':
      return ['The thread is open in another Codex.', 'Close it there, and the turn goes on by itself.'];
    case 'source':
      return ['The chat that asked cannot be reached.', 'It goes on by itself. `turnkeep doctor` checks the source.'];
    case 'login':
      return [
        'Codex is not logged in, or its login has expired.',
        'Run `codex login` (or `npx @openai/codex login`) on the host, and the turn goes on by itself.',
      ];
    case 'approval':
      return [
        `Codex asks for approval: ${live?.approval?.subject ?? ''}`,
        `\`turnkeep approve ${turn} ${why}\` or \`turnkeep deny ${turn} ${why}\``,
      ];
    case 'images_unsupported':
      return [
        `The model ${why} takes no images. Nothing was sent, and the request is kept for seven days.`,
        'Give the agent a model that takes images in turnkeep.yaml, and the turn goes on by itself.',
      ];
    case 'unknown_effect':
      return [
        'A run was cut short, and a tool call may have been left half done. Nothing has been repeated.',
        `Read the findings and commands in \`turnkeep show ${turn}\`, and check the workspace. Then ${resumeOrStop}.`,
      ];
    case 'unsettled_effect':
      return [
        `The agent left work unfinished, and it is not clear that going on is safe. ${why}`,
        `Check the workspace. Then ${resumeOrStop}.`,
      ];
    case 'retries_exhausted':
      return [`${why} ${wayOutOf(pause.cause) ?? ''}`, `The work so far is kept. ${resumeOrStop}.`];
    case 'question':
      return [
        'The agent waits for your answer. The model gets no request until it has one.',
        `Answer with \`turnkeep resume ${turn} TEXT\`, or \`turnkeep stop ${turn}\`.`,
      ];
    case 'usage_limit':
      return [
        'The account has reached its usage limit, and this login does not say when it lifts.',
        `Once there is quota: ${resume}.`,
      ];
    case 'sandbox':
      return [
        `Codex's sandbox does not work on this machine, so nothing was sent. ${why}`,
        'Allow unprivileged user namespaces. On Ubuntu 24.04: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. ' +
          'The turn then goes on by itself, and `turnkeep doctor` checks it.',
      ];
    case 'thread_lost':
      return [
        `Codex no longer has this conversation's thread. ${why}`,
        `Restore its rollout file, or give the request to a new thread: ${resumeOrStop}.`,
      ];
  }
}

function endingWords({ state, reason, why, cause }: Finish): Words {
  const again = 'Send it again if it is still wanted.';
  const goOn = 'To go on from there, send a new request in the same conversation.';
  switch (reason) {
    case null:
      return state === 'stopped' ? ['It was stopped. What it had done stays done.', goOn] : [null, null];
    case 'edited':
      return ['The request was changed after it was sent, so nothing more was started.', again];
    case 'deleted':
      return ['The message that asked was deleted. What had been done stays done.', again];
    case 'forbidden':
      return ['The sender may no longer ask this agent, or the agent has left the config.', again];
    case 'schema_mismatch':
      return [`The answer does not fit the schema: ${why ?? ''}`, 'The answer is kept as it came.'];
    case 'images_unsupported':
      return [`The model ${why ?? ''} takes no images. Nothing was sent.`, 'Send it to an agent that takes images.'];
    case 'images_expired':
      return ['For seven days the agent took no images. Nothing was sent.', again];
    case 'images_changed':
      return ['The stored images are not the ones that were sent, so the model was given none.', again];
    case 'images_dispatched':
      return ['The journal shows a run beside the refusal of the images, so the request was not sent again.', again];
    case 'superseded':
      return [
        'Work is left unfinished, and the same request is waiting in this conversation.',
        'Wait for that turn, which does the rest.',
      ];
    case 'report_refused':
      return [`The agent's report was ignored: ${why ?? ''}`, `Nothing was handed on or continued. ${goOn}`];
    case 'handoff_blocked':
      return [`The work meant for ${why ?? ''} was not handed on.`, '`turnkeep show` has the cause and the brief.'];
    case 'question':
      return [null, 'The agent asks a question. Answer with a new request in the same conversation.'];
    case 'wordless':
      return ['The agent ended the turn without a word.', `\`turnkeep show\` has what it did. ${goOn}`];
    case 'unfinished':
      return ['The agent went on once, and still left work unfinished.', 'Ask for the rest.'];
    case 'original_not_kept':
      return [`A malformed brief could not be kept for repair (${why ?? ''}).`, 'Send the brief by hand.'];
    case 'workspace_missing':
      return [why, `Restore the folder, or send with --new --cd. ${again}`];
    case 'refused':
      return [why ?? 'Codex refused the run and gave no reason.', wayOutOf(cause) ?? `Mend the cause. ${again}`];
    default:
      return [why, `Mend the cause. ${again}`];
  }
}

export function statusOfPause(pause: Pause, facts: Facts, lookAt: number): Status {
  const [detail, next] = pauseWords(pause, facts);
  return {
    state: STATE_OF[pause.do],
    reason: pause.reason,
    detail: detail?.trim() ?? null,
    next,
    nextCheckAt: pause.do === 'queue' ? null : iso(lookAt),
    expectedResetAt: pause.do === 'wait' ? iso(pause.expectedResetAt) : null,
    blockedBy: pause.do === 'queue' ? pause.blockedBy : null,
  };
}

export function statusOfEnding(step: Finish): Status {
  const [detail, next] = endingWords(step);
  // A completed turn needs no reason: the detail has what is worth knowing.
  const reason = step.state === 'completed' ? null : step.reason;
  return { state: step.state, reason, detail, next, nextCheckAt: null, expectedResetAt: null, blockedBy: null };
}

/** One notice for each kind of wait, however often it returns, and one for each hold. */
export function noticeOf(pause: Pause, { turn, gates, runs, resumes }: Facts): Notice | null {
  if (pause.do === 'queue') return pause.hold === null ? null : { key: 'behind_hold', repeat: true };
  if (pause.reason === 'quota' && (gates.quota?.failedReadings ?? 0) >= FAILED_READINGS_SHOWN) {
    return { key: 'quota/unreadable', repeat: false };
  }
  if (pause.do === 'wait') return pause.reason === 'source' ? null : { key: pause.reason, repeat: false };
  const shared = pause.reason === 'login' ? gates.login : pause.reason === 'usage_limit' ? gates.quota : null;
  const occasion = pause.reason === 'approval' ? pause.why : `${runs.length}.${resumes.length}`;
  const key = pause.reason === 'images_unsupported' ? pause.reason : `${pause.reason}/${occasion ?? ''}`;
  return { key, repeat: shared !== null && shared.failedTurn !== turn };
}
