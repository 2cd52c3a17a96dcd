import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HostEvents } from '../../activities/journal/host-events';
import { hostSettings } from '../../activities/journal/host-settings';
import { finish } from '../../activities/journal/queue/closing';
import { pause, plainStatus } from '../../activities/journal/queue/status';
import { outboxOf } from '../../activities/journal/replies/outbox';
import { requestOf } from '../../activities/journal/requests/stored-request';
import { markSending, reserveRun } from '../../activities/journal/runs/runs';
import { Journal } from '../../activities/journal/store/journal';
import { getTurn, type StoredTurn } from '../../activities/journal/store/turns';
import { deliver } from '../../activities/sources/activities';
import { homeAt } from '../../contract/home';
import { ChatSource } from '../../worker/chat/chat-source';
import { parseSettings } from '../../worker/config/settings-file';
import { until } from '../support/until';
import { type ChatServer, type ChatType, startChatServer } from './servers';
import type { Post } from './servers/chat-server';

/**
 * A chat source on a real journal, with no Temporal and no Codex. The test takes a turn's steps itself, through the
 * journal's own functions.
 */
export class SourceRig<Server extends ChatServer = ChatServer> {
  readonly home = homeAt(mkdtempSync(join(tmpdir(), 'turnkeep-chat-')));
  readonly logged: string[] = [];
  /** Stands in for the repositories, from the next `start`. */
  jobs = {};
  journal!: Journal;
  source!: ChatSource;
  settings!: ReturnType<typeof hostSettings>;
  private readonly journals: Journal[] = [];

  private constructor(readonly server: Server) {}

  /** Runs one story, and ends the rig however that goes. */
  static async with<Server extends ChatServer>(
    type: ChatType,
    story: (rig: SourceRig<Server>) => Promise<unknown>,
    own = {},
  ) {
    const rig = new SourceRig((await startChatServer(type)) as Server);
    try {
      rig.configure(own);
      await rig.start();
      await story(rig);
    } finally {
      rig.source?.close();
      await rig.server.down();
      for (const journal of rig.journals) journal.close();
      rmSync(rig.home.dir, { recursive: true });
    }
  }

  /** The short timings keep a reconnection quick. A status message would come whenever the machine is slow. */
  configure(own: object) {
    const file = {
      timings: { retry: '100ms', recheck: '200ms' },
      sources: { chat: { ...this.server.source(), progress: false, ...own } },
    };
    this.settings = hostSettings(parseSettings(this.home, JSON.stringify(file)), this.home);
  }

  get config() {
    return { settings: this.settings, secret: (name) => this.server.secrets[name], onChange: () => {} } as never;
  }

  /** After the first time, this is a kill: the journal refuses every write of the source that was there before. */
  async start(whileDown?: () => unknown) {
    this.source?.close();
    const events = new HostEvents();
    this.journals.push((this.journal = Journal.open(this.home, 'test', events)));
    await whileDown?.();
    const note = (_, line: string) => void this.logged.push(line);
    const log = { info: note, warn: note, error: note } as never;
    this.source = new ChatSource(
      this.journal,
      () => this.settings,
      this.home,
      events,
      this.config,
      log,
      this.jobs as never,
    );
    this.source.start();
    await until(() => this.source.status()[0].connected);
  }

  /** Kills the host at the next message that it sends, before or after the service has taken that, and starts another. */
  killAtSend(when: 'before' | 'after', whileDown?: () => unknown) {
    return new Promise<void>((resolve) => {
      const hook = when === 'before' ? 'beforeSend' : 'afterSend';
      this.server[hook] = () => {
        this.server[hook] = undefined;
        resolve(this.start(whileDown));
        return new Promise(() => {});
      };
    });
  }

  /** Resolves once a download has begun, with a way to make it fail. It does not end by itself, and a second try works. */
  hangDownload() {
    return new Promise<() => void>((resolve) => {
      this.server.intercept = ({ url, response }) => {
        if (!/\/resources\/|^\/files-pri\/|^\/file\//.test(url.pathname)) return false;
        this.server.intercept = undefined;
        return (resolve(() => void response.destroy()), true);
      };
    });
  }

  /** Until the next `start`, what comes is stored and not taken. */
  async stall() {
    (await this.source['botOf']('chat'))!['work'] = () => {};
  }

  turns() {
    return this.journal.all<StoredTurn>('SELECT * FROM turns ORDER BY seq');
  }

  fresh({ name }: StoredTurn) {
    return getTurn(this.journal, name);
  }

  /** The turn that the message became, with what the model will be given. */
  async admitted(id: string) {
    const turn = await until(() => this.turns().find(({ name }) => name.endsWith(`/${id}`)), 30_000).catch(() => {
      throw new Error(`No turn for ${id}. The chat has ${JSON.stringify(this.texts())}, and the log ${this.logged}`);
    });
    const { blobs } = this.journal;
    const { text, images, files = [], quotations = [] } = requestOf(this.journal, turn.name);
    return {
      ...turn,
      text: blobs.text(text),
      images: images.map((image) => blobs.get(image)),
      files: files.map((file) => [file.name, String(blobs.get(file))]),
      quotations: quotations.map(({ kind, author, text }) => [kind, author, blobs.text(text)]),
    };
  }

  ask(post: Post | string = 'go') {
    return this.admitted(this.server.post(post));
  }

  texts() {
    return this.server.replies().map(({ text }) => text);
  }

  hears(words: string) {
    return until(() => this.server.replies().find(({ text }) => text.includes(words)), 30_000).catch(() => {
      throw new Error(`Never heard ${words}, only ${JSON.stringify(this.texts())}. The log has ${this.logged}`);
    });
  }

  /** Resolves once all that was posted before has been dealt with, since events keep their order. */
  async quiet() {
    const id = this.server.post({ from: 60, text: '/ls' });
    await until(() => this.server.replies(id).some(({ atMs }) => atMs >= this.server.posts.get(id)!.atMs - 5));
    await until(() => !this.journal.get("SELECT 1 FROM chat_inbox WHERE state = 'pending'"));
  }

  run({ name }: StoredTurn) {
    const plan = { kind: 'first', n: 1, says: 'request', newThread: false, resumes: [], sendsBefore: 0 } as never;
    reserveRun(this.journal, name, plan);
    return markSending(this.journal, this.settings, name, plan, { thread: 't', codex: 'c', login: 'l' } as never, null);
  }

  /** Holds the turn, and sends its notice. */
  async hold(turn: StoredTurn, reason: string, key = reason) {
    const status = { ...plainStatus('held'), reason, detail: `Held as ${key}` };
    this.journal.write(() => pause(this.journal, this.settings, this.fresh(turn), status, { key, repeat: false }));
    await this.deliver(turn);
    return this.server.replies().findLast(({ text }) => text.includes(`held: ${reason}`))!;
  }

  finish(turn: StoredTurn) {
    const closing = { standing: plainStatus('completed'), pendingHandoffs: 'block', tellsAudience: false } as const;
    this.journal.write(() => finish(this.journal, this.settings, this.fresh(turn), closing));
  }

  /** Empties the turn's outbox, trying again as its workflow would. */
  async deliver({ name }: StoredTurn) {
    for (const { key } of outboxOf(this.journal, name))
      await until(() => deliver(this.journal, { chat: this.source }, name, key), 30_000);
  }
}
