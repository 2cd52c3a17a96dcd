import Database from 'better-sqlite3';
import { replaceFile } from '../../activities/os/files';
import { homeAt } from '../../contract/home';
import type { TurnView } from '../../contract/turn';
import { type ModelRequest, say, type Script, type TestHost } from '../../testkit';
import { CHAT_TYPES, type ChatServer, type ChatType, type Reply, startChatServer } from './servers';
import type { Post } from './servers/chat-server';
import { enableFaults } from '../support/faults';
import { prepareHost } from '../support/host';
import { reaches } from '../support/rig';
import { addTextOnlyModel, TEXT_ONLY } from '../support/text-only-model';
import { until } from '../support/until';
import { saveHistories } from '../upgrade/histories';

/** One real host with a source for each service, named after its type. */
export class HostRig {
  host!: TestHost;
  readonly servers = {} as Record<ChatType, ChatServer>;
  readonly config = {
    maxRunningTurns: 64,
    timings: { retry: '100ms', recheck: '200ms' },
    agents: {
      // No test of a chat rests on this agent's sandbox, and each turn is quicker without one.
      default: { sandbox: 'danger-full-access', handoffs: ['reviewer'] },
      reviewer: { sandbox: 'read-only' },
      careful: { approvals: 'on-request' },
      painter: { model: TEXT_ONLY },
    },
    sources: {} as Record<string, Record<string, unknown>>,
  };
  private readonly scripts = new Map<string, Script>();
  private people = 0;
  private db?: Database.Database;

  /** The secrets start out in the host's environment. A status message would come whenever the machine is slow. */
  static async start(source: object = { progress: false }) {
    const rig = new HostRig();
    for (const type of CHAT_TYPES) {
      rig.servers[type] = await startChatServer(type);
      rig.config.sources[type] = { ...rig.servers[type].source(), ...source };
    }
    rig.host = await prepareHost({
      config: rig.config,
      env: rig.secrets(),
      script: (request) => rig.respond(request),
    });
    enableFaults(rig.host);
    addTextOnlyModel(rig.host);
    await rig.up();
    return rig;
  }

  async up() {
    await this.host.up();
    await this.connected();
  }

  connected() {
    return until(async () => (await this.host.turnkeep.status()).sources.every(({ connected }) => connected));
  }

  async close() {
    await saveHistories(this.host);
    this.db?.close();
    await this.host.close();
    for (const server of Object.values(this.servers)) await server.down();
  }

  saveConfig() {
    this.host.configure(this.config);
  }

  saveSecrets() {
    replaceFile(
      homeAt(this.host.home).secrets,
      Object.entries(this.secrets())
        .map((pair) => `${pair.join('=')}\n`)
        .join(''),
    );
  }

  /** To wait on a turn without keeping the host busy, or to make it seem that time has passed. */
  get journal() {
    return (this.db ??= new Database(homeAt(this.host.home).journal));
  }

  /** Someone allowed who has not written yet. */
  person(type: ChatType, number = ++this.people) {
    return new Person(this, type, number);
  }

  /** Runs the same story on each service, side by side. */
  async each(story: (person: Person) => Promise<void>, types: readonly ChatType[] = CHAT_TYPES) {
    const number = ++this.people;
    const endings = await Promise.allSettled(types.map((type) => story(this.person(type, number))));
    endings.forEach((ending, index) => {
      if (ending.status === 'rejected')
        throw new Error(`On ${types[index]}: ${ending.reason.message}`, { cause: ending.reason });
    });
  }

  /** Returns the words that make the model follow this script, until later words choose another. */
  cue(script: Script) {
    const words = `cue${this.scripts.size}x`;
    this.scripts.set(words, script);
    return words;
  }

  requests(cue: string) {
    return this.host.model.requests.filter(({ texts }) => cueOf(texts) === cue);
  }

  private respond(request: ModelRequest) {
    return this.scripts.get(cueOf(request.texts) ?? '')?.(request) ?? say('No script');
  }

  private secrets(): Record<string, string> {
    return Object.assign({}, ...Object.values(this.servers).map(({ secrets }) => secrets));
  }
}

function cueOf(texts: string[]) {
  return texts
    .join('\n')
    .match(/cue\d+x/g)
    ?.at(-1);
}

export class Person {
  readonly server: ChatServer;
  private first?: string;

  constructor(
    private readonly rig: HostRig,
    readonly type: ChatType,
    readonly number: number,
  ) {
    this.server = rig.servers[type];
  }

  post(post: Post | string) {
    const id = this.server.post({ from: this.number, ...(typeof post === 'string' ? { text: post } : post) });
    this.first ??= id;
    return id;
  }

  /** Asks for something that the model answers with these words. */
  ask(answer: string, post: Post = {}) {
    return this.post({ ...post, text: ` ${this.rig.cue(() => say(answer))}` });
  }

  /** Resolves once the host can know of it. Lark and Slack are asked; Telegram only sends an update. */
  async edit(id: string, change: Parameters<ChatServer['edit']>[1]) {
    const told = () => this.type !== 'telegram' || this.server.acknowledged.has(id);
    await until(told);
    if (this.type === 'telegram') this.server.acknowledged.delete(id);
    this.server.edit(id, change);
    await until(told);
  }

  loseAccess() {
    const source = this.rig.config.sources[this.type];
    source.allow = (source.allow as string[]).filter((sender) => sender !== this.server.userId(this.number));
    this.rig.saveConfig();
  }

  /** In the chat that this person first wrote in. */
  replies(): Reply[] {
    return this.first === undefined ? [] : this.server.replies(this.first);
  }

  texts() {
    return this.replies().map(({ text }) => text);
  }

  hears(words: string | RegExp) {
    return until(() =>
      this.texts().find((text) => (typeof words === 'string' ? text.includes(words) : words.test(text))),
    ).catch(() => {
      throw new Error(`Never heard ${words}, only ${JSON.stringify(this.texts())}`);
    });
  }

  find(id: string) {
    return this.rig.journal
      .prepare<[string], { name: string; state: string; reason: string | null; endedAt: number | null }>(
        'SELECT name, state, reason, endedAt FROM turns WHERE name GLOB ?',
      )
      .get(`${this.type}-*/${id}`);
  }

  /** The turn of that message, once it is in that state. */
  async turn(id: string, state: TurnView['state'] = 'completed', reason?: string): Promise<TurnView> {
    const { name } = await until(() => this.find(id));
    await until(() => {
      const turn = this.find(id)!;
      return turn.endedAt || (turn.state === state && (reason === undefined || turn.reason === reason));
    });
    return reaches(this.rig.host.turnkeep.turn(name), state, reason);
  }
}
