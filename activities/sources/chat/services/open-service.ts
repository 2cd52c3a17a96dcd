import type { SourceSettings } from '../../../../contract/settings';
import type { ChatService } from '../service';

export interface ServiceOptions {
  /** Throws if the variable is not set. */
  secret: (variable: string) => string;
  /** How long a ping may go unanswered before the connection counts as lost. */
  silenceMs: number;
}

/** Each SDK is loaded only here, so that a host without that source does not pay for it. */
export async function openService(
  settings: SourceSettings,
  { secret, silenceMs }: ServiceOptions,
): Promise<ChatService> {
  const url = settings.url?.replace(/\/+$/, '') ?? null;
  switch (settings.type) {
    case 'lark': {
      const { Lark } = await import('./lark/service.js');
      return new Lark({ url, silenceMs, appId: settings.appId, appSecret: secret(settings.appSecretEnv) });
    }
    case 'slack': {
      const { Slack } = await import('./slack/service.js');
      return new Slack({
        url,
        silenceMs,
        botToken: secret(settings.botTokenEnv),
        appToken: secret(settings.appTokenEnv),
      });
    }
    case 'telegram': {
      const { Telegram } = await import('./telegram/service.js');
      return new Telegram({ url, silenceMs, token: secret(settings.tokenEnv) });
    }
  }
}
