import type { Sent } from '../contract/desk';
import { checkName } from '../contract/names';
import type { Link } from './link';
import { foldersFor, prepare, type SendOptions } from './request';
import { SentTurn } from './turn';

/** An ordered queue of turns on one Codex thread. Its first turn makes it. */
export class Conversation {
  readonly #link: Link;

  constructor(
    link: Link,
    readonly name: string,
  ) {
    checkName('conversation name', name);
    this.#link = link;
  }

  /** Resolves once the request is on disk. */
  async send(text: string, options: SendOptions = {}): Promise<SentTurn> {
    const { body } = await prepare(this.name, text, { ...options, ...foldersFor(this.#link, options.workspace) });
    return new SentTurn(this.#link, await this.#link.call<Sent>({ method: 'POST', path: '/v1/turns', body }));
  }
}
