import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal } from '../../activities/journal/store/journal';
import { looseParts } from '../../activities/journal/replies/parts';
import { openTurns } from '../../activities/journal/store/turns';
import type { Bot } from '../../activities/sources/chat/bot';
import { PartSender, type SendQueues } from '../../activities/sources/chat/outbound/part-sender';
import { Inbox } from '../../activities/sources/chat/inbound/inbox';
import { chatOf, isFromChat, recipientOfPart } from '../../activities/sources/chat/origin';
import { Channels } from '../../activities/sources/chat/inbound/channels';
import type { ChatEvent, ChatService } from '../../activities/sources/chat/service';
import { messageOf } from '../../contract/refusal';
import type { Logger } from '../home/log';
import { catchUp } from '../../activities/sources/chat/inbound/catch-up';
import { backOffMs, RetryingJobs } from './retrying-jobs';
import { DeniedReads } from '../../activities/sources/chat/inbound/denied-reads';
import type { Jobs } from '../../activities/sources/chat/jobs';
import { Progress } from '../../activities/sources/chat/outbound/progress';
import { Intake } from '../../activities/sources/chat/inbound/intake';
import type { HostSettings } from '../../activities/journal/host-settings';
import type { HostEvents } from '../../activities/journal/host-events';

const HEARD_EVERY_MS = 60_000;
/** New messages wait this long at most for the older ones that a catch-up may find. */
const CATCH_UP_HOLD_MS = 20_000;
const CONNECTING_MS = 3000;
/** A connection that lasted this long was no failure. */
const STEADY_MS = 30_000;

export interface ConnectionOptions {
  journal: Journal;
  settings: () => HostSettings;
  events: HostEvents;
  log: Logger;
  source: string;
  service: ChatService;
  sendQueues: SendQueues;
  jobs: Jobs;
  silenceMs: number;
  signal: AbortSignal;
}

/** Keeps one source connected, and its inbox moving, until `signal` aborts. */
export class ChatConnection implements Bot {
  readonly service: ChatService;
  readonly partSender: PartSender;
  readonly deniedReads = new DeniedReads();
  connected = false;
  /** Why the last connection failed or ended. */
  error: string | null = null;
  private readonly inbox: Inbox;
  private readonly channels: Channels;
  private readonly intake: Intake;
  private readonly progress: Progress;
  private readonly jobs: RetryingJobs;
  private readonly events = new EventEmitter().setMaxListeners(0);
  private hold: NodeJS.Timeout | null = null;

  constructor(private readonly options: ConnectionOptions) {
    const { journal, settings, source, service, sendQueues, silenceMs, signal } = options;
    const report = (error: unknown): void => this.report(error);
    this.service = service;
    const onLoose = (): void => this.jobs.start('loose', () => Promise.resolve().then(() => (this.sendLoose(), null)));
    this.partSender = new PartSender({
      journal,
      settings,
      source,
      service,
      sendQueues,
      settleMs: silenceMs,
      report,
      onLoose,
    });
    this.inbox = new Inbox(journal, settings, source);
    this.channels = new Channels(journal, source);
    this.intake = new Intake(journal, settings, source, this, options.jobs);
    this.progress = new Progress(journal, settings, source, this);
    this.jobs = new RetryingJobs(signal, () => settings().timings, report);
  }

  async run(): Promise<void> {
    const { settings, signal } = this.options;
    this.jobs.start('progress', () => this.progress.show());
    for (let failures = 0; !signal.aborted; failures++) {
      const startedAtMs = Date.now();
      try {
        await this.listen();
      } catch (error) {
        if (messageOf(error) !== this.error) this.report(error);
        this.error = messageOf(error);
      }
      if (Date.now() - startedAtMs > STEADY_MS) failures = 0;
      await sleep(backOffMs(settings().timings, failures), undefined, { signal }).catch(() => undefined);
    }
  }

  async isListening(): Promise<boolean> {
    if (!this.connected)
      await once(this.events, 'connected', { signal: AbortSignal.timeout(CONNECTING_MS) }).catch(() => undefined);
    return this.connected;
  }

  report(error: unknown): void {
    if (!this.options.signal.aborted) this.options.log.warn({ source: this.options.source }, messageOf(error));
  }

  /** Takes what is in the inbox, and sends the parts that no workflow is waiting to send. */
  work(): void {
    if (this.options.signal.aborted || this.hold) return;
    for (const chat of new Set(this.inbox.pending().map((message) => message.chat))) {
      this.jobs.start(`take ${chat}`, () => this.intake.take(chat));
      this.jobs.start(`overtake ${chat}`, () => this.intake.overtake(chat));
    }
    this.sendLoose();
  }

  private sendLoose(): void {
    const { journal, source } = this.options;
    for (const chat of new Set(looseParts(journal, source).map((part) => recipientOfPart(part).chat))) {
      this.jobs.start(`send ${chat}`, async () => ((await this.intake.sendLoose(chat)) ? null : 'failed'));
    }
  }

  private async listen(): Promise<void> {
    const connection = new AbortController();
    const end = (): void => connection.abort();
    this.options.signal.addEventListener('abort', end);
    const listener = { signal: connection.signal, store: (event: ChatEvent) => this.store(event) };
    const jobs = new RetryingJobs(
      connection.signal,
      () => this.options.settings().timings,
      (error) => connection.signal.aborted || this.report(error),
    );
    let heardAtMs: number | null = null;
    const follow = async (): Promise<number | null> => {
      if (heardAtMs === null)
        await catchUp(this, this.channels, this.inbox, listener).finally(
          () => connection.signal.aborted || this.release(),
        );
      // The machine has slept, and the connection may be long dead.
      else if (Date.now() - heardAtMs > 2 * HEARD_EVERY_MS) end();
      if (connection.signal.aborted) return null;
      this.channels.noteHeard();
      return (heardAtMs = Date.now()) + HEARD_EVERY_MS;
    };
    this.hold = setTimeout(() => this.release(), CATCH_UP_HOLD_MS);
    try {
      await this.service.listen({
        ...listener,
        connected: () => {
          [this.connected, this.error] = [true, null];
          this.options.log.info({ source: this.options.source }, 'The source is connected.');
          this.events.emit('connected');
          this.wakeWaiting();
          jobs.start('follow', follow);
        },
      });
    } finally {
      this.connected = false;
      this.options.signal.removeEventListener('abort', end);
      end();
      this.release();
    }
  }

  private wakeWaiting(): void {
    const { journal, events, source } = this.options;
    for (const turn of openTurns(journal))
      if (turn.reason === 'source' && isFromChat(turn) && chatOf(turn).source === source)
        events.emit('touched', turn.name, 'wake');
  }

  private release(): void {
    if (this.hold) clearTimeout(this.hold);
    this.hold = null;
    // As a job, so that it is tried again if the journal cannot be read just now.
    this.jobs.start('work', () => Promise.resolve().then(() => (this.work(), null)));
  }

  private store(event: ChatEvent): void {
    const { source, log } = this.options;
    const outcome = this.inbox.store(event);
    if (event.type === 'message' && outcome === 'stranger') {
      const { sender } = event.message;
      log.warn(
        { source, sender },
        `${sender} wrote and is not allowed. To let them ask, add that id to sources.${source}.allow in turnkeep.yaml.`,
      );
    }
    if (event.type === 'message' && outcome === 'addressed' && event.message.press === undefined) {
      this.service.react(event.message, event.message.id).catch((error: unknown) => this.report(error));
    }
    if (outcome === 'addressed' || outcome === 'pending') this.work();
  }
}
