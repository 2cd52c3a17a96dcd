import { GrammyError, HttpError } from 'grammy';
import { ChatError, networkError } from '../../chat-error';

export function classifyTelegram(error: unknown): ChatError {
  if (!(error instanceof GrammyError)) return networkError(error instanceof HttpError ? error.error : error);
  const { error_code: code, description, parameters } = error;
  const said = `${description} (${code})`;
  if (code === 429) return new ChatError('limited', said, (parameters.retry_after ?? 1) * 1000);
  if (code >= 500) return new ChatError('uncertain', said);
  // A revoked token, a malformed one, and another program that polls with it or has set a webhook.
  if ([401, 404, 409].includes(code)) return new ChatError('unavailable', said);
  if (description.includes('temporarily unavailable')) return new ChatError('unavailable', said);
  if (/(replied|reply|thread).* not found/i.test(description)) return new ChatError('gone', said);
  return new ChatError(
    code === 403 || /chat not found|rights|upgraded|TOPIC_CLOSED/i.test(description) ? 'denied' : 'refused',
    said,
  );
}
