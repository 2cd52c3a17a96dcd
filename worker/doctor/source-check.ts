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
    const lacking = await service.missingScopes();
    if (lacking.length > 0) {
      const names = lacking.map((scope) => `${scope.name} (for ${scope.neededFor ?? 'every request'})`).join(', ');
      const verdict = lacking.some(({ neededFor }) => neededFor === null) ? failure : warning;
      return verdict(
        name,
        `The bot lacks ${names}.`,
        "Add that in the app's settings, and install or publish the app again.",
      );
    }
  } catch (error) {
    if (error instanceof ChatError && error.trouble === 'denied') {
      return warning(name, error.message, 'Its scopes could not be read. Compare them with the list in docs/chat.md.');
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
