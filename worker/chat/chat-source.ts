import type { Journal } from '../../activities/journal/store/journal';
import type { Message } from '../../activities/journal/replies/outbox';
import type { StoredTurn } from '../../activities/journal/store/turns';
import type { BotOf } from '../../activities/sources/chat/bot';
import type { Jobs } from '../../activities/sources/chat/jobs';
import { verifyRequest } from '../../activities/sources/chat/inbound/verify';
import { deliverToChat } from '../../activities/sources/chat/outbound/deliver';
import type { SendQueues } from '../../activities/sources/chat/outbound/part-sender';
import { Inbox, withdrawForbidden } from '../../activities/sources/chat/inbound/inbox';
import { openService } from '../../activities/sources/chat/services/open-service';
import { Channels } from '../../activities/sources/chat/inbound/channels';
import type { Source } from '../../activities/sources/source';
import type { SourceVerdict } from '../../contract/facts';
import type { SourceStatus } from '../../contract/host-api';
import { messageOf } from '../../contract/refusal';
import type { SourceSettings } from '../../contract/settings';
import type { Config } from '../config';
import { secretsOf } from '../config/secrets';
import type { Logger } from '../home/log';
import { ChatConnection } from './connection';
import type { HostSettings } from '../../activities/journal/host-settings';
import type { Home } from '../../contract/home';
import type { HostEvents } from '../../activities/journal/host-events';

interface Entry {
  /** All that the connection depends on. */
  basis: string;
  abort: AbortController;
  opened: Promise<ChatConnection | null>;
  connection?: ChatConnection;
  error?: string;
}

/** All chats, as one `Source`. It keeps a connection for each bot, in step with the config and the secrets. */
export class ChatSource implements Source {
  private readonly entries = new Map<string, Entry>();
  private readonly sendQueues: SendQueues = new Map();
  private readonly botOf: BotOf = (name) => this.entries.get(name)?.opened ?? Promise.resolve(null);
  private closed = false;

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly home: Home,
    private readonly events: HostEvents,
    private readonly config: Config,
    private readonly log: Logger,
    private readonly jobs: Jobs,
  ) {}

  start(): void {
    this.config.onChange(() => this.follow());
    this.follow();
  }

  check(turn: StoredTurn): Promise<SourceVerdict> {
    return verifyRequest(this.journal, this.settings, this.botOf, turn);
  }

  deliver(turn: StoredTurn, message: Message): Promise<'done' | 'retry'> {
    return deliverToChat(this.journal, this.settings, this.botOf, turn, message);
  }

  resend(): void {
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
        strangers: new Inbox(this.journal, this.settings, name).strangers(),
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
      const appId = settings.type === 'lark' ? settings.appId : null;
      const basis = JSON.stringify([settings.type, settings.url, appId, secretsOf(settings), secrets, silenceMs]);
      const before = this.entries.get(name);
      if (before?.basis === basis) continue;
      before?.abort.abort();
      this.entries.set(name, this.open(name, settings, basis, silenceMs));
    }
    withdrawForbidden(this.journal, this.settings);
  }

  private open(source: string, own: SourceSettings, basis: string, silenceMs: number): Entry {
    const { journal, settings, home, events, log, sendQueues, jobs } = this;
    const abort = new AbortController();
    const secret = (variable: string): string => {
      const value = this.config.secret(variable);
      if (value === null) throw new Error(`${variable} is not set. Put it in ${home.secrets}, with mode 0600.`);
      return value;
    };
    new Channels(journal, source).noteConfigured();
    const fail = (error: unknown): null => {
      entry.error = messageOf(error);
      log.error({ source }, entry.error);
      return null;
    };
    const opened = openService(own, { secret, silenceMs }).then(
      (service) =>
        (entry.connection = new ChatConnection({
          journal,
          settings,
          events,
          log,
          source,
          service,
          sendQueues,
          jobs,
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
