import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection, WorkflowNotFoundError } from '@temporalio/client';
import Database from 'better-sqlite3';
import type { FaultPoint } from '../../activities/fault-points';
import type { SendOptions } from '../../client/request';
import type { Turn } from '../../client/turn';
import { homeAt } from '../../contract/home';
import type { State } from '../../contract/states';
import {
  type ModelRequest,
  type Move,
  type Part,
  say,
  type Script,
  type TestHost,
  type TestHostOptions,
} from '../../testkit';
import { arm, enableFaults } from './faults';
import { prepareHost } from './host';
import { until } from './until';
import { saveHistories } from '../upgrade/histories';

export const QUICK = { retry: '50ms', recheck: '100ms' };
/** An agent for each kind of model. Codex's default one calls its tools from scripts. */
export const MODELS = { default: {}, 'direct-tools': { model: 'gpt-5.5' } };

/** One real host that several tests share, each in a conversation and a workspace of its own. */
export class Rig {
  host!: TestHost;
  private readonly stories: Story[] = [];
  private connection?: Connection;

  static async start({ config, ...options }: Omit<TestHostOptions, 'script'> = {}, before?: (rig: Rig) => unknown) {
    const rig = new Rig();
    rig.host = await prepareHost({
      ...options,
      config: { timings: QUICK, ...config },
      script: (request) => rig.stories.find((story) => story.owns(request))?.respond(request) ?? say('No story'),
    });
    enableFaults(rig.host);
    await before?.(rig);
    await rig.host.up();
    return rig;
  }

  get turnkeep() {
    return this.host.turnkeep;
  }

  get model() {
    return this.host.model;
  }

  /** The model answers the story's requests with these responses in order, and with the last one from then on. */
  story(...responses: (Move | Move[] | Script)[]) {
    const story = new Story(this, `story${this.stories.length + 1}x`, responses);
    this.stories.push(story);
    return story;
  }

  async arm(point: FaultPoint, ...parts: Part[]) {
    if (!(await arm(this.host, point, ...parts))) throw new Error(`Not all of ${parts.join(', ')} are running.`);
  }

  /** The points that the host has not got to. */
  armed() {
    return readdirSync(this.host.env.TURNKEEP_FAULTS!);
  }

  async restart(...parts: Part[]) {
    await this.host.kill('host', ...parts);
    await this.host.up();
  }

  /** A plain Temporal client, and the names that it needs. */
  async temporal() {
    const { host, temporal } = await this.turnkeep.status();
    this.connection ??= await Connection.connect({ address: temporal.address! });
    const client = new Client({ connection: this.connection, namespace: temporal.namespace! });
    const taskQueue = `turnkeep/${host.name}`;
    return { client, taskQueue, handle: (turn: string) => client.workflow.getHandle(`${taskQueue}/${turn}`) };
  }

  /** `send` returns once the journal has the turn, which can be before Temporal has its workflow. */
  async workflowOf(turn: Turn) {
    const handle = (await this.temporal()).handle(turn.name);
    await until(() =>
      handle.describe().catch((error) => (error instanceof WorkflowNotFoundError ? null : Promise.reject(error))),
    );
    return handle;
  }

  /** Opens the journal's file directly, to read it or to spoil it. */
  journal<T>(use: (db: Database.Database) => T): T {
    const db = new Database(homeAt(this.host.home).journal);
    try {
      return use(db);
    } finally {
      db.close();
    }
  }

  async close() {
    await this.connection?.close();
    await saveHistories(this.host).finally(() => this.host.close());
  }
}

/** A conversation. The model knows its requests by its name, which is in its workspace's path or in a text. */
export class Story {
  readonly workspace: string;
  readonly requests: ModelRequest[] = [];

  constructor(
    private readonly rig: Rig,
    readonly name: string,
    public responses: (Move | Move[] | Script)[],
  ) {
    this.workspace = rig.host.workspace(name);
  }

  owns({ rawBody }: ModelRequest) {
    return rawBody.includes(this.name);
  }

  respond(request: ModelRequest) {
    const response = this.responses[Math.min(this.requests.push(request), this.responses.length) - 1]!;
    return typeof response === 'function' ? response(request) : response;
  }

  send(text = 'Do the work', options: SendOptions = {}) {
    return this.rig.turnkeep.conversation(this.name).send(text, { workspace: this.workspace, ...options });
  }

  /** Resolves with the model's nth request of this story, counting from 1. */
  request(n: number) {
    return until(() => this.requests[n - 1]);
  }

  touch(file: string) {
    writeFileSync(join(this.workspace, file), '');
  }

  /** Resolves once a command has made that file in the workspace. */
  made(file: string) {
    return until(() => existsSync(join(this.workspace, file)));
  }

  get rolloutFile() {
    const sql = 'SELECT rollout FROM conversations WHERE name = ?';
    return this.rig.journal((db) => db.prepare(sql).pluck().get(this.name) as string);
  }

  rollout() {
    return readFileSync(this.rolloutFile, 'utf8');
  }

  /** The lines of a file in the workspace. */
  lines(file: string) {
    const path = join(this.workspace, file);
    return existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [];
  }
}

/** The turn, once it is in that state. */
export async function reaches(turn: Turn, state: State, reason?: string) {
  let view;
  return until(async () => {
    view = await turn.show();
    return view.state === state && (reason === undefined || view.reason === reason)
      ? view
      : view.endedAt
        ? Promise.reject(new Error())
        : null;
  }).catch((cause) => {
    throw new Error(`Never ${state} (${reason}): ${JSON.stringify(view)}`, { cause });
  });
}

/** Each run as `kind:outcome`. */
export function runsOf({ runs }: { runs: { kind: string; outcome: string | null }[] }) {
  return runs.map(({ kind, outcome }) => `${kind}:${outcome}`);
}
