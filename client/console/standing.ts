/** Where a turn stands, in a word or two. */
import type { TurnSummary } from '../../contract/console';
import type { PauseReason } from '../../contract/states';
import { clock, sentence } from './format';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'merged' | 'dim';

export const PAUSES: Partial<Record<string, string>> = {
  conversation: 'Behind an earlier turn',
  workspace: 'Waiting for its workspace',
  capacity: 'Waiting for a free place',
  dependency: 'Waiting for another turn',
  quota: 'Waiting for quota',
  provider: 'Waiting for the provider',
  thread_busy: 'Open in another Codex',
  source: 'Waiting for the chat',
  disk: 'Waiting for disk space',
  host: 'Waiting for the machine',
  check: 'Waiting for its check',
  login: 'Needs a login',
  approval: 'Approval',
  images_unsupported: 'Model takes no images',
  unknown_effect: 'Cut short',
  unsettled_effect: 'Left unfinished',
  retries_exhausted: 'Out of retries',
  usage_limit: 'Usage limit',
  thread_lost: 'Thread lost',
  sandbox: 'Sandbox broken',
  question: 'Question',
  check_failing: 'Check failing',
  check_broken: 'Check cannot run',
  setup_failed: 'Set-up failed',
  limit: 'Limit reached',
  host_error: 'Fault on the host',
} satisfies Record<PauseReason, string>;

export function standingOf({ state, reason, needs, review, check }: TurnSummary): { words: string; tone: Tone } {
  const paused = PAUSES[reason ?? ''] ?? sentence(reason ?? state);
  if (review !== null) return { words: sentence(review), tone: review === 'merged' ? 'merged' : 'dim' };
  if (needs === 'question') return { words: 'Question', tone: 'warn' };
  switch (state) {
    case 'held':
      return { words: paused, tone: needs === 'check' ? 'bad' : 'warn' };
    case 'queued':
    case 'waiting':
      return { words: paused, tone: 'dim' };
    case 'running':
      return { words: 'Running', tone: 'busy' };
    case 'completed':
      if (reason === 'unfinished') return { words: 'Unfinished', tone: 'warn' };
      return { words: check?.state === 'passed' ? 'Passed' : 'Done', tone: 'good' };
    default:
      return { words: sentence(state), tone: state === 'failed' ? 'bad' : 'dim' };
  }
}

const DOING = { command: '$ ', patch: 'Editing ', message: '', check: 'Checking: ', setup: 'Setting up: ' };

/** What an open turn is doing, or when it goes on. */
export function activityOf(summary: TurnSummary): string {
  const { state, doing, expectedResetAt, nextCheckAt, blockedBy } = summary;
  if (state === 'running') return doing ? DOING[doing.kind] + doing.text : 'Thinking';
  const { words } = standingOf(summary);
  if (expectedResetAt) return `${words}, which returns at ${clock(expectedResetAt)}`;
  if (blockedBy) return `${words}: ${blockedBy}`;
  return nextCheckAt ? `${words}, next try at ${clock(nextCheckAt)}` : words;
}
