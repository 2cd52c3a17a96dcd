import { WebAPIHTTPError, WebAPIPlatformError, WebAPIRateLimitedError, WebAPIRequestError } from '@slack/web-api';
import { messageOf } from '../../../../../contract/refusal';
import { ChatError, networkError, type Trouble } from '../../chat-error';

const TROUBLES: [Trouble, RegExp][] = [
  ['limited', /^(ratelimited|rate_limited|message_limit_exceeded)$/],
  [
    'unavailable',
    /^(not_authed|invalid_auth|token_revoked|token_expired|account_inactive|accesslimited|org_login_required|team_added_to_org)$/,
  ],
  // Slack says of the first two that part of the call may have succeeded. An answer that is not JSON comes as its text.
  ['uncertain', /^(internal_error|fatal_error|request_timeout|service_unavailable)$|\W|^$/],
  ['gone', /^(thread_not_found|message_not_found)$/],
  [
    'denied',
    /^(missing_scope|channel_not_found|not_in_channel|is_archived|no_permission|restricted_action.*|.*access_denied|not_allowed_token_type|messages_tab_disabled)$/,
  ],
];

const DEFAULT_WAIT_SECONDS = 30;

export function classifySlack(error: unknown): ChatError {
  if (error instanceof WebAPIRateLimitedError) return new ChatError('limited', 'rate limited', error.retryAfter * 1000);
  if (error instanceof WebAPIPlatformError) {
    const { error: code, response_metadata } = error.data;
    const trouble = TROUBLES.find(([, codes]) => codes.test(code))?.[0] ?? 'refused';
    const needed = 'needed' in error.data ? ` (${String(error.data.needed)})` : '';
    return new ChatError(trouble, code + needed, (response_metadata?.retryAfter ?? DEFAULT_WAIT_SECONDS) * 1000);
  }
  if (error instanceof WebAPIHTTPError) {
    return new ChatError(
      error.statusCode >= 500 || error.statusCode === 408 ? 'uncertain' : 'unavailable',
      `HTTP ${error.statusCode}`,
    );
  }
  // The SDK's words for HTTP 429 without a Retry-After.
  if (messageOf(error).startsWith('Retry header'))
    return new ChatError('limited', 'rate limited', DEFAULT_WAIT_SECONDS * 1000);
  const cause = error instanceof WebAPIRequestError ? error.original : error;
  return cause instanceof ChatError ? cause : networkError(cause);
}
