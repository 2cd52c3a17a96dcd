/** What the user reads of a turn that has ended. */
import { STOPPED } from '../../../contract/policy';
import type { EndingReason } from '../../../contract/states';
import type { Finish } from '../../../contract/steps';
import type { Status } from '../../../contract/turn';
import { wayOutOf, type Words } from './ways-out';

const AGAIN = 'Send it again if it is still wanted.';
const GO_ON = 'To go on from there, send a new request in the same conversation.';

export const ENDING_WORDS: Record<EndingReason, (it: { why: string; wayOut: string | null }) => Words> = {
  edited: () => ['The request was changed after it was sent, so nothing more was started.', AGAIN],
  deleted: () => ['The message that asked was deleted. What had been done stays done.', AGAIN],
  forbidden: () => ['The sender may no longer ask this agent, or the agent has left the config.', AGAIN],
  schema_mismatch: ({ why }) => [`The answer does not fit the schema: ${why}`, 'The answer is kept as it came.'],
  images_unsupported: ({ why }) => [
    `The model ${why} takes no images. Nothing was sent.`,
    'Send it to an agent that takes images.',
  ],
  images_expired: () => ['For seven days the agent took no images. Nothing was sent.', AGAIN],
  images_changed: () => ['The stored images are not the ones that were sent, so the model was given none.', AGAIN],
  images_dispatched: () => [
    'The journal shows a run beside the refusal of the images, so the request was not sent again.',
    AGAIN,
  ],
  superseded: () => [
    'Work is left unfinished, and the same request is waiting in this conversation.',
    'Wait for that turn, which does the rest.',
  ],
  report_refused: ({ why }) => [
    `The agent's report was ignored: ${why}`,
    `Nothing was handed on or continued. ${GO_ON}`,
  ],
  handoff_blocked: ({ why }) => [
    `The work meant for ${why} was not handed on.`,
    '`turnkeep show` has the cause and the brief.',
  ],
  question: () => [null, 'The agent asks a question. Answer with a new request in the same conversation.'],
  wordless: () => ['The agent ended the turn without a word.', `\`turnkeep show\` has what it did. ${GO_ON}`],
  unfinished: () => ['The agent went on once, and still left work unfinished.', 'Ask for the rest.'],
  original_not_kept: ({ why }) => [
    `A malformed brief could not be kept for repair (${why}).`,
    'Send the brief by hand.',
  ],
  workspace_missing: ({ why }) => [why, `Restore the folder, or send with --new --cd. ${AGAIN}`],
  refused: ({ why, wayOut }) => [
    why || 'Codex refused the run and gave no reason.',
    wayOut ?? `Mend the cause. ${AGAIN}`,
  ],
};

function endingWords({ state, reason, why, cause }: Finish): Words {
  if (reason !== null) return ENDING_WORDS[reason]({ why: why ?? '', wayOut: wayOutOf(cause) });
  return state === 'stopped' ? [STOPPED.standing.detail, STOPPED.standing.next] : [null, null];
}

export function statusOfEnding(step: Finish): Status {
  const [detail, next] = endingWords(step);
  // A completed turn needs no reason: the detail has what is worth knowing.
  const reason = step.state === 'completed' ? null : step.reason;
  return { state: step.state, reason, detail, next, nextCheckAt: null, expectedResetAt: null, blockedBy: null };
}
