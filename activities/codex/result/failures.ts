/** Codex's errors, in our words. Only what is known to be final is `refused`. None says whether anything ran. */
import { z } from 'zod';
import type { FailureCause, RunOutcome } from '../../../contract/states';
import { NO_DESCRIPTORS, readErrorText } from './error-text';
import type { TurnError } from '../server/protocol';

export interface Failure {
  outcome: RunOutcome;
  error: string;
  cause?: FailureCause;
  /** For `provider`: whether every request would fail now, or this one alone. The error may not say. */
  strikes?: 'all' | 'this' | 'unknown';
}

type Verdict = Omit<Failure, 'error'> & { error?: string };

const OUTAGE: Verdict = { outcome: 'provider', strikes: 'all' };
const UNKNOWN: Verdict = { outcome: 'provider', strikes: 'unknown' };
const LIMIT: Verdict = { outcome: 'usage_limit' };
const LOGIN: Verdict = { outcome: 'login' };
const POLICY: Verdict = { outcome: 'refused', cause: 'policy' };

/** Every kind of error in Codex's protocol. Those that are `by_text` say little, and their status and message decide. */
export const ERROR_KINDS: Record<string, Verdict | 'by_text' | undefined> = {
  usageLimitExceeded: LIMIT,
  apiKeySpendLimitExceeded: LIMIT,
  projectSpendLimitExceeded: LIMIT,
  organizationSpendLimitExceeded: LIMIT,
  unauthorized: LOGIN,
  rateLimitExceeded: OUTAGE,
  serverOverloaded: OUTAGE,
  internalServerError: OUTAGE,
  flexUnavailable: OUTAGE,
  policyCapacityUnavailable: OUTAGE,
  contextWindowExceeded: {
    outcome: 'context_overflow',
    cause: 'thread_size',
    error: "The conversation outgrew the model's context.",
  },
  sessionBudgetExceeded: { outcome: 'refused', cause: 'thread_size' },
  modelNotFound: { outcome: 'refused', cause: 'model' },
  badRequest: { outcome: 'refused' },
  inferenceHookDenied: POLICY,
  cyberPolicy: POLICY,
  bioPolicy: POLICY,
  misalignmentPolicyViolation: POLICY,
  tooManyDenials: POLICY,
  httpConnectionFailed: 'by_text',
  responseStreamConnectionFailed: 'by_text',
  responseStreamDisconnected: 'by_text',
  responseTooManyFailedAttempts: 'by_text',
  threadRollbackFailed: 'by_text',
  sandboxError: 'by_text',
  activeTurnNotSteerable: 'by_text',
  other: 'by_text',
};

/** What Codex files under a kind that would mislead, or under none. The first match counts. */
const KNOWN_TEXTS: [RegExp, Verdict][] = [
  [NO_DESCRIPTORS, { ...OUTAGE, cause: 'descriptors', error: 'It has run out of file descriptors.' }],
  [
    /To use Codex with your ChatGPT plan|usage_not_included/,
    { outcome: 'refused', cause: 'plan', error: "This account's plan does not include Codex." },
  ],
  [
    /invalid_encrypted_content/,
    { outcome: 'refused', cause: 'other_account', error: 'This conversation was begun under another account.' },
  ],
  [/invalid_json_schema|Invalid schema for response_format/, { outcome: 'refused', cause: 'schema' }],
  [/model is not supported when using Codex|model_not_found/, { outcome: 'refused', cause: 'model' }],
  [
    /reason: content_filter/,
    {
      outcome: 'provider',
      strikes: 'this',
      cause: 'content_filter',
      error: "The provider's content filter cut the answer off.",
    },
  ],
  [
    /reason: max_output_tokens/,
    {
      outcome: 'provider',
      strikes: 'this',
      cause: 'output_limit',
      error: "The answer outgrew the model's limit on output.",
    },
  ],
  [/routing discovery unauthorized/, LOGIN],
  [/routing discovery (failed|timed out)/, { ...OUTAGE, error: 'The provider cannot be reached.' }],
];
const BROKEN_CONNECTION =
  /stream disconnected|timed out|connection (failed|closed|reset|refused)|error sending request/i;

const transportSchema = z.record(z.string(), z.object({ httpStatusCode: z.number().nullish() }));

export function failureOf(error: TurnError | null | undefined, promptRejected = false): Failure {
  const { message = '', codexErrorInfo: info } = error ?? {};
  const { sentence, body } = readErrorText(message);
  const [kind = 'other', details] =
    typeof info === 'string' ? [info] : (Object.entries(transportSchema.safeParse(info).data ?? {})[0] ?? []);
  // A page is never the provider's word, whatever its status.
  const byKind =
    Object.hasOwn(ERROR_KINDS, kind) && !(kind === 'badRequest' && body === 'page') ? ERROR_KINDS[kind] : undefined;
  const known = KNOWN_TEXTS.find(([pattern]) => pattern.test(message))?.[1] ?? (promptRejected ? POLICY : undefined);
  if (known || typeof byKind === 'object') return { error: sentence, ...(known ?? (byKind as Verdict)) };

  const status = details?.httpStatusCode ?? (Number(/unexpected status (\d{3})/.exec(message)?.[1]) || null);
  return { error: sentence, ...byText(status, body, message, details?.httpStatusCode !== undefined) };
}

function byText(status: number | null, body: 'json' | 'page' | null, message: string, inTransport: boolean): Verdict {
  if (status === 401) return LOGIN;
  if (status === 413) return { outcome: 'too_large', cause: 'thread_size' };
  if (body === 'page') return OUTAGE;
  if (status !== null) return status < 400 || status === 408 || status === 429 || status >= 500 ? OUTAGE : UNKNOWN;
  // Codex passes the body of a 400 on as it is, and that of no other status.
  if (body === 'json' && message.startsWith('{')) return { outcome: 'refused' };
  return inTransport || BROKEN_CONNECTION.test(message) ? OUTAGE : UNKNOWN;
}
