/** All that can be learnt about why Codex gave a run up. */
import type { SentRun } from '../../journal/runs/runs';
import type { RunFailure } from '../../runs/run-report';
import type { Connection } from '../server/connection';
import { resetTimeIn, retryDelayIn } from './error-text';
import { failureOf } from './failures';
import type { Login } from '../server/login';
import type { NativeTurn } from '../server/protocol';
import { backendAnswers, MAIN_LIMIT } from '../server/quota';
import type { RolloutTail } from '../rollout/rollout';

interface Evidence {
  native: NativeTurn;
  tail: RolloutTail | null;
  /** How long Codex waited before its last try. */
  retryDelayMs: number;
  /** The model began an item. One that broke off halfway is not in the rollout file. */
  gotThrough: boolean;
  login: Login;
}

/** Codex's own back-off stays below this, so a longer wait is one that the provider asked for. */
const OWN_BACK_OFF_MS = 4000;
const LONGEST_RETRY_AFTER_MS = 24 * 60 * 60 * 1000;

export async function readFailure(
  connection: Connection | null,
  { dispatch }: SentRun,
  { native, tail, retryDelayMs, gotThrough, login }: Evidence,
): Promise<RunFailure> {
  const { strikes, ...ending } = failureOf(native.error, tail?.promptRejected);
  const message = native.error?.message ?? '';
  // Codex gives the time in whole seconds.
  const failedAt = Math.min(Date.now(), ((native.completedAt ?? Infinity) + 1) * 1000);
  if (ending.outcome === 'usage_limit') {
    const limitId = tail?.limitId === MAIN_LIMIT ? undefined : (tail?.limitId ?? undefined);
    return { ending, limitId, resetAt: tail?.exhaustedUntil ?? resetTimeIn(message, failedAt) };
  }
  if (ending.outcome === 'login') {
    const isOwn =
      login.fingerprint !== dispatch.login && login.account === dispatch.account && login.writtenAt <= failedAt;
    return { ending, resetAt: null, renewedLogin: isOwn ? login.fingerprint : undefined };
  }
  if (ending.outcome !== 'provider') return { ending, resetAt: null };

  const delayMs = retryDelayIn(message) ?? (retryDelayMs > OWN_BACK_OFF_MS ? retryDelayMs : null);
  const retryAt = delayMs === null ? undefined : Math.ceil(failedAt + Math.min(delayMs, LONGEST_RETRY_AFTER_MS));
  const brokeOff = (gotThrough || !!tail?.hasOutput) && tail?.endedCalls === 0 && delayMs === null;
  const providerWasUp =
    strikes === 'this' ||
    brokeOff ||
    (strikes === 'unknown' && connection !== null && (await backendAnswers(connection)));
  return { ending: { ...ending, providerWasUp, retryAt }, resetAt: null };
}
