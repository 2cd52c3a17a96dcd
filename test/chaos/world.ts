/** A real host with three chats, and the people around it: those who ask, and the one who looks after holds. */
import sharp from 'sharp';
import { isAlive, markOf, type ProcessMark } from '../../activities/os/processes';
import type { TurnView } from '../../contract/turn';
import type { ModelRequest, Part, TestHost } from '../../testkit';
import { CHAT_TYPES, type ChatServer, type ChatType, startChatServer } from '../chat/servers';
import { enableFaults } from '../support/faults';
import { prepareHost } from '../support/host';
import { repositoryAt } from '../support/repository';
import { MODELS } from '../support/rig';
import { type Disks, onSmallDisks } from '../support/small-disk';
import { addTextOnlyModel, TEXT_ONLY } from '../support/text-only-model';
import { until } from '../support/until';
import { CHAT_KINDS, checkFor, fileOf, type Job, KINDS, respond } from './jobs';
import type { Dice, Fault } from './kinds';
import { Presser } from './presser';

/** The config's `stall` in a run with faults of the machine. It sets how soon a frozen Codex is replaced. */
export const STALL_MS = 10_000;

export interface Hold {
  view: TurnView;
  /** When it was first seen. */
  at: number;
  /** What the model had been shown of the thread by then. */
  requestsBefore: number;
}

export class World {
  host!: TestHost;
  readonly chats = {} as Record<ChatType, ChatServer>;
  readonly jobs = new Map<string, Job>();
  readonly holds = new Map<string, Hold>();
  /** Each request to the model, with its time. */
  readonly heard: (Pick<ModelRequest, 'texts' | 'threadId'> & { at: number })[] = [];
  /** What was seen of each turn that was stuck in silence. */
  readonly stuck = new Map<string, string>();
  /** The words with which a request was turned away, and how often. */
  readonly refusals: Record<string, number> = {};
  /** Calls to the host that may have to wait for a fault to end. */
  readonly calls: Promise<unknown>[] = [];
  readonly presser = new Presser(this);
  disks?: Disks;
  bootedAt = Date.now();
  lastOpen: TurnView[] = [];
  /** How often the host ended although nothing killed it. */
  hostDeaths = 0;
  private hostMark!: ProcessMark;
  private painterSees = false;

  private constructor(private readonly dice: Dice) {}

  /** With any `faults` of the machine to come, the homes are on small disks. */
  static async start(dice: Dice, faults: number) {
    const world = new World(dice);
    for (const type of CHAT_TYPES) world.chats[type] = await startChatServer(type);
    const env = Object.assign({}, ...Object.values(world.chats).map(({ secrets }) => secrets));
    world.host = await prepareHost({ env, script: (request) => world.answer(request) });
    if (faults > 0) world.disks = onSmallDisks(world.host, 320 + 2 * faults);
    enableFaults(world.host);
    addTextOnlyModel(world.host);
    repositoryAt(world.repository, { '.gitignore': 'effects\ninstalled\n' });
    world.configure();
    await world.up();
    await until(async () => (await world.host.turnkeep.status()).sources.every(({ connected }) => connected));
    return world;
  }

  get repository() {
    return this.host.workspace('repository');
  }

  private answer(request: ModelRequest) {
    const count = this.heard.push({ texts: request.texts, threadId: request.threadId, at: Date.now() });
    return respond(this.jobs, this.host.model, request, count - 1);
  }

  private async up() {
    await this.host.up();
    this.hostMark = markOf((await this.host.turnkeep.status()).host.pid!)!;
  }

  /** Starts the host if it is gone, as its service would, and waits for the calls that the fault held up. */
  async recover({ killed }: Fault) {
    if (!isAlive(this.hostMark)) {
      if (!killed.includes('host')) this.hostDeaths++;
      await this.host.exited();
      await this.up();
    }
    await Promise.all(this.calls.splice(0));
  }

  async isWhole() {
    const { codex, temporal } = await this.host.turnkeep.status();
    return codex.version !== null && temporal.pid !== null;
  }

  marks() {
    return until(async () => {
      const status = await this.host.turnkeep.status();
      const marks = (['host', 'codex', 'temporal'] as const).map((part) => [part, markOf(status[part].pid ?? 0)]);
      return marks.every(([, mark]) => mark) ? (Object.fromEntries(marks) as Record<Part, ProcessMark>) : null;
    });
  }

