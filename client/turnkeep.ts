import type { ConsoleLink, Session } from '../contract/console';
import type { HostStatus, Named } from '../contract/host-api';
import { homeAt } from '../contract/home';
import { checkTypedName } from '../contract/names';
import { Refusal } from '../contract/refusal';
import type { LeftRunning, Removal } from '../contract/jobs/review';
import { isFinal, type State } from '../contract/states';
import type { TurnView } from '../contract/turn';
import { Conversation } from './conversation';
import { Unreachable, exchange, isUnknownRoute, jsonBody } from './http';
import { HostConnection } from './host-connection';
import { Schedules } from './schedules';
import { Turn } from './turn';

const PROGRESS_MS = 2000;

export type ConnectOptions = ({ home?: string } | { url: string; token: string }) & {
  /** Hears what a starting host is doing, when the host is away, and how far `stopAll` is. */
  onProgress?: (line: string) => void;
};

export interface ListOptions {
  states?: readonly State[];
  conversation?: string;
  agent?: string;
  /** Admitted at or after this time. */
  since?: Date | string;
  /** 50 by default. */
  limit?: number;
  /** With false, `answer` is null and `replies` is empty, so that large answers cost nothing. */
  answers?: boolean;
}

/** A client of one host. It keeps no process alive, and needs no closing. */
export class Turnkeep {
  readonly #connection: HostConnection;

  /** Use `Turnkeep.connect`. */
  constructor(connection: HostConnection) {
    this.#connection = connection;
  }

  /** Connects to the host at `url`, or to the host of a home folder, which is started in the background if need be. */
  static async connect(options: ConnectOptions = {}): Promise<Turnkeep> {
    const { onProgress = (): void => undefined } = options;
    if (!('url' in options))
      return new Turnkeep((await HostConnection.local(homeAt(options.home), onProgress)).connection);
    const { url, token } = options;
    if (!/^https?:\/\//.test(url) || !URL.canParse(url) || typeof token !== 'string') {
      throw new Refusal(
        'invalid',
        "Connecting by address takes a url that starts with http:// or https://, and the host's token.",
      );
    }
    const endpoint = { url, token: token.trim() };
    await exchange(endpoint, { method: 'GET', path: '/v1/status' }).catch((error: unknown) => {
      throw error instanceof Unreachable ? new Unreachable(`No host answers at ${url}: ${error.message}`) : error;
    });
    return new Turnkeep(new HostConnection(endpoint, null, onProgress));
  }

  get schedules(): Schedules {
    return new Schedules(this.#connection);
  }

  conversation(name: string): Conversation {
    return new Conversation(this.#connection, name);
  }

  /** `name` is `<conversation>/<id>`. */
  turn(name: string): Turn {
    return new Turn(this.#connection, name);
  }

  /**
   * What a typed name stands for: a turn's name, a conversation's, a unique prefix of either, a turn's number, or `last`.
   * The refusal of an unknown or ambiguous one lists the candidates.
   */
  async resolve(name: string): Promise<Named> {
    try {
      return await this.#connection.call<Named>({ method: 'GET', path: `/v1/resolve?name=${checkTypedName(name)}` });
    } catch (error) {
      if (!isUnknownRoute(error)) throw error;
      const { conversation, turn } = await this.turn(name).show();
      return { kind: 'turn', conversation, turn, current: turn };
    }
  }

  /** Held turns first, then the other open ones, then the finished ones, newest first. */
  async list({ states, conversation, agent, since, limit, answers }: ListOptions = {}): Promise<TurnView[]> {
    if (states?.length === 0) return [];
    const time = typeof since === 'object' ? since.toISOString() : since;
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries({ state: states, conversation, agent, since: time, limit, answers })) {
      if (value !== undefined) query.set(name, String(value));
    }
    return this.#connection.call({ method: 'GET', path: `/v1/turns?${query.toString()}` });
  }

  status(): Promise<HostStatus> {
    return this.#connection.call({ method: 'GET', path: '/v1/status' });
  }

  /** The commands that turns left running, such as a dev server. Stopping its turn ends one. */
  leftRunning(): Promise<LeftRunning[]> {
    return this.#connection.call({ method: 'GET', path: '/v1/left-running' });
  }

  /** Removes the worktrees that are merged, discarded or unchanged. A snapshot keeps the files of each. */
  clean(options: { dryRun?: boolean } = {}): Promise<Removal[]> {
    return this.#connection.call({ method: 'POST', path: '/v1/clean', body: jsonBody(options) });
  }

  /** A link that signs a browser in to the console. It works once, for two minutes. */
  consoleLink(): Promise<ConsoleLink> {
    return this.#connection.call({ method: 'POST', path: '/v1/console/links' });
  }

  /** Signs every browser out of the console, and resolves with the sessions that it ended. */
  endConsoleSessions(): Promise<Session[]> {
    return this.#connection.call({ method: 'DELETE', path: '/v1/console/sessions' });
  }

  /** Stops every open turn, and resolves with them once they have ended. */
  async stopAll(): Promise<TurnView[]> {
    let views: TurnView[] | undefined;
    const tellProgress = (): void => {
      const done = views?.filter(({ state }) => isFinal(state)).length ?? 0;
      this.#connection.progress(
        views ? `${done} of ${views.length} turns have stopped.` : 'The host is still going through the turns.',
      );
    };
    const telling = setInterval(tellProgress, PROGRESS_MS);
    try {
      views = await this.#connection.call<TurnView[]>({ method: 'POST', path: '/v1/stop' });
      for (const [index, view] of views.entries()) {
        if (!isFinal(view.state) || view.handoffs.length > 0) views[index] = await this.turn(view.turn).stop();
      }
      return views;
    } finally {
      clearInterval(telling);
    }
  }

  /** Ends the host, Codex and the embedded Temporal. Unless `now`, running turns finish first. Open turns are kept. */
  async down({ now = false }: { now?: boolean } = {}): Promise<void> {
    const { shutDownAt, shutDownHome } = await import('./shut-down.js');
    const { home, endpoint, progress } = this.#connection;
    await (home ? shutDownHome(home, now, progress) : shutDownAt(endpoint, now));
  }
}
