/** The `Runner` interface, on the model of Codex. It lives and dies with one host process. */
import { isOnThread, KINDS } from '../../contract/policy';
import { Obstructed } from '../../activities/runs/obstructed';
import type { PreparedRun, RunContext, Runner, RunRequest } from '../../activities/runs/runner';
import type { SentRun } from '../../activities/journal/runs/runs';
import { MINUTE } from './clock';
import { Handle } from './handle';
import { Mishap } from './mishap';
import { reportOf, speechOf } from './report';
import type { World } from './world';

export class SimulatedRunner implements Runner {
  readonly patienceMs = MINUTE;
  readonly handles = new Set<Handle>();
  /** Nothing that a dead host had under way reaches Codex. */
  isDead = false;

  constructor(private readonly world: World) {}

  get process() {
    return this.world.codex.process;
  }

  get storedLogin() {
    return `login ${this.world.provider.login}`;
  }

  async connect() {
    this.mustBeAlive();
    if (!this.world.codex.connect()) throw new Obstructed('codex_down', 'As simulated.');
    return this.process;
  }

  async loginForNewRun() {
    await this.connect();
    return this.storedLogin;
  }

  async lacksLogin() {
    return this.world.provider.loginState === 'missing';
  }

  async prepare({ turn, conversation, agent, plan, message }: RunRequest): Promise<PreparedRun> {
    const { codex, provider, dice, odds } = this.world;
    const { kind, says } = plan;
    const process = await this.connect();
    const isNew = !isOnThread(plan) || plan.newThread || conversation.thread === null;
    const thread = isNew ? codex.newThread() : this.open(conversation.thread);
    const writes = !turn.readOnly && agent.sandbox !== 'read-only' && KINDS[kind].access === 'agent';
    const hasInput = message.parts.length > 0;
    const where = { thread: thread.id, rollout: '', offset: 0, codex: process, boot: String(codex.boot) };
    let id: string;
    return {
      changes: isOnThread(plan) ? { thread: thread.id } : undefined,
      runningCalls: null,
      endedScripts: false,
      dispatch: (login) => ({ ...where, login, account: provider.account, model: 'plain', hasInput }),
      handleFor: (context) => {
        const handle = this.handleFor(context);
        id = handle.id;
        return handle;
      },
      start: async (clientId) => {
        this.mustBeAlive();
        if (dice.chance(odds.startLost)) throw new Mishap('`turn/start` was lost.');
        const { name, workspace } = turn;
        codex.start({ id, clientId, turn: name, kind, says, parts: message.parts, thread, workspace, writes });
        if (dice.chance(odds.startUnconfirmed)) throw new Obstructed('codex_down', 'It began all the same.');
        return id;
      },
    };
  }

  async follow(context: RunContext) {
    await this.connect();
    return this.handleFor(context);
  }

  async reportAbandoned(context: RunContext) {
    return reportOf(this.world, this.handleFor(context).native, context.run);
  }

  /** No simulated command outlives its run. */
  async halt() {}

  probeDisks() {
    if (this.world.clock.now < this.world.codex.diskFullUntil) throw new Obstructed('disk', 'As simulated.');
  }

  mayHaveLostSince({ dispatch }: SentRun) {
    return dispatch.boot !== String(this.world.codex.boot);
  }

  async readKept({ turn, key, sends, dispatch }: SentRun) {
    const lines = this.world.codex.threads
      .get(dispatch.thread)
      .messages.filter(({ run }) => run === `${turn}/${key}/${sends}`);
    return {
      texts: lines.flatMap(({ texts = [] }) => texts),
      hasImage: false,
      endedCalls: lines.filter(({ says }) => says === 'call').length,
      hasEnd: lines.some(({ says }) => says === 'end'),
    };
  }

  async probeSandbox() {}

  async probeThread(thread: string) {
    this.open(thread);
  }

  async probeModel() {
    await this.connect();
    return { name: 'plain', takesImages: this.world.provider.takesImages };
  }

  async readInventory(runs: SentRun[]) {
    await this.connect();
    return this.world.codex.inventoryOf(runs[0].turn);
  }

  async readAnswer({ nativeId }: SentRun) {
    const native = this.world.codex.natives.get(nativeId);
    if (!native || native.thread.lost) return null;
    const { text } = native.answer;
    const answer = {
      prose: `Rewritten ${text}`,
      briefs: text.replaceAll('brief ', 'other brief '),
    }[native.altered];
    const speech = { ...speechOf(native), answer: answer ?? text };
    const clientIds = native.altered === 'input' ? [] : [native.clientId];
    return { nativeId, completed: native.altered !== 'status', clientIds, speech };
  }

  async readQuota() {
    return this.world.provider.readQuota();
  }

  async readDefaultModel() {
    return { name: 'plain' };
  }

  private handleFor(context: RunContext) {
    return new Handle(this.world, this, context.run);
  }

  private open(id: string) {
    const thread = this.world.codex.threads.get(id);
    if (thread.lost) throw new Obstructed('thread_lost', 'As simulated.');
    if (thread.busyUntil > this.world.clock.now) throw new Obstructed('thread_busy', 'As simulated.');
    return thread;
  }

  mustBeAlive() {
    if (this.isDead) throw new Mishap('The host died.');
  }
}
