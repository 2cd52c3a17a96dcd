import type { Probes, QuotaReading } from '../../contract/facts';
import type { Home } from '../../contract/home';
import type { Agent, Settings } from '../../contract/settings';
import type { SentRun } from '../journal/runs/runs';
import type { StoredConversation } from '../journal/store/turns';
import { isFolder } from '../workspaces/paths';
import type { Access } from '../runs/kinds';
import { bootId } from '../os/processes';
import type { Kept, PastAnswer, RunReport } from '../runs/run-report';
import type { LeftRunning, PreparedRun, RunContext, RunHandle, Runner, RunRequest, TurnContext } from '../runs/runner';
import { readInventory } from './result/inventory';
import { reportOf } from './result/run-report';
import { OpenQuestion } from './result/open-question';
import { speechOf } from './result/answers';
import { endWhatIsLeft } from './run/halt';
import { CodexRun, type RunDependencies } from './run/handle';
import { prepare, type PrepareDependencies } from './run/prepare';
import type { Connection } from './server/connection';
import { readKept, sizeOf } from './rollout/kept';
import { requireDisk } from './server/disks';
import { lacksLogin } from './server/login';
import { modelOf } from './server/models';
import { codexDown, downIfRefused, obstructedIfRefused } from './server/obstacles';
import { QuotaReader } from './server/quota';
import { requireSandbox } from './server/sandbox-probe';
import type { CodexServer } from './server/server';
import { readUserConfig } from './server/user-config';
import { IdleThreads } from './thread/idle-threads';
import { orNull } from './thread/native';
import { readPastItems, readPastTurn } from './thread/past-turn';
import { isSandboxed } from './thread/permissions';
import { setupOf } from './thread/setup';
import { reload, reopen } from './thread/threads';

interface Dependencies {
  server: CodexServer;
  home: Home;
  settings: () => Settings;
  childEnv: () => NodeJS.ProcessEnv;
  /** Whether some turn is running on the thread, or is about to. */
  isThreadNeeded: (thread: string) => boolean;
}

/** Runs turns in the home's `codex app-server`. */
export class CodexRunner implements Runner {
  private readonly deps: RunDependencies & PrepareDependencies;
  private readonly server: CodexServer;
  private readonly quota: QuotaReader;
  private readonly loggedIn = new WeakSet<Connection>();

  constructor({ isThreadNeeded, ...deps }: Dependencies) {
    this.deps = { ...deps, idleThreads: new IdleThreads(isThreadNeeded) };
    this.server = deps.server;
    this.quota = new QuotaReader(deps.server);
  }

  get process(): string | null {
    return this.server.process;
  }

  get storedLogin(): string {
    return this.server.login.fingerprint;
  }

  get patienceMs(): number {
    return this.server.patienceMs();
  }

  async connect(): Promise<string> {
    return (await this.connection()).process;
  }

  async loginForNewRun(): Promise<string> {
    return (await this.server.connectAfresh().catch(codexDown)).login;
  }

  async lacksLogin(): Promise<boolean> {
    const connection = await this.connection();
    if (!this.loggedIn.has(connection) && (await lacksLogin(connection))) return true;
    this.loggedIn.add(connection);
    return false;
  }

  async prepare(request: RunRequest): Promise<PreparedRun> {
    return prepare(this.deps, await this.connection(), request).catch(obstructedIfRefused);
  }

  async follow(context: RunContext): Promise<RunHandle> {
    return new CodexRun(this.deps, await this.connection(), context);
  }

  reportAbandoned(context: RunContext): Promise<RunReport> {
    return reportOf(this.server, null, context, { native: null, items: [] });
  }

  halt(left: LeftRunning, context: TurnContext): Promise<void> {
    return endWhatIsLeft(this.server.openConnection, this.deps.home, left, context);
  }

  probeDisks(): void {
    for (const folder of [this.deps.home.dir, this.server.home]) requireDisk(folder);
  }

  async probeSandbox(agent: Agent, access: Access): Promise<void> {
    if (!isSandboxed(agent, access)) return;
    await requireSandbox(await this.connection(), { afresh: true });
    this.server.retryMount();
  }

  async probeThread(
    thread: string,
    conversation: StoredConversation,
    agent: Agent,
    access: Access,
    { reloads } = { reloads: false },
  ): Promise<void> {
    const connection = await this.connection();
    await setupOf(connection, this.deps.home, conversation, agent, access)
      .then(async (setup) => {
        requireDisk((await reopen(connection, thread, setup)).rollout);
        if (reloads) await reload(connection, thread, setup);
      })
      .catch(downIfRefused);
  }

  mayHaveLostSince({ dispatch: { boot, rollout, offset }, ending }: SentRun): boolean {
    return boot !== bootId() || (ending?.trace === true && (sizeOf(rollout) ?? Infinity) <= offset);
  }

  readKept({ dispatch }: SentRun, later: SentRun[]): Promise<Kept | null> {
    return readKept(
      dispatch,
      later.map((run) => run.dispatch),
    );
  }

  async probeModel(agent: Agent, workspace: string): Promise<{ name: string; takesImages: boolean }> {
    const { connection } = await this.server.connectAfresh().catch(codexDown);
    const config = await readUserConfig(connection, isFolder(workspace) ? workspace : null).catch(codexDown);
    const { name, takesImages } = await modelOf(connection, agent, config, { afresh: true }).catch(codexDown);
    return { name: name ?? 'of Codex', takesImages };
  }

  async readInventory(runs: SentRun[]): Promise<Probes['inventory']> {
    return readInventory(await this.connection(), runs);
  }

  async readAnswer({ nativeId, dispatch }: SentRun): Promise<PastAnswer | null> {
    const connection = await this.connection();
    const native = nativeId === null ? null : await readPastTurn(connection, dispatch, nativeId);
    const items = native && (await orNull(readPastItems(connection, dispatch, native.id)));
    if (!native || !items) return null;
    const clientIds = items.flatMap((item) => item.clientId ?? []);
    return {
      nativeId: native.id,
      completed: native.status === 'completed',
      clientIds,
      speech: speechOf(items, new OpenQuestion(null, items)),
    };
  }

  readQuota(limitId?: string): Promise<QuotaReading> {
    return this.quota.read(limitId);
  }

  readDefaultModel(agent: Agent, workspace: string): Promise<{ name: string | undefined } | null> {
    const cwd = isFolder(workspace) ? workspace : this.deps.home.dir;
    return this.server
      .connect()
      .then(async (connection) => modelOf(connection, agent, await readUserConfig(connection, cwd)))
      .catch(() => null);
  }

  private connection(): Promise<Connection> {
    return this.server.connect().catch(codexDown);
  }
}