  /** Asks for the next job. */
  ask(fixed: Partial<Job> = {}) {
    const { next, pick } = this.dice;
    const kind = fixed.kind ?? KINDS[this.jobs.size % KINDS.length];
    const chat = pick(CHAT_TYPES);
    const mayBeInChat = next() < 0.35 && kind !== 'image' && kind !== 'checked';
    const source = mayBeInChat || CHAT_KINDS.some((each) => each === kind) ? chat : 'sdk';
    const job: Job = { name: `job${this.jobs.size + 1}x`, kind, source, askedAt: Date.now(), ...fixed };
    const lane = Math.floor(next() * 6);
    const before = [...this.jobs.values()].findLast((each) => each.kind === 'checked' && each.turn);
    if (kind === 'checked' && !before?.after?.after) job.after = before;
    this.jobs.set(job.name, job);
    this.calls.push(this.disks ? this.insist(job, lane) : this.send(job, lane));
  }

  /** A machine with a fault may turn a request away. It is sent again under the same id, and is lost if never taken. */
  private async insist(job: Job, lane: number) {
    const words = new Set<string>();
    const note = ({ message }: Error) => void words.add(message.replaceAll(this.host.dir, '').replace(/\d+/g, 'N'));
    await until(() => this.send(job, lane).then(() => true, note), 180_000).catch(() => undefined);
    for (const each of words) this.refusals[each] = (this.refusals[each] ?? 0) + 1;
  }

  /** `lane` picks the conversation, and through it the kind of model. */
  private async send(job: Job, lane: number) {
    if (job.source !== 'sdk') {
      // A long answer would swell each later request of a thread that others share.
      const withFile = job.kind === 'files' && {
        from: 3 + (this.jobs.size % 50),
        file: { name: 'build.log', bytes: Buffer.from(fileOf(job.name)) },
      };
      job.post = this.chats[job.source].post({ from: 1 + (lane % 2), text: job.name, ...withFile });
      return;
    }
    const isImage = job.kind === 'image';
    const isChecked = job.kind === 'checked';
    const conversation = isImage ? 'painter' : isChecked ? job.name : `lane-${lane}`;
    const create = { width: 8, height: 8, channels: 3, background: 'teal' } as const;
    const turn = await this.host.turnkeep.conversation(conversation).send(job.name, {
      id: job.name,
      agent: isImage ? 'painter' : lane % 2 ? 'default' : 'direct-tools',
      workspace: isChecked ? this.repository : this.host.workspace(conversation),
      ...(isChecked && { worktree: true, until: checkFor(job), after: job.after && [job.after.turn!] }),
      images: isImage ? [await sharp({ create }).png().toBuffer()] : [],
    });
    job.turn = turn.name;
  }

  /** Notes each hold, and returns the turns that are open. */
  async look() {
    const open = await this.host.turnkeep.list({ states: ['queued', 'running', 'waiting', 'held'], limit: 1000 });
    for (const view of open.filter(({ state }) => state === 'held')) {
      const key = `${view.turn} ${view.reason} ${view.runs.length}`;
      const hold = { view, at: Date.now(), requestsBefore: this.host.model.requests.length };
      if (!this.holds.has(key)) this.holds.set(key, hold);
    }
    return (this.lastOpen = open);
  }

  /** Lifts each hold, as a person would. Returns the turns that are still open. */
  async tend() {
    const open = await this.look();
    for (const view of open.filter(({ state }) => state === 'held')) {
      if (view.reason === 'images_unsupported') this.painterSees = true;
      else if (view.reason === 'question' || view.reason === 'approval')
        await this.presser.answer(view).catch(unlessPassing);
      else await this.host.turnkeep.turn(view.turn).resume().catch(unlessPassing);
    }
    const painting = [...this.jobs.values()].some(({ kind, turn }) => kind === 'image' && !turn);
    if (!painting && !open.some(({ agent }) => agent === 'painter')) this.painterSees = false;
    this.configure();
    return open;
  }

  async close() {
    await this.host.close();
    for (const chat of Object.values(this.chats)) await chat.down();
  }

  private configured?: boolean;

  private configure() {
    if (this.configured === this.painterSees) return;
    this.configured = this.painterSees;
    this.host.configure({
      timings: { retry: '100ms', recheck: '500ms', ...(this.disks && { stall: `${STALL_MS}ms` }) },
      agents: {
        default: { handoffs: ['reviewer'] },
        chat: { approvals: 'on-request', handoffs: ['reviewer'] },
        'direct-tools': { ...MODELS['direct-tools'], handoffs: ['reviewer'] },
        painter: this.painterSees ? {} : { model: TEXT_ONLY },
        reviewer: { sandbox: 'read-only' },
      },
      repos: { [this.repository]: { setup: 'sleep 0.2; touch installed' } },
      sources: Object.fromEntries(
        CHAT_TYPES.map((type) => [type, { ...this.chats[type].source(), agent: 'chat', progress: '3s' }]),
      ),
    });
  }
}

/** A hold may have cleared by itself since it was listed, and Temporal may still be on its way back. */
function unlessPassing(error) {
  if (error.code !== 'conflict' && error.code !== 'unavailable') throw error;
}
