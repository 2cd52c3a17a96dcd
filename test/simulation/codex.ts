/** A model of Codex: threads, and native turns that can be cut short at each of their phases. */
import type { RunMessage } from '../../activities/runs/runner';
import type { RunKind } from '../../contract/states';
import type { Says } from '../../contract/steps';
import { type Answer, composeAnswer } from './answers';
import { SECOND } from './clock';
import type { Limit } from './provider';
import type { World } from './world';

/** Taken in turn, so that a few stories reach them all. */
const ALTERATIONS = ['prose', 'briefs', 'input', 'status'] as const;

export class Thread {
  lost = false;
  busyUntil = 0;
  /** Its log, oldest first. The model's own lines have a null turn. */
  readonly messages: { turn: string | null; says: Says | 'output' | 'call' | 'end'; run: string; texts?: string[] }[] =
    [];
  constructor(readonly id: string) {}
}

export interface Start {
  /** Names one sending of a run. */
  id: string;
  clientId: string;
  turn: string;
  kind: RunKind;
  says: Says;
  parts: RunMessage['parts'];
  thread: Thread;
  workspace: string;
  writes: boolean;
}

/** `own_failure` strikes one run while the provider is up. */
type Outcome =
  | 'completed'
  | 'crashed'
  | 'interrupted'
  | 'refused'
  | 'usage_limit'
  | 'login'
  | 'provider'
  | 'too_large'
  | 'own_failure'
  | 'context_overflow';

export interface Native extends Start {
  /** The login that it was sent with. */
  login: number;
  account: string;
  /** Null while it runs. */
  outcome: Outcome | null;
  tookInput: boolean;
  output: boolean;
  endedCalls: number;
  callOpen: boolean;
  /** Why it does nothing until it is interrupted. */
  pause: 'silent' | 'asleep' | null;
  /** What it has asked the user. */
  asked: string | null;
  /** Set while it waits for an approval. */
  approval: { id: string; answer: () => void } | null;
  limit: Limit | null;
  answer: Answer | null;
  /** What is different when the thread is read back. */
  altered: 'input' | 'status' | 'prose' | 'briefs' | null;
}

export class Codex {
  process: string | null = null;
  downUntil = 0;
  diskFullUntil = 0;
  boot = 1;
  readonly threads = new Map<string, Thread>();
  readonly natives = new Map<string, Native>();
  /** Conversations whose requests the provider refuses for their size. */
  readonly tooLarge = new Set<string>();
  private processes = 0;
  private words = 0;
  private alterations = 0;

  constructor(private readonly world: World) {}

  get running() {
    return [...this.natives.values()].filter(({ outcome }) => outcome === null);
  }

  /** False while it cannot be started. */
  connect() {
    if (this.world.clock.now >= this.downUntil) this.process ??= `codex ${++this.processes}`;
    return this.process !== null;
  }

  die() {
    this.world.note('Codex dies');
    for (const native of this.running) this.end(native, 'crashed');
    this.process = null;
    this.world.host.loseCodex();
  }

  /** Each log loses some of its last lines. A run whose end is not in the journal yet is then known only by the rest. */
  losePower(isOnRecord: (native: Native) => boolean) {
    const { dice, promises } = this.world;
    this.die();
    this.world.workshop.kill();
    this.boot++;
    for (const { messages } of this.threads.values()) {
      for (const line of messages.splice(Math.max(0, messages.length - dice.between(0, 8)))) {
        const native = this.natives.get(line.run);
        if (!isOnRecord(native)) Object.assign(native, { outcome: 'crashed', answer: null });
        promises.onLineLost(native, line);
      }
    }
  }

  newThread() {
    const thread = new Thread(`thread ${this.threads.size + 1}`);
    this.threads.set(thread.id, thread);
    return thread;
  }

  /** One command, that of the turn's last answer. */
  inventoryOf(turn: string) {
    const { thread, answer } = [...this.natives.values()].findLast((each) => each.turn === turn && each.answer?.prose);
    const command = { type: 'commandExecution', status: 'failed', startedAtMs: 1, completedAtMs: 2, hasOutput: true };
    const effects = [{ ...command, exitCode: answer.exitCode, label: 'make' }];
    return thread.lost ? null : { digest: 'digest', background: 0, effects };
  }

  start(start: Start) {
    this.world.promises.onStart(start);
    const blank = { tookInput: false, output: false, endedCalls: 0, callOpen: false };
    const unset = { outcome: null, pause: null, asked: null, approval: null, limit: null, answer: null, altered: null };
    const { login, account } = this.world.provider;
    const native: Native = { ...start, ...blank, ...unset, login, account };
    this.natives.set(native.id, native);
    const phases = this.phases(native);
    const advance = () => {
      if (native.outcome !== null) return;
      if (this.world.dice.chance(this.world.odds.codexDies)) return this.die();
      const { done, value } = phases.next(later);
      if (done) this.end(native, value);
      else if (value !== 'waits') later();
      this.world.host.hear(native);
    };
    const later = () => void this.world.clock.after(this.world.dice.between(1, 20 * SECOND), advance);
    later();
  }

  end(native: Native, outcome: Outcome) {
    Object.assign(native, { outcome, approval: null, pause: null });
    this.world.promises.onEnd(native);
  }

  /** Each `yield` is a moment at which time passes and Codex may die. It gives back a way to go on after a wait. */
  private *phases(native: Native): Generator<'waits' | undefined, Outcome, () => void> {
    const { dice, odds, provider } = this.world;
    const { id: run, turn, says, kind, thread, parts } = native;
    const refusal = () => {
      native.limit = provider.limit;
      return provider.refusal() ?? (this.tooLarge.has(turn.split('/')[0]) ? 'too_large' : null);
    };
    // As when Codex compacts the thread first.
    if (dice.chance(0.2) && refusal()) return refusal();
    if (parts.length > 0) {
      this.world.promises.onMessage(native);
      thread.messages.push({ turn, says, run, texts: parts.flatMap((part) => ('text' in part ? part.text : [])) });
      native.tookInput = true;
    }
    const goOn = yield;
    for (let calls = kind === 'repair' ? 0 : dice.between(0, 2); ; calls--) {
      if (refusal()) return refusal();
      if (dice.chance(odds.refused)) return 'refused';
      if (dice.chance(odds.ownFailure)) return 'own_failure';
      if (dice.chance(odds.contextOverflow)) return 'context_overflow';
      if (dice.chance(odds.stall)) {
        native.pause = 'silent';
        yield 'waits';
      }
      native.output = true;
      thread.messages.push({ turn: null, says: 'output', run });
      if (calls === 0) break;
      if (kind !== 'inspect' && dice.chance(odds.asks)) {
        native.asked = `question ${++this.words}?`;
        yield;
        native.pause = 'asleep';
        yield 'waits';
      }
      native.callOpen = true;
      if (native.writes && dice.chance(odds.approval)) {
        const answer = () => ((native.approval = null), goOn());
        native.approval = { id: `q${++this.words}`, answer };
        yield 'waits';
      }
      yield;
      native.callOpen = false;
      if (native.writes) this.world.workshop.writersOf(native.workspace).push(turn);
      native.endedCalls++;
      thread.messages.push({ turn: null, says: 'call', run });
      yield;
    }
    native.answer = composeAnswer(this.world, native, () => ++this.words);
    if (native.answer.briefs.length > 0 && native.tookInput && dice.chance(odds.threadAltered))
      native.altered = ALTERATIONS[this.alterations++ % ALTERATIONS.length];
    thread.messages.push({ turn: null, says: 'end', run });
    return 'completed';
  }
}
