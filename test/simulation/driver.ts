/** What activities/codex does, against the model of Codex. Every write goes through the real journal. */
import { askApproval, answerTo } from '../../activities/journal/runs/approvals';
import { noteHalted } from '../../activities/journal/runs/controls';
import { beginSharedWait, readSharedWaits } from '../../activities/journal/queue/shared-waits';
import { briefOf, handoffsOf } from '../../activities/journal/runs/handoffs';
import type { Journal } from '../../activities/journal/store/journal';
import { keepOriginal } from '../../activities/journal/runs/original';
import { endRun, type RunResult } from '../../activities/journal/runs/run-ending';
import {
  liveRun,
  markSending,
  markStarted,
  noteObstacle,
  reserveRun,
  type SentRun,
  whyNotSendable,
} from '../../activities/journal/runs/runs';
import { conversationOf, getTurn, updateConversation, updateTurn } from '../../activities/journal/store/turns';
import type { Obstacle, Probes } from '../../contract/facts';
import type { RunPlan } from '../../contract/steps';
import type { Native } from './codex';
import type { World } from './world';
import { gotThrough } from '../../activities/journal/queue/got-through';
import { recordReading } from '../../activities/journal/queue/quota-readings';
import type { HostSettings } from '../../activities/journal/host-settings';
import type { HostEvents } from '../../activities/journal/host-events';

export class Obstructed extends Error {
  readonly detail = 'As simulated.';
  constructor(readonly reason: Obstacle['reason']) {
    super(reason);
  }
}

/** An error of the outside world, which the workflow has to survive. Any other is a fault of ours. */
export class Mishap extends Error {}

interface Watch {
  run: SentRun;
  native: Native;
  gotThrough: boolean;
  /** The activities that wait for the run to need a decision. */
  waiting: (() => void)[];
}

const idOf = ({ turn, key, sends }: SentRun) => `${turn}/${key}/${sends}`;

/** Lives and dies with one host process. */
export class Driver {
  readonly watches = new Map<string, Watch>();

  constructor(
    private readonly world: World,
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly events: HostEvents,
  ) {}

  async run(name: string, plan: RunPlan) {
    if (whyNotSendable(this.journal, this.settings(), name, plan) === null) this.send(name, plan);
    await this.attention(name);
  }

  async follow(name: string) {
    this.rejoin(name);
    await this.attention(name);
  }

  interrupt(name: string) {
    const native = this.watches.get(name)?.native;
    if (!native?.silent) return;
    this.world.codex.end(native, 'stalled');
    this.hear(native);
  }

  halt(name: string) {
    const run = liveRun(this.journal, name);
    const native = run && this.world.codex.natives.get(idOf(run));
    if (native?.outcome === null) this.world.codex.end(native, 'stopped');
    if (run) this.conclude(run, native, 'stopped');
    noteHalted(this.journal, name);
  }

  readQuota(name: string, readings: number) {
    const turn = getTurn(this.journal, name);
    const gate = readSharedWaits(this.journal, this.settings(), turn.agent).quota;
    if (gate?.readings === readings)
      recordReading(this.journal, this.settings(), turn, gate.failedAt, this.world.provider.readQuota());
  }

  keepOriginal(name: string) {
    if (this.look(name, 'original').onRecord) keepOriginal(this.journal, name, { answers: [], handoffs: [] });
  }

  look(name: string, at: Exclude<keyof Probes, 'source'>) {
    const { codex, provider, promises } = this.world;
    const turn = getTurn(this.journal, name);
    if (at === 'obstacle') {
      try {
        this.connect();
        if (turn.placed && !liveRun(this.journal, name)) this.reopen(name);
        return null;
      } catch (error) {
        if (!(error instanceof Obstructed)) throw error;
        return noteObstacle(this.journal, name, error);
      }
    }
    this.connect();
    if (at === 'login') return `login ${provider.login}`;
    if (at === 'images') {
      promises.of(name).imagesFit = provider.takesImages;
      return { supported: provider.takesImages, model: 'plain', storedAsFrozen: true };
    }
    const { thread, answer } = [...codex.natives.values()].findLast((each) => each.turn === name && each.answer?.prose);
    if (at === 'original') return { onRecord: !thread.lost, endedNormally: true, sameProse: true, sameBriefs: true };
    const command = { type: 'commandExecution', status: 'failed', startedAtMs: 1, completedAtMs: 2, hasOutput: true };
    const effects = [{ ...command, exitCode: answer.exitCode, label: 'make' }];
    return thread.lost ? null : { digest: 'digest', background: 0, effects };
  }

  /** An event of a native turn. If it cannot be recorded, the run is let go and has to be rejoined. */
  hear(native: Native) {
    const watch = this.watches.get(native.turn);
    if (watch?.native !== native) return;
    const { run } = watch;
    try {
      if (native.output && !watch.gotThrough)
        gotThrough(this.journal, this.settings(), getTurn(this.journal, run.turn), run.sentAt);
      watch.gotThrough = native.output;
      if (native.outcome !== null) return this.conclude(run, native);
      const { question } = native;
      if (question && answerTo(this.journal, run.turn, question.id)) question.answer();
      else if (question)
        askApproval(this.journal, run, { id: question.id, kind: 'command', subject: 'rm', reason: null });
      if (native.silent || native.question) for (const resolve of watch.waiting.splice(0)) resolve();
    } catch (error) {
      if (!(error instanceof Mishap)) throw error;
      this.letGo(run.turn);
    }
  }

