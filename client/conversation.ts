import type { Sent } from '../contract/host-api';
import { checkName } from '../contract/names';
import type { HostConnection } from './host-connection';
import { foldersFor, prepare, type SendOptions } from './request';
import { SentTurn } from './turn';

/** An ordered queue of turns on one Codex thread. Its first turn makes it. */
export class Conversation {
  readonly #connection: HostConnection;

  constructor(
    connection: HostConnection,
    readonly name: string,
  ) {
    checkName('conversation name', name);
    this.#connection = connection;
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
}
