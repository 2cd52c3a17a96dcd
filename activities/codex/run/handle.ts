import type { Probes } from '../../../contract/facts';
import type { Home } from '../../../contract/home';
import type { Settings } from '../../../contract/settings';
import type { SentRun } from '../../journal/runs/runs';
import type { RunReport } from '../../runs/run-report';
import type { RunContext, RunHandle, RunListener, RunnerRequest, Whereabouts } from '../../runs/runner';
import { asideOf } from '../result/answers';
import { readInventory } from '../result/inventory';
import { OpenQuestion } from '../result/open-question';
import { reportOf } from '../result/run-report';
import { readRollout } from '../rollout/rollout';
import type { Connection } from '../server/connection';
import type { Item, NativeTurn, ThreadEvent } from '../server/protocol';
import type { CodexServer } from '../server/server';
import { readRequest, type ServerRequest } from '../server/server-requests';
import { noteOf, noteOfItem } from '../server/warnings';
import type { IdleThreads } from '../thread/idle-threads';
import { endActiveTurn, orNull, readLiveItems, textInput } from '../thread/native';
import { readPastItems, readPastTurn } from '../thread/past-turn';
import { withHeardItems } from './heard-items';
import { locate } from './locate';
import { Narration } from './narration';
import { Pauses } from './pauses';
import { Silence } from './silence';

export interface RunDependencies {
  server: CodexServer;
  home: Home;
  settings: () => Settings;
  idleThreads: IdleThreads;
}

const NOT_FROM_THE_MODEL = ['userMessage', 'hookPrompt', 'contextCompaction'];

/** One native turn on one connection. It turns Codex's notifications into calls of a `RunListener`. */
export class CodexRun implements RunHandle {
  private readonly thread: string;
  private readonly pauses: Pauses;
  private readonly silence: Silence;
  private readonly narration: Narration;
  private readonly items = new Map<string, Item>();
  private readonly openRequests = new Set<ServerRequest['id']>();
  /** Null before `listen` and after `close`. */
  private listener: RunListener | null = null;
  private unlisten: (() => void) | undefined;
  /** What came before it was known which native turn is ours. */
  private early: (() => void)[] | null = [];
  private nativeId: string | null = null;
  private fromStart = false;
  private gotThrough = false;
  private heardAnItem = false;
  private ended: NativeTurn | null = null;
  private isThreadLost = false;

  constructor(
    private readonly deps: RunDependencies,
    private readonly connection: Connection,
    private readonly context: RunContext,
  ) {
    const { run } = context;
    this.pauses = new Pauses(new OpenQuestion(context.earlierQuestion));
    this.thread = run.dispatch.thread;
    this.narration = new Narration(context, () => this.listener);
    this.silence = new Silence(connection, run.dispatch, {
      stallMs: () => deps.settings().timings.stallMs,
      isWaiting: () => this.openRequests.size > 0 || this.pauses.retrying,
      onSilent: () => this.listener?.onSilent(),
      onError: (error) => this.listener?.onError(error),
    });
  }

  get isSilent(): boolean {
    return this.silence.isSilent;
  }

  get isAsleep(): boolean {
    return this.pauses.asleep;
  }

  get isUnanswered(): boolean {
    return this.pauses.retrying || !this.hasAnswered;
  }

  private get hasAnswered(): boolean {
    return this.gotThrough || [...this.items.values()].some(({ type }) => !NOT_FROM_THE_MODEL.includes(type));
  }

  /** A new run takes none until it has taken its own message. */
  get takesSteers(): boolean {
    return this.nativeId !== null && (!this.fromStart || this.items.size > 0);
  }

  listen(listener: RunListener): void {
    this.listener = listener;
    this.unlisten = this.connection.listen(this.thread, {
      onEvent: (event) => this.whenTracking(() => this.onEvent(event)),
      onRequest: (request) => this.whenTracking(() => this.onRequest(request)),
      onClose: () => listener.onDisconnected(),
    });
  }

  async locate(): Promise<Whereabouts> {
    const found = await locate(this.connection, this.deps.home, this.context);
    this.isThreadLost = found.is === 'thread_lost';
    return found;
  }

  track(nativeId: string, fromStart: boolean): void {
    this.nativeId = nativeId;
    this.fromStart = fromStart;
    if (fromStart) this.replayEarly();
    else this.catchUp(nativeId).catch((error: unknown) => this.listener?.onError(error));
  }

  async steer(text: string, clientUserMessageId: string): Promise<void> {
    if (this.nativeId === null) return;
    await orNull(
      this.connection.tell('turn/steer', {
        threadId: this.thread,
        expectedTurnId: this.nativeId,
        input: [textInput(text)],
        clientUserMessageId,
      }),
    );
  }

  answer(request: RunnerRequest, approved: boolean): void {
    this.openRequests.delete(request.id);
    this.connection.answer(request, approved);
  }

  /** A Codex that will not end a turn is itself ended. Its other runs are recovered as after any crash. */
  async interrupt(): Promise<void> {
    const { server } = this.deps;
    if (!(await endActiveTurn(this.connection, this.thread, server.patienceMs())))
      await server.replace(this.connection);
  }

