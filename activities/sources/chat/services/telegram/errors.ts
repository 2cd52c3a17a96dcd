import { GrammyError, HttpError } from 'grammy';
import { ChatError, networkError } from '../../chat-error';
import { chatOf } from './inbound';

export function classifyTelegram(error: unknown, botId: string): ChatError {
  if (!(error instanceof GrammyError)) return networkError(error instanceof HttpError ? error.error : error);
  const { error_code: code, description, parameters } = error;
  const said = `${description} (${code})`;
  if (code === 429) return new ChatError('limited', said, (parameters.retry_after ?? 1) * 1000);
  if (code >= 500) return new ChatError('uncertain', said);
  // A revoked token, a malformed one, and another program that polls with it or has set a webhook.
  if ([401, 404, 409].includes(code)) return new ChatError('unavailable', said);
  if (parameters.migrate_to_chat_id)
    return new ChatError('denied', said, 0, chatOf(botId, parameters.migrate_to_chat_id));
  // Telegram has said so of live topics. In one that is really gone, the message to reply to is not found.
  if (/temporarily unavailable|thread not found/.test(description)) return new ChatError('unavailable', said);
  if (/(replied|reply|edit).* not found/i.test(description)) return new ChatError('gone', said);
  return new ChatError(
    code === 403 || /chat not found|rights|upgraded|TOPIC_CLOSED/i.test(description) ? 'denied' : 'refused',
    said,
  );
}
