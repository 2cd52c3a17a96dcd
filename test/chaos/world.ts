/** A real host with three chats, and the people around it: those who ask, and the one who looks after holds. */
import sharp from 'sharp';
import type { TurnView } from '../../contract/turn';
import type { TestHost } from '../../testkit';
import { CHAT_TYPES, type ChatServer, type ChatType, startChatServer } from '../chat/servers';
import { enableFaults } from '../support/faults';
import { prepareHost } from '../support/host';
import { MODELS } from '../support/rig';
import { addTextOnlyModel, TEXT_ONLY } from '../support/text-only-model';
import { until } from '../support/until';
import { type Job, respond } from './jobs';

export interface Hold {
  view: TurnView;
  /** What the model had been shown of the thread by then. */
  requestsBefore: number;
}

export class World {
  host!: TestHost;
  readonly chats = {} as Record<ChatType, ChatServer>;
  readonly jobs = new Map<string, Job>();
  readonly holds = new Map<string, Hold>();
  private painterSees = false;

  static async start() {
    const world = new World();
    for (const type of CHAT_TYPES) world.chats[type] = await startChatServer(type);
    const env = Object.assign({}, ...Object.values(world.chats).map(({ secrets }) => secrets));
    world.host = await prepareHost({ env, script: (request) => respond(world.jobs, world.host.model, request) });
    enableFaults(world.host);
    addTextOnlyModel(world.host);
    world.configure();
    await world.host.up();
    await until(async () => (await world.host.turnkeep.status()).sources.every(({ connected }) => connected));
    return world;
  }

  /** `lane` picks the conversation, and through it the kind of model. */
  async ask(job: Job, lane: number) {
    this.jobs.set(job.name, job);
    if (job.source !== 'sdk') {
      job.post = this.chats[job.source].post({ from: 1 + (lane % 2), text: job.name });
      return;
    }
    const isImage = job.kind === 'image';
    const conversation = isImage ? 'painter' : `lane-${lane}`;
    const create = { width: 8, height: 8, channels: 3, background: 'teal' } as const;
    const turn = await this.host.turnkeep.conversation(conversation).send(job.name, {
      id: job.name,
      agent: isImage ? 'painter' : lane % 2 ? 'default' : 'direct-tools',
      workspace: this.host.workspace(conversation),
      images: isImage ? [await sharp({ create }).png().toBuffer()] : [],
    });
    job.turn = turn.name;
  }

  /** Notes each hold and lifts it, as a person would. Returns the turns that are still open. */
  async tend() {
    const open = await this.host.turnkeep.list({ states: ['queued', 'running', 'waiting', 'held'], limit: 1000 });
    for (const view of open.filter(({ state }) => state === 'held')) {
      const key = `${view.turn} ${view.reason} ${view.runs.length}`;
      if (!this.holds.has(key)) this.holds.set(key, { view, requestsBefore: this.host.model.requests.length });
      if (view.reason === 'images_unsupported') this.painterSees = true;
      else await this.host.turnkeep.turn(view.turn).resume().catch(unlessConflict);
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
      timings: { retry: '100ms', recheck: '500ms' },
      agents: {
        default: { handoffs: ['reviewer'] },
        'direct-tools': { ...MODELS['direct-tools'], handoffs: ['reviewer'] },
        painter: this.painterSees ? {} : { model: TEXT_ONLY },
        reviewer: { sandbox: 'read-only' },
      },
      sources: Object.fromEntries(CHAT_TYPES.map((type) => [type, this.chats[type].source()])),
    });
  }
}

/** A hold may have cleared by itself since it was listed. */
function unlessConflict(error) {
  if (error.code !== 'conflict') throw error;
}
