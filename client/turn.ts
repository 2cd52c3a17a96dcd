import type { Steered } from '../contract/api';
import type { Sent } from '../contract/host-api';
import type { JournalRecord, TurnEvent } from '../contract/events';
import { checkText } from '../contract/jobs/limits';
import type { LogEntry } from '../contract/jobs/log';
import type { ChangeList } from '../contract/jobs/review';
import { splitTurnName } from '../contract/names';
import { isFinal } from '../contract/states';
import type { TurnView } from '../contract/turn';
import { streamTurn } from './event-stream';
import { exchange, jsonBody } from './http';
import type { HostConnection } from './host-connection';
import { records } from './journal-records';
import { newId } from './request';
import { diffAt, logAt, type LogOptions } from './work';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Giving up rejects with the signal's reason, or with a `TimeoutError`. The turn goes on. */
export interface WaitOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** A handle on one turn. It holds no state, and any process may make one from the turn's name. */
export class Turn {
  readonly #connection: HostConnection;
  readonly #path: string;

  constructor(
    connection: HostConnection,
    /** `<conversation>/<id>` */
    readonly name: string,
  ) {
    splitTurnName(name);
    this.#connection = connection;
    this.#path = `/v1/turns/${name}`;
  }

  /** Every state, reply and handoff from the turn's start to its end, once each, and what it is doing meanwhile. */
  async *events({ signal }: { signal?: AbortSignal } = {}): AsyncGenerator<TurnEvent> {
    for await (const event of streamTurn(this.#connection, this.name, { live: true, signal })) {
      if (event.type !== 'view') yield event;
    }
  }

  /** Resolves when the turn is final, however it ended. It sits through waits and holds. */
  result(options: WaitOptions = {}): Promise<TurnView> {
    return this.#until((view) => isFinal(view.state), options);
  }

  /** Resolves when the turn is final, or needs a person: it is held, or queued behind a hold. */
  wait(options: WaitOptions = {}): Promise<TurnView> {
    return this.#until(() => true, options);
  }

  show(): Promise<TurnView> {
    return this.#connection.call({ method: 'GET', path: this.#path });
  }

  journal(): Promise<JournalRecord[]> {
    return records(this.#connection, this.name);
  }

  /** What it did, in order: requests, messages, commands with their output, patches, checks, approvals and steers. */
  log(options: LogOptions = {}): AsyncGenerator<LogEntry> {
    return logAt(this.#connection, this.#path, options);
  }

  /** What it has changed so far, as the bytes of a git diff. */
  diff(): AsyncGenerator<Buffer> {
    return diffAt(this.#connection, this.#path);
  }

  changes(): Promise<ChangeList> {
    return this.#connection.call({ method: 'GET', path: `${this.#path}/changes` });
  }

  /** Resolves when this turn and those that it handed on have ended, and the commands of the stopped ones are dead. */
  async stop(options: WaitOptions = {}): Promise<TurnView> {
    await this.#connection.call({ method: 'POST', path: `${this.#path}/stop`, signal: options.signal });
    const view = await this.result(options);
    for (const { turn } of view.handoffs) if (turn !== null) await new Turn(this.#connection, turn).stop(options);
    return view;
  }

  /** Adds text to the running turn. If Codex does not take it, it becomes the next turn, under `id`. */
  async steer(text: string, { id = newId() }: { id?: string } = {}): Promise<Steered> {
    checkText(text, { mayBeBlank: false });
    return this.#connection.call({ method: 'POST', path: `${this.#path}/steer`, body: jsonBody({ text, id }) });
  }

  /** Ends a hold, or makes a waiting turn try now. `text` is a note for the model. */
  async resume(text?: string): Promise<TurnView> {
    if (text !== undefined) checkText(text, { mayBeBlank: false });
    return this.#answer('resume', () => ({ text }));
  }

  /** Without `id`, answers the approval that is pending now. */
  approve(id?: string): Promise<TurnView> {
    return this.#answer('approve', (view) => ({ id: id ?? view.approval?.id }));
  }

  /** The model gets the `note`. */
  deny(id?: string, note?: string): Promise<TurnView> {
    return this.#answer('deny', (view) => ({ id: id ?? view.approval?.id, note }));
  }

  /** Sends again one part of a chat reply that is `unknown` or `failed`, or all such parts. */
  resend(key?: string): Promise<TurnView> {
    const call = { method: 'POST', path: `${this.#path}/resend`, body: jsonBody({ key }) } as const;
    return this.#connection.call(call);
  }

  /** An answer is meant for one hold. After a lost connection, it is sent again only if the turn has not moved on. */
  async #answer(verb: string, bodyFor: (view: TurnView) => object): Promise<TurnView> {
    const before = await this.show();
    const body = jsonBody(bodyFor(before));
    let tries = 0;
    return this.#connection.persist(async (endpoint) => {
      if (tries++ > 0) {
        const now = await exchange<TurnView>(endpoint, { method: 'GET', path: this.#path });
        if (placeOf(now) !== placeOf(before)) return now;
      }
      return exchange<TurnView>(endpoint, { method: 'POST', path: `${this.#path}/${verb}`, body });
    }, {});
  }

  async #until(isEnough: (view: TurnView) => boolean, { signal, timeoutMs }: WaitOptions): Promise<TurnView> {
    const clock = new AbortController();
    const expire = (): void => clock.abort(new DOMException(`${this.name} has not ended yet.`, 'TimeoutError'));
    const timer = timeoutMs === undefined || timeoutMs > LONGEST_TIMER_MS ? undefined : setTimeout(expire, timeoutMs);
    const either = signal && timer ? AbortSignal.any([signal, clock.signal]) : (signal ?? clock.signal);
    try {
      for await (const event of streamTurn(this.#connection, this.name, { live: false, signal: either })) {
        if (event.type === 'view' && isEnough(event.view)) return event.view;
      }
      throw new Error(`The events of ${this.name} ended before the turn did.`);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** A turn that was just sent. */
export class SentTurn extends Turn {
  constructor(
    connection: HostConnection,
    /** What the host said on admitting it. */
    readonly receipt: Sent,
  ) {
    super(connection, receipt.view.turn);
  }
}

function placeOf({ state, reason, runs, approval }: TurnView): string {
  return JSON.stringify([state, reason, runs.length, approval?.id]);
}
