import type { Sent } from '../contract/host-api';
import type { LogEntry } from '../contract/jobs/log';
import { checkName } from '../contract/names';
import type { ChangeList, Merged, MergeOptions, OpenedThread, Removal } from '../contract/jobs/review';
import type { TurnView } from '../contract/turn';
import type { HostConnection } from './host-connection';
import { jsonBody } from './http';
import { foldersFor, prepare, type SendOptions } from './request';
import { SentTurn, Turn } from './turn';
import { diffAt, type LogOptions } from './work';

const EVERY = 1_000_000;

/** An ordered queue of turns on one Codex thread. Its first turn makes it. */
export class Conversation {
  readonly #connection: HostConnection;
  readonly #path: string;

  constructor(
    connection: HostConnection,
    readonly name: string,
  ) {
    checkName('conversation name', name);
    this.#connection = connection;
    this.#path = `/v1/conversations/${name}`;
  }

  /** Resolves once the request is on disk. */
  async send(text: string, options: SendOptions = {}): Promise<SentTurn> {
    const { body } = await prepare(this.name, text, {
      ...options,
      ...foldersFor(this.#connection, options.workspace, options.addDirs),
    });
    return new SentTurn(
      this.#connection,
      await this.#connection.call<Sent>({ method: 'POST', path: '/v1/turns', body }),
    );
  }

  /** The logs of its turns, oldest first. With `follow`, until none is open. */
  async *log(options: LogOptions = {}): AsyncGenerator<LogEntry> {
    for (let done = -Infinity; ;) {
      const path = `/v1/turns?conversation=${this.name}&limit=${EVERY}`;
      const all = await this.#connection.call<TurnView[]>({ method: 'GET', path, signal: options.signal });
      const fresh = all.filter(({ number }) => number > done).sort((a, b) => a.number - b.number);
      for (const { turn, number } of fresh) {
        yield* new Turn(this.#connection, turn).log(options);
        done = number;
      }
      if (fresh.length === 0 || !options.follow) return;
    }
  }

  /** All that it has changed so far, as the bytes of a git diff. */
  diff(): AsyncGenerator<Buffer> {
    return diffAt(this.#connection, this.#path);
  }

  changes(): Promise<ChangeList> {
    return this.#connection.call({ method: 'GET', path: `${this.#path}/changes` });
  }

  /** Brings its worktree's files into the branch that it came from, as one commit. A conflict changes nothing. */
  merge(options: MergeOptions = {}): Promise<Merged> {
    return this.#connection.call({ method: 'POST', path: `${this.#path}/merge`, body: jsonBody(options) });
  }

  /** Stops its turns, and removes its worktree and branch. A snapshot keeps the files. */
  discard(): Promise<Removal> {
    return this.#connection.call({ method: 'POST', path: `${this.#path}/discard` });
  }

  /** Frees its thread at once, for `codex resume`. A turn that is sent meanwhile waits until that Codex has left. */
  open(): Promise<OpenedThread> {
    return this.#connection.call({ method: 'POST', path: `${this.#path}/open` });
  }
}
