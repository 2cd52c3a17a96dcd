import { parseMarkdown } from '../../activities/sources/chat/outbound/markup/parse';
import { splitBlocks } from '../../activities/sources/chat/outbound/markup/split';
import { openService } from '../../activities/sources/chat/services/open-service';
import { type ChatEvent, type ChatMessage, type ChatService, digestOf } from '../../activities/sources/chat/service';
import type { SourceSettings } from '../../contract/settings';
import { type ChatServer, type ChatType, startChatServer } from './servers';
import type { Post } from './servers/chat-server';
import { until } from '../support/until';

let keys = 0;

/** An adapter on its real SDK, connected to a test server, with no host around it. */
export class AdapterRig<Server extends ChatServer = ChatServer> {
  server!: Server;
  service!: ChatService;
  readonly events: ChatEvent[] = [];
  store = (event: ChatEvent) => void this.events.push(event);
  /** Settles with the error, if any, when the latest connection ends. */
  ended!: Promise<unknown>;
  private readonly abort = new AbortController();

  static async start<Server extends ChatServer>(type: ChatType, silenceMs = 10_000) {
    const rig = new AdapterRig<Server>();
    rig.server = (await startChatServer(type)) as Server;
    const { secrets } = rig.server;
    rig.service = await openService(rig.server.source() as unknown as SourceSettings, {
      secret: (name) => secrets[name],
      silenceMs,
    });
    await rig.connect();
    return rig;
  }

  connect() {
    return new Promise<void>((connected, reject) => {
      const listening = this.service.listen({
        signal: this.abort.signal,
        store: (event) => this.store(event),
        connected,
      });
      this.ended = listening.catch((error) => (reject(error), error));
    });
  }

  /** The first try may meet a kept HTTP connection that the server has dropped. */
  reconnect() {
    return until(() =>
      this.connect().then(
        () => true,
        () => false,
      ),
    );
  }

  async close() {
    this.abort.abort();
    await this.ended;
    await this.server.down();
  }

  messages(): ChatMessage[] {
    return this.events.flatMap((event) => (event.type === 'message' ? [event.message] : []));
  }

  /** Posts, and returns what the adapter made of it. */
  async receive(post: Post | string) {
    const id = this.server.post(post);
    const message = await until(() => this.messages().find((each) => each.id === id));
    return { ...message, replyTo: id };
  }

  parts(markdown: string, plain = false) {
    return splitBlocks(parseMarkdown(markdown), this.service.fits).map((blocks) => ({
      blocks,
      plain,
      key: digestOf(String(keys++)).slice(0, 32),
    }));
  }

  /** Answers a new message, and returns what arrived. */
  async answer(markdown: string, plain = false) {
    const address = await this.receive('question');
    const before = this.server.replies().length;
    for (const part of this.parts(markdown, plain)) await this.service.send(address, part);
    return this.server.replies().slice(before);
  }
}
