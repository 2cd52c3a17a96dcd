import { EventEmitter, once } from 'node:events';
import type { Logger } from 'pino';
import type { TurnEvent } from '../../../contract/events';
import { faultPoint } from '../../fault-points';
import type { Journal } from '../../journal/store/journal';
import { addNote } from '../../journal/runs/notes';
import { postMessage } from '../../journal/replies/outbox';
import { endRun } from '../../journal/runs/run-ending';
import { markStarted, type SentRun } from '../../journal/runs/runs';
import { offerSteer } from '../../journal/requests/steers';
import { getTurn, type StoredTurn } from '../../journal/store/turns';
import { asideOf } from '../result/answers';
import { Questions } from './approvals';
import type { Connection, Question, ThreadListener } from '../server/connection';
import { Narration } from './narration';
import { backgroundTerminals, orNull, readItems, readLiveItems, textInput } from '../thread/native';
import type { Item, NativeTurn, ThreadEvent } from '../server/protocol';
import { readRollout } from '../rollout/rollout';
import { resultOf, type RunEvidence } from '../result/run-result';
import type { CodexServer } from '../server/server';
import { OpenQuestion } from '../result/open-question';
import { questionBefore } from '../../journal/runs/questions';
import { Signs } from './signs';
import { noteOf, noteOfItem } from './warnings';
import { gotThrough } from '../../journal/queue/got-through';
import type { HostSettings } from '../../journal/host-settings';
import type { HostEvents } from '../../journal/host-events';

export interface WatchDependencies {
  journal: Journal;
  settings: () => HostSettings;
  events: HostEvents;
  server: CodexServer;
  log: Logger;
  publish: (event: TurnEvent) => void;
}

const NOT_FROM_THE_MODEL = ['userMessage', 'hookPrompt', 'contextCompaction'];

/**
 * One live run, in sight. It belongs to the host and not to an activity, so it records the run's end also while
 * Temporal is away. If anything goes wrong it lets go, and the run is rejoined.
 */
export class Watch implements ThreadListener {
  /** Why Turnkeep is ending the run. */
  cause: RunEvidence['cause'];
  silent = false;
  /** `concluded` once the run's end is on record. A run that is `lost` may still be running. */
  phase: 'watching' | 'ending' | 'concluded' | 'lost' = 'watching';
  /** False while no activity waits for the run's end. */
  attended = true;
  readonly signs: Signs;

  private readonly turn: StoredTurn;
  private readonly speaks: boolean;
  /** A message waits in the outbox, and the workflow has not been told. */
  private hasNews = false;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly questions: Questions;
  private readonly narration: Narration;
  private readonly items = new Map<string, Item>();
  private readonly unlisten: () => void;
  /** What came before it was known which native turn is ours. */
  private early: (() => void)[] | null = [];
  private nativeId: string | null = null;
  private sawAll = false;
  private gotThrough = false;
  private steering: Promise<void> = Promise.resolve();
  private silence: NodeJS.Timeout | undefined;
  private heardAt = performance.now();
  private callsSeen = '';

  constructor(
    private readonly deps: WatchDependencies,
    readonly connection: Connection,
    readonly run: SentRun,
  ) {
    this.turn = getTurn(deps.journal, run.turn);
    this.speaks = run.kind !== 'inspect' && run.kind !== 'repair';
    this.signs = new Signs(new OpenQuestion(questionBefore(deps.journal, run)));
    this.questions = new Questions(deps.journal, deps.settings, deps.events, connection, run);
    this.narration = new Narration(this.turn, this.speaks, deps.publish);
    this.unlisten = connection.listen(run.dispatch.thread, this);
  }

  get over(): boolean {
    return this.phase === 'concluded' || this.phase === 'lost';
  }

