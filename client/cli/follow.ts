import type { TurnEvent } from '../../contract/events';
import { messageOf } from '../../contract/refusal';
import { isFinal } from '../../contract/states';
import type { TurnView } from '../../contract/turn';
import { streamTurn } from '../event-stream';
import { exchange } from '../http';
import type { HostConnection } from '../host-connection';
import { Turn } from '../turn';
import { AnswerPrinter } from './output/answer-printer';
import { EXIT, exitCodeOf, needsPerson } from './exit-codes';
import { howToReturn, onInterrupt } from './interrupt';
import { tellNotes, tellOutcome, tellStatus } from './output/outcome';
import { jsonText, print, printJson, tell } from './output/terminal';
import { WorkPrinter } from './output/work-printer';
import { endsPast, hasPast } from './replay';

const LAST_LOOK_MS = 2000;

export interface FollowOptions {
  json: boolean;
  /** Print each event as JSON in place of the answer. */
  events?: boolean;
  /** Show progress also where stderr is no terminal. */
  verbose?: boolean;
  /** Follow the turns that it hands on, and put approvals to the person at the terminal. */
  attended: boolean;
  /** Show the answer while it is written. */
  streams: boolean;
  timeoutMs: number | undefined;
  /** Said after the turn's first state. */
  hint?: string | null;
}

/** Shows a turn until it is final or needs a person, and resolves with the exit code. */
export async function follow(connection: HostConnection, first: TurnView, options: FollowOptions): Promise<number> {
  onInterrupt(`Detached. ${first.turn} goes on.\n${howToReturn(first.turn)}`);
  const signal = options.timeoutMs === undefined ? undefined : AbortSignal.timeout(options.timeoutMs);
  const follower = new Follower(connection, first, { ...options, json: options.json || !!options.events }, signal);
  const isKnown = await follower.run();
  if (options.events) print(jsonText({ type: 'view', view: follower.view }));
  if (options.json) printJson(follower.view);
  return isKnown ? exitCodeOf(follower.view) : EXIT.notKnownYet;
}

class Follower {
  private readonly printer = new AnswerPrinter();
  private readonly recipients: Promise<boolean>[] = [];
  private replies = 0;
  private readonly told = new Set<string>();
  private readonly work: WorkPrinter;
  private prompt: { id: string; withdrawal: AbortController } | null = null;
  private readonly leaving = new AbortController();

  constructor(
    private readonly connection: HostConnection,
    public view: TurnView,
    private readonly options: FollowOptions,
    private readonly timeout: AbortSignal | undefined,
  ) {
    this.work = new WorkPrinter(view.workspace);
  }

  /** Resolves with whether this turn, and each that it handed on, came to rest in time. */
  async run(): Promise<boolean> {
    let isKnown = true;
    try {
      await this.watch();
    } catch (error) {
      if (!this.leaving.signal.aborted) tell(messageOf(error), 'red');
      this.view = (await this.glanceAt(this.view.turn)) ?? this.view;
      isKnown = exitCodeOf(this.view) !== EXIT.notKnownYet;
    }
    this.prompt?.withdrawal.abort();
    if (!this.options.json) for (const reply of this.view.replies.slice(this.replies)) this.printer.reply(reply);
    tellNotes(this.view.notes.filter(({ text }) => !this.told.has(text)));
    tellOutcome(this.view, this.view.behindHold === null ? null : await this.glanceAt(this.view.behindHold));
    return (await Promise.all(this.recipients)).every(Boolean) && isKnown;
  }