  async report({ wasStopped }: { wasStopped: boolean }): Promise<RunReport> {
    const { connection, gotThrough } = this;
    const { dispatch } = this.context.run;
    const retryDelayMs = this.pauses.lastDelayMs;
    const native = this.ended ?? (this.isThreadLost ? null : await this.readBack());
    const heard = [...this.items.values()];
    const hasAllItems = this.fromStart || native === null;
    const items = hasAllItems ? heard : withHeardItems(await readPastItems(connection, dispatch, native.id), heard);
    return reportOf(this.deps.server, connection, this.context, {
      native,
      items,
      heardItsEnd: this.ended !== null && (this.fromStart || this.heardAnItem),
      wasStopped,
      gotThrough,
      retryDelayMs,
    });
  }

  readInventory(runs: SentRun[]): Promise<Probes['inventory']> {
    return readInventory(this.connection, runs);
  }

  close({ isOver }: { isOver: boolean }): void {
    this.listener = null;
    this.silence.stop();
    this.unlisten?.();
    // Codex repeats an open request only to a new subscriber.
    if (this.openRequests.size > 0 || this.early?.length) this.connection.subscribed.delete(this.thread);
    if (isOver) this.deps.idleThreads.add(this.connection, this.thread);
  }

  private async readBack(): Promise<NativeTurn | null> {
    const { dispatch, nativeId } = this.context.run;
    const id = nativeId ?? (await readRollout(dispatch.rollout, dispatch.offset))?.nativeTurns[0];
    return id === undefined ? null : readPastTurn(this.connection, dispatch, id);
  }

  /** Codex does not replay the events that were missed. */
  private async catchUp(nativeId: string): Promise<void> {
    const items = (await orNull(readLiveItems(this.connection, this.thread, nativeId))) ?? [];
    for (const item of items) {
      this.pauses.saw(item, false);
      this.keep(item);
    }
    this.replayEarly();
    this.listener?.onTakesSteers();
    if (this.isAsleep) this.listener?.onAsleep();
  }

  private replayEarly(): void {
    const early = this.early ?? [];
    this.early = null;
    for (const act of early) this.whenTracking(act);
    this.silence.start();
  }

  private whenTracking(act: () => void): void {
    try {
      if (this.early) this.early.push(act);
      else if (this.listener) act();
    } catch (error) {
      this.listener?.onError(error);
    }
  }

  private onRequest(request: ServerRequest): void {
    this.openRequests.add(request.id);
    this.listener?.onRequest(readRequest(request, (id) => this.items.get(id)));
  }

  private onEvent(event: ThreadEvent | null): void {
    this.silence.heard();
    if (event === null) return;
    if (event.method === 'serverRequest/resolved') {
      this.openRequests.delete(event.params.requestId);
      this.listener?.onRequestWithdrawn(event.params.requestId);
      return;
    }
    const note = noteOf(event);
    if (note) return this.listener?.onNote(note);
    const { params } = event;
    // An earlier native turn may still report, for instance when its background command ends.
    if (('turn' in params ? params.turn.id : 'turnId' in params && params.turnId) !== this.nativeId) return;
    if (event.method === 'error') this.pauses.failed();
    if (event.method === 'item/agentMessage/delta') this.narration.delta(event.params.itemId, event.params.delta);
    if (event.method === 'item/started') this.itemStarted(event.params.item);
    if (event.method === 'item/completed') this.itemCompleted(event.params.item);
    if (event.method === 'thread/tokenUsage/updated') {
      const { total, last } = event.params.tokenUsage;
      // Until the model has answered, `last` is an earlier run's.
      this.listener?.onTokens({ total, last: this.hasAnswered ? last : null });
      this.narration.logRefusedCommands();
    }
    if (event.method === 'turn/completed') {
      this.ended ??= event.params.turn;
      this.listener?.onEnded();
    }
  }

  private itemStarted(item: Item): void {
    if (item.type === 'fileChange') this.items.set(item.id, item);
    this.pauses.saw(item, false);
    this.narration.started(item);
    if (item.type === 'sleep' && this.isAsleep) this.listener?.onAsleep();
    if (NOT_FROM_THE_MODEL.includes(item.type)) return;
    this.gotThrough = true;
    this.listener?.onAccepted();
  }

  private itemCompleted(item: Item): void {
    this.heardAnItem = true;
    this.pauses.saw(item, true);
    this.keep(item);
    this.narration.completed(item);
    if (this.items.size === 1) this.listener?.onTakesSteers();
  }

  private keep(item: Item): void {
    // Command output is only passed on, and an image's data is not needed at all.
    this.items.set(item.id, { ...item, aggregatedOutput: null, content: null });
    this.narration.log(item);
    const [aside, note] = [asideOf(item), noteOfItem(item)];
    if (aside) this.listener?.onMessage(aside);
    if (note) this.listener?.onNote(note);
  }
}