  /** `sawAll` is false after a rejoin, since Codex does not replay what was missed. */
  track(nativeId: string, sawAll: boolean): void {
    this.nativeId = nativeId;
    this.sawAll = sawAll;
    this.guard(() => {
      if (this.run.nativeId === null) markStarted(this.deps.journal, this.run, nativeId);
      if (sawAll) this.replay();
      else this.catchUp(nativeId).catch((error: unknown) => this.fail(error));
    });
  }

  private async catchUp(nativeId: string): Promise<void> {
    const items = (await orNull(readLiveItems(this.connection, this.run.dispatch.thread, nativeId))) ?? [];
    this.guard(() => {
      for (const item of items) {
        this.signs.saw(item, false);
        this.keep(item);
      }
      this.replay();
      this.passSteers();
      this.callIfNeeded();
    });
  }

  private replay(): void {
    const early = this.early ?? [];
    this.early = null;
    for (const replay of early) replay();
    this.expectEvents();
  }

  private get needsDecision(): boolean {
    return this.silent || this.questions.waiting || this.signs.asleep || this.hasNews;
  }

  private callIfNeeded(): void {
    if (!this.needsDecision) return;
    if (!this.attended) this.deps.events.emit('touched', this.run.turn, 'wake');
    this.changes.emit('change');
  }

  /** Resolves when the run needs a decision, or is no longer in sight. */
  async attention(): Promise<void> {
    this.attended = true;
    while (this.phase === 'ending' || (!this.over && !this.needsDecision)) await once(this.changes, 'change');
    this.hasNews = false;
    this.attended = this.over;
  }

  async end(): Promise<void> {
    while (!this.over) await once(this.changes, 'change');
  }

  event(event: ThreadEvent | null): void {
    if (this.early) return void this.early.push(() => this.event(event));
    this.silent = false;
    this.heardAt = performance.now();
    if (event) this.guard(() => this.handle(event));
  }

  question(question: Question): void {
    if (this.early) return void this.early.push(() => this.question(question));
    this.guard(() => this.questions.ask(question, (id) => this.items.get(id)));
    this.changes.emit('change');
  }

  /** Called when the turn has a new record, which may be a steer or the answer to an approval. */
  lookAtJournal(): void {
    this.guard(() => this.questions.passAnswers());
    if (this.sawAll && this.items.size === 0) return;
    this.passSteers();
  }

  lost(): void {
    // An ending that is under way either completes, or fails and lets go.
    if (this.phase === 'watching') this.letGo();
  }

  /** Records the run's end from what the thread shows. */
  async conclude(read: () => Promise<RunEvidence>): Promise<void> {
    if (this.phase !== 'watching') return;
    this.phase = 'ending';
    try {
      await this.steering;
      const evidence = {
        cause: this.cause,
        gotThrough: this.gotThrough,
        retryDelayMs: this.signs.lastDelayMs,
        ...(await read()),
      };
      const result = await resultOf(this.deps, this.connection, this.run, evidence);
      faultPoint('before-ending');
      endRun(this.deps.journal, this.deps.settings(), this.run, result);
      this.letGo('concluded');
      faultPoint('ended');
    } finally {
      this.letGo();
    }
  }

  letGo(phase: 'concluded' | 'lost' = 'lost'): void {
    if (this.over) return;
    this.phase = phase;
    clearTimeout(this.silence);
    this.unlisten();
    // Codex repeats a question only to a new subscriber.
    if (this.questions.waiting || this.early?.length) this.connection.subscribed.delete(this.run.dispatch.thread);
    this.changes.emit('change');
  }

  private handle(event: ThreadEvent): void {
    if (event.method === 'serverRequest/resolved') return this.questions.withdraw(event.params.requestId);
    const note = noteOf(event);
    if (note) return addNote(this.deps.journal, this.run.turn, note);
    const { params } = event;
    // An earlier native turn may still report, for instance when its background command ends.
    if (('turn' in params ? params.turn.id : 'turnId' in params && params.turnId) !== this.nativeId) return;
    if (event.method === 'error') this.signs.failed();
    if (event.method === 'item/agentMessage/delta') this.narration.delta(event.params.itemId, event.params.delta);
    if (event.method === 'item/started') this.itemStarted(event.params.item);
    if (event.method === 'item/completed') this.itemCompleted(event.params.item);
    if (event.method === 'turn/completed') this.turnCompleted(event.params.turn);
  }