  private async watch(): Promise<void> {
    const { view, timeout, leaving, options } = this;
    if (timeout?.aborted) leaving.abort();
    timeout?.addEventListener('abort', () => leaving.abort());
    const stream = streamTurn(this.connection, view.turn, {
      // Despite its type, `isTTY` is undefined for a pipe.
      live: [process.stdout.isTTY, process.stderr.isTTY, options.events, options.verbose].some(Boolean),
      signal: leaving.signal,
    });
    let said = exitCodeOf(view) === EXIT.notKnownYet ? tellStatus(view.turn, view, '') : '';
    if (options.hint) tell(options.hint, 'dim');
    // The stream replays the turn's past. Its states are old news up to the one that we know.
    // A wait for Temporal or the disk may have no record. Then only a wait that still lasts is news, until the host says more.
    let isStalled =
      view.state === 'waiting' && view.nextCheckAt === null && ['temporal', 'disk'].includes(view.reason ?? '');
    let isPast = hasPast(view) && !isStalled;
    let answered =
      view.runs.filter(({ outcome }) => outcome === 'question').length - Number(view.reason === 'question');
    for await (const event of stream) {
      if (options.events && event.type !== 'view') print(jsonText(event));
      if (event.type === 'message' && answered > 0) continue;
      if (event.type === 'state' && event.reason === 'question') answered--;
      if (event.type === 'view') {
        this.view = event.view;
        if (!(await this.putToPerson(event.view))) return;
      } else if (event.type === 'status') {
        isPast = isStalled = false;
        if (event.state !== 'held') said = tellStatus(view.turn, event, said);
      } else if (event.type === 'state') {
        isStalled &&= !(Date.parse(event.nextCheckAt ?? '') > Date.now());
        isPast &&= !endsPast(event, view);
        if (event.state !== 'held') this.prompt?.withdrawal.abort();
        // A hold, an ending and a queue behind a hold are told once, as the outcome.
        const isOutcome =
          event.state === 'held' || isFinal(event.state) || (event.state === 'queued' && needsPerson(view));
        if (!isPast && !isStalled && !isOutcome) said = tellStatus(view.turn, event, said);
      } else {
        this.render(event);
      }
    }
  }

  /** Resolves with whether there is a question on the terminal, which is reason to stay. */
  private async putToPerson({ turn, state, approval }: TurnView): Promise<boolean> {
    const isAttended = this.options.attended && process.stdin.isTTY && process.stderr.isTTY;
    if (!isAttended || state !== 'held' || approval === null) return false;
    if (this.prompt?.id === approval.id) return true;
    this.prompt?.withdrawal.abort();
    this.prompt = { id: approval.id, withdrawal: new AbortController() };
    const { promptFor } = await import('./approval-prompt.js');
    void promptFor(new Turn(this.connection, turn), approval, this.prompt.withdrawal.signal).then((isAnswered) => {
      if (!isAnswered) this.leaving.abort();
    });
    return true;
  }

  private render(event: Exclude<TurnEvent, { type: 'state' | 'status' }>): void {
    const { json, streams, attended, verbose } = this.options;
    if (event.type === 'handoff') {
      tell(`${event.turn} handed work to ${event.to}: ${event.recipient}`, 'dim');
      if (attended) this.recipients.push(this.followRecipient(event.recipient));
    } else if (event.type === 'reply') {
      this.replies++;
      if (this.view.parent !== null && attended && !json) tell(`${this.view.agent} answers:`, 'bold');
      if (!json) this.printer.reply(event.answer);
    } else if (event.type === 'delta') {
      if (streams && !json) this.printer.delta(event, verbose);
    } else if (event.type === 'message' || event.type === 'note') {
      this.told.add(event.text);
      tell(event.text, event.type === 'note' ? 'yellow' : undefined);
    } else if (process.stderr.isTTY || verbose) {
      this.work.print(event);
    }
  }

  /** Several recipients may write at once, so their answers are printed whole. */
  private async followRecipient(turn: string): Promise<boolean> {
    try {
      const options = { ...this.options, streams: false, hint: null };
      return await new Follower(
        this.connection,
        await new Turn(this.connection, turn).show(),
        options,
        this.timeout,
      ).run();
    } catch (error) {
      tell(`${messageOf(error)}\n${howToReturn(turn)}`, 'red');
      return false;
    }
  }

  /** One short try, for a command that is about to end. */
  private glanceAt(turn: string): Promise<TurnView | null> {
    const call = {
      method: 'GET',
      path: `/v1/turns/${turn}`,
      signal: AbortSignal.timeout(LAST_LOOK_MS),
    } as const;
    return exchange<TurnView>(this.connection.endpoint, call).catch(() => null);
  }
}
