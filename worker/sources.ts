import type { Journal } from '../activities/journal/store/journal';
import { localSource } from '../activities/sources/local';
import type { Source, Sources } from '../activities/sources/source';
import type { Jobs } from '../activities/sources/chat/jobs';
import type { Intake } from './api/intake';
import { ChatSource } from './chat/chat-source';
import type { Config } from './config';
import type { Logger } from './home/log';
import type { HostSettings } from '../activities/journal/host-settings';
import type { Home } from '../contract/home';
import type { HostEvents } from '../activities/journal/host-events';

/** What a source may use of its host. */
export interface SourceContext {
  journal: Journal;
  settings: () => HostSettings;
  home: Home;
  events: HostEvents;
  config: Config;
  log: Logger;
  intake: Intake;
  jobs: Jobs;
}

/** Every type of source. A key is stored in the origin of its turns, so it never changes. */
export const SOURCE_TYPES: Record<string, (host: SourceContext) => Source> = {
  local: ({ journal, settings }) => localSource(journal, settings),
  chat: ({ journal, settings, home, events, config, log, jobs }) =>
    new ChatSource(journal, settings, home, events, config, log, jobs),
};

export function createSources(host: SourceContext): Sources {
  return Object.fromEntries(Object.entries(SOURCE_TYPES).map(([type, create]) => [type, create(host)]));
}
