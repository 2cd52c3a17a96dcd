import type { Journal } from '../../activities/journal/store/journal';
import { ChatSource } from '../../activities/sources/chat/chat-source';
import type { Lanes } from '../../activities/sources/chat/outbound/part-sender';
import { Inbox, withdrawForbidden } from '../../activities/sources/chat/inbound/inbox';
import { openService } from '../../activities/sources/chat/services/open-service';
import { Channels } from '../../activities/sources/chat/inbound/channels';
import type { SourceStatus } from '../../contract/host-api';
import { messageOf } from '../../contract/refusal';
import type { SourceSettings } from '../../contract/settings';
import type { Config } from '../config';
import { secretsOf } from '../config/secrets';
import type { Logger } from '../home/log';
import { ChatConnection } from './connection';

interface Entry {
  /** All that the connection depends on. */
  basis: string;
  abort: AbortController;
  opened: Promise<ChatConnection | null>;
  connection?: ChatConnection;
  error?: string;
}

/** The host's chat sources, kept in step with its config and secrets. */
export class Chats {
  readonly source: ChatSource;
  private readonly entries = new Map<string, Entry>();
  private readonly lanes: Lanes = new Map();
  private closed = false;

  constructor(
    private readonly journal: Journal,
    private readonly config: Config,
    private readonly log: Logger,
  ) {
    this.source = new ChatSource(journal, (name) => this.entries.get(name)?.opened ?? Promise.resolve(null));
  }

  start(): void {
    this.config.onChange(() => this.follow());
    this.follow();
  }

  /** For parts that a person has asked to have sent again. */
  work(): void {
    for (const { connection } of this.entries.values()) connection?.work();
  }

  status(): SourceStatus[] {
    return [...this.config.settings.sources].map(([name, { type }]) => {
      const { connection, error } = this.entries.get(name) ?? {};
      return {
        name,
        type,
        connected: connection?.connected ?? false,
        error: error ?? connection?.error ?? null,
        strangers: new Inbox(this.journal, name).strangers(),
      };
    });
  }

  close(): void {
    this.closed = true;
    for (const { abort } of this.entries.values()) abort.abort();
  }

  private follow(): void {
    if (this.closed) return;
    const { sources, timings } = this.config.settings;
    const silenceMs = Math.min(10_000, Math.max(2000, 2 * timings.retryMs));
    for (const [name, { abort }] of this.entries) {
      if (sources.has(name)) continue;
      abort.abort();
      this.entries.delete(name);
    }
    for (const [name, settings] of sources) {
      const secrets = secretsOf(settings).map((variable) => this.config.secret(variable));
      const basis = JSON.stringify([{ ...settings, allow: null, agent: null }, secrets, silenceMs]);
      const before = this.entries.get(name);
      if (before?.basis === basis) continue;
      before?.abort.abort();
      this.entries.set(name, this.open(name, settings, basis, silenceMs));
    }
    withdrawForbidden(this.journal);
  }

  private open(source: string, settings: SourceSettings, basis: string, silenceMs: number): Entry {
    const { journal, log, lanes } = this;
    const abort = new AbortController();
    const secret = (variable: string): string => {
      const value = this.config.secret(variable);
      if (value === null) throw new Error(`${variable} is not set. Put it in ${journal.home.secrets}, with mode 0600.`);
      return value;
    };
    new Channels(journal, source).noteConfigured();
    const fail = (error: unknown): null => {
      entry.error = messageOf(error);
      log.error({ source }, entry.error);
      return null;
    };
    const opened = openService(settings, { secret, silenceMs }).then(
      (service) =>
        (entry.connection = new ChatConnection({
          journal,
          log,
          source,
          service,
          lanes,
          silenceMs,
          signal: abort.signal,
        })),
      fail,
    );
    opened.then((connection) => connection?.run()).catch(fail);
    const entry: Entry = { basis, abort, opened };
    return entry;
  }
}
