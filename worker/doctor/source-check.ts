import { ChatError } from '../../activities/sources/chat/chat-error';
import { openService } from '../../activities/sources/chat/services/open-service';
import type { Check } from '../../contract/checkup';
import type { Home } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import type { SourceSettings } from '../../contract/settings';
import type { Config } from '../config';
import { secretsOf } from '../config/secrets';
import { failure, ok, warning } from './check';

/** Only reads. Opening a connection for events could take one away from the running host. */
export async function sourceCheck(name: string, source: SourceSettings, home: Home, config: Config): Promise<Check> {
  const missing = secretsOf(source).filter((variable) => config.secret(variable) === null);
  if (missing.length > 0) {
    const lines = missing.map((variable) => `${variable}=…`).join(' and ');
    return failure(name, `${missing.join(' and ')} has no value.`, `Put ${lines} in ${home.secrets}, with mode 600.`);
  }
  try {
    const service = await openService(source, { secret: (variable) => config.secret(variable) ?? '', silenceMs: 0 });
    // Telegram lists no chats, and there reading a message asks only who the bot is.
    await (source.type === 'telegram' ? service.read({ chat: '', thread: null, direct: true }, '') : service.chats());
  } catch (error) {
    if (error instanceof ChatError && error.trouble === 'denied') {
      return warning(name, error.message, 'Add that scope, or messages written while the host is away may be missed.');
    }
    return failure(
      name,
      messageOf(error),
      `Check ${secretsOf(source).join(' and ')}, the bot's permissions, url and the network.`,
    );
  }
  if (source.allow.length > 0) return ok(name, `${source.type} accepts the bot`);
  return warning(
    name,
    'Nobody is allowed to ask it.',
    'Write to the bot, and put the id that turnkeep status then shows in its allow list.',
  );
}
