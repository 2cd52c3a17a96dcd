import type { ChatError } from './chat-error';
import type { DeniedReads } from './inbound/denied-reads';
import type { PartSender } from './outbound/part-sender';
import type { ChatService } from './service';

/** One entry of `sources` in the config, opened with its secrets. The host's `ChatConnection` provides it. */
export interface Bot {
  service: ChatService;
  partSender: PartSender;
  deniedReads: DeniedReads;
  /** Whether events are arriving as they happen. It waits a moment for a connection that is being made. */
  isListening(): Promise<boolean>;
  report(error: ChatError): void;
}

/** Null for a source that is no longer configured, or that could not be opened. */
export type BotOf = (source: string) => Promise<Bot | null>;