  letGo(name: string) {
    const watch = this.watches.get(name);
    this.watches.delete(name);
    if (watch?.waiting.length === 0) this.events.emit('touched', name, 'wake');
    for (const resolve of watch?.waiting ?? []) resolve();
  }

  private async attention(name: string) {
    const watch = this.watches.get(name);
    if (watch && !watch.native.silent && !watch.native.question)
      await new Promise<void>((end) => watch.waiting.push(end));
  }

  private connect() {
    if (!this.world.codex.connect()) throw new Obstructed('codex_down');
  }

  private reopen(name: string) {
    const thread = this.world.codex.threads.get(conversationOf(this.journal, getTurn(this.journal, name)).thread);
    if (thread?.lost) throw new Obstructed('thread_lost');
    if (thread?.busyUntil > this.world.clock.now) throw new Obstructed('thread_busy');
    return thread;
  }

  private send(name: string, plan: RunPlan) {
    const { journal, settings, world } = this;
    const { codex, provider, dice, odds, clock } = world;
    const { kind, says } = plan;
    this.connect();
    const login = `login ${provider.login}`;
    if (provider.loginState === 'missing') {
      return beginSharedWait(journal, 'login', { turn: name, sentAt: clock.now, login, resetAt: null });
    }
    const { conversation, workspace, readOnly, agent } = getTurn(journal, name);
    const thread = (kind === 'repair' || plan.newThread ? null : this.reopen(name)) ?? codex.newThread();
    reserveRun(journal, name, plan);
    const where = { thread: thread.id, rollout: '', offset: 0, codex: codex.process, boot: '' };
    const run = journal.write(() => {
      if (kind !== 'repair') updateConversation(journal, conversation, { thread: thread.id });
      return markSending(journal, settings(), name, plan, { ...where, login, hasInput: says !== 'nothing' }, null);
    });
    if (dice.chance(odds.startLost)) throw new Mishap('`turn/start` was lost.');
    const writes = !readOnly && agent !== 'reviewer' && kind !== 'inspect' && kind !== 'repair';
    codex.start({ id: idOf(run), turn: name, kind, says, thread, workspace, writes });
    this.rejoin(name);
  }

  private rejoin(name: string) {
    const run = liveRun(this.journal, name);
    if (!run || this.watches.has(name)) return;
    this.connect();
    if (getTurn(this.journal, name).obstacle !== null) updateTurn(this.journal, name, { obstacle: null });
    const native = this.world.codex.natives.get(idOf(run));
    if (!native) return this.conclude(run, undefined);
    if (run.nativeId === null) markStarted(this.journal, run, native.id);
    this.watches.set(name, { run, native, gotThrough: false, waiting: [] });
    this.hear(native);
  }

  private conclude(run: SentRun, native: Native | undefined, cause?: 'stopped') {
    try {
      endRun(this.journal, this.settings(), run, this.resultOf(run, native, cause));
    } finally {
      this.letGo(run.turn);
    }
  }

  /** What the thread and its rollout file show, by the rules of activities/codex/result/run-result.ts. */
  private resultOf(run: SentRun, native: Native | undefined, cause?: 'stopped'): RunResult {
    const { dice, odds } = this.world;
    const vanished = !native || native.outcome === 'crashed';
    const readable = !(vanished && dice.chance(odds.evidenceUnreadable));
    const trace = native?.tookInput || native?.output ? true : readable ? false : null;
    const { answer, limit } = native ?? {};
    const works = !!answer?.prose;
    const asked = answer && run.kind === 'repair' ? handoffsOf(this.journal, run.turn) : null;
    const repaired = asked?.map(({ to, index }) => ({
      to,
      brief: `[${briefOf(this.journal, run.turn, index)}]`,
      wellFormed: true,
      contextIsOriginal: answer.faithful,
    }));
    const unfinished = answer?.unfinished ? { ...answer.unfinished, inventory: 'digest' } : null;
    return {
      ending: {
        outcome: vanished ? (cause ?? (trace ? 'crashed' : 'not_found')) : native.outcome,
        error: answer ? null : 'As simulated.',
        trace,
        output: native?.output ?? false,
        progress: native?.endedCalls > 0,
        openCalls: readable ? Number(native?.callOpen ?? 0) : null,
        background: 0,
        gotThrough: native?.output ?? false,
        answer: works ? { finalAnswers: 1, schemaMismatch: null, reportProblem: null, unfinished } : null,
        repair: repaired ? { toolSteps: 0, problem: null, handoffs: repaired } : null,
      },
      prose: answer?.prose ?? null,
      briefs: repaired ?? answer?.briefs ?? [],
      resetAt: limit?.tellsReset ? limit.resetAt : null,
      remaining: unfinished && 'the rest',
      findings: null,
      messages: [],
      question: null,
      tokens: { input: 0, cachedInput: 0, output: 0 },
      files: [],
      commands: [],
      clientIds: [],
      usedTools: false,
      leftScripts: false,
    };
  }
}