  private itemStarted(item: Item): void {
    if (item.type === 'fileChange') this.items.set(item.id, item);
    this.signs.saw(item, false);
    this.narration.started(item);
    if (item.type === 'sleep') this.callIfNeeded();
    if (this.gotThrough || NOT_FROM_THE_MODEL.includes(item.type)) return;
    this.gotThrough = true;
    gotThrough(this.deps.journal, this.deps.settings(), this.turn, this.run.sentAt, this.run.dispatch.model);
  }

  private itemCompleted(item: Item): void {
    this.signs.saw(item, true);
    this.keep(item);
    this.narration.completed(item);
    if (this.items.size === 1) this.passSteers();
    if (this.hasNews) this.callIfNeeded();
  }

  private keep(item: Item): void {
    const { journal } = this.deps;
    // Command output is only passed on, and an image's data is not needed at all.
    this.items.set(item.id, { ...item, aggregatedOutput: null, content: null });
    const [aside, note] = [this.speaks ? asideOf(item) : null, noteOfItem(item)];
    if (aside && postMessage(journal, this.turn, this.run.key, aside)) this.hasNews = true;
    if (note) addNote(journal, this.run.turn, note);
  }

  private turnCompleted(native: NativeTurn): void {
    const read = async (): Promise<RunEvidence> => ({
      native,
      items: this.sawAll
        ? [...this.items.values()]
        : await readItems(this.connection, this.run.dispatch.thread, native.id),
    });
    this.conclude(read).catch((error: unknown) => this.fail(error));
  }

  private passSteers(): void {
    const { turn, dispatch } = this.run;
    if (!this.speaks) return;
    const pass = async (): Promise<void> => {
      while (this.nativeId !== null && this.phase === 'watching' && !this.cause) {
        const steer = offerSteer(this.deps.journal, turn);
        if (steer === null) return;
        const message = { input: [textInput(steer.text)], clientUserMessageId: steer.clientId };
        await orNull(
          this.connection.tell('turn/steer', { threadId: dispatch.thread, expectedTurnId: this.nativeId, ...message }),
        );
      }
    };
    this.steering = this.steering.then(pass).catch((error: unknown) => this.fail(error));
  }

  private expectEvents(afterMs = this.deps.settings().timings.stallMs): void {
    if (this.over) return;
    this.silence = setTimeout(() => void this.checkSilence().catch((error: unknown) => this.fail(error)), afterMs);
  }

  /** Waiting for a person, a tool or the time to retry is not silence, as long as Codex itself still answers. */
  private async checkSilence(): Promise<void> {
    const { stallMs } = this.deps.settings().timings;
    const leftMs = (): number => this.heardAt + stallMs - performance.now();
    if (leftMs() > 0) {
      this.expectEvents(leftMs());
      return;
    }
    const { thread, rollout, offset } = this.run.dispatch;
    const tail = await readRollout(rollout, offset);
    const calls = `${tail?.callIds.length}/${tail?.pendingCalls}`;
    // A call can begin and end with no event, so one that has moved since the last look counts as a sign of life.
    const busy =
      this.questions.waiting ||
      this.signs.retrying ||
      !!tail?.pendingCalls ||
      (calls !== this.callsSeen && !!tail?.callIds.length);
    this.callsSeen = calls;
    if (busy) await orNull(backgroundTerminals(this.connection, thread));
    this.silent = !busy && leftMs() <= 0;
    this.changes.emit('change');
    this.expectEvents();
  }

  private guard(act: () => void): void {
    try {
      if (!this.over) act();
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(err: unknown): void {
    this.deps.log.warn({ err, turn: this.run.turn }, 'Lost sight of a run. It will be rejoined.');
    this.letGo();
  }
}
