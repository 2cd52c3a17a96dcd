/** Three ways to run a turn on the same Codex binary and the same scripted model, by the stock route. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codexProgram } from '../../activities/codex/server/program';
import { ScriptedModel, type TestHost, writeCodexHome } from '../../testkit';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';
import { startBareCodex } from '../support/bare-codex';
import { prepareHost } from '../support/host';
import { repositoryAt } from '../support/repository';
import { childrenOf } from './meters';

export interface Arm {
  model: ScriptedModel;
  /** Opens a conversation in a checkout of its own with that many files, and returns the way to run a turn there. */
  open(name: string, files?: number): (text: string) => Promise<unknown>;
  /** The arm's processes, without the program that calls it. Their children count too. */
  pids(): Promise<number[]>;
  close(): Promise<void>;
}

/** Makes the folder a repository such as users have, with an `AGENTS.md` and five skills. */
export function checkoutAt(folder: string, files = 1) {
  const skills = [1, 2, 3, 4, 5].map((n) => [
    `.agents/skills/skill${n}/SKILL.md`,
    `---\nname: skill${n}\ndescription: Does task ${n}.\n---\nDo it with care.\n`,
  ]);
  const sources = Array.from({ length: files }, (_, n) => [`src/${Math.floor(n / 100)}/${n}.js`, `// File ${n}\n`]);
  return repositoryAt(folder, Object.fromEntries([['AGENTS.md', 'Keep it short.\n'], ...skills, ...sources]));
}

export async function partsOf(host: TestHost) {
  const status = await host.turnkeep.status();
  return { host: status.host.pid!, codex: status.codex.pid!, temporal: status.temporal.pid! };
}

export function turnsOn(host: TestHost, name: string) {
  const workspace = host.workspace(name);
  return async (text: string) => {
    const view = await (await host.turnkeep.conversation(name).send(text, { workspace })).result();
    if (view.state !== 'completed') throw new Error(JSON.stringify(view));
  };
}

/** Like its peers it has an empty `HOME`, or its commands alone would run the shell profile of whoever measures. */
export async function startPlainHost(config = {}) {
  const host = await prepareHost({ config });
  host.env.HOME = host.dir;
  await host.up();
  return host;
}

export async function turnkeep(config = {}): Promise<Arm> {
  const host = await startPlainHost(config);
  return {
    model: host.model,
    open: (name, files) => (checkoutAt(host.workspace(name), files), turnsOn(host, name)),
    pids: async () => Object.values(await partsOf(host)),
    close: () => host.close(),
  };
}

export async function plainCodexHome() {
  const dir = realpathSync(mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'turnkeep-')));
  const model = await ScriptedModel.start();
  return {
    model,
    env: { PATH: process.env.PATH!, HOME: dir, ...writeCodexHome(join(dir, 'codex'), model, { provider: 'stock' }) },
    workspace: (name: string) => (mkdirSync(join(dir, 'work', name), { recursive: true }), join(dir, 'work', name)),
    close: () => model.close().then(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 })),
  };
}

export async function codexSdk(): Promise<Arm> {
  const { model, env, workspace, close } = await plainCodexHome();
  const { Codex } = await import('@openai/codex-sdk');
  const codex = new Codex({ codexPathOverride: codexProgram(null), env });
  const before = childrenOf(process.pid);
  return {
    model,
    open(name, files) {
      const options = { workingDirectory: checkoutAt(workspace(name), files), approvalPolicy: 'never' } as const;
      const thread = codex.startThread({ ...options, sandboxMode: 'workspace-write' });
      return (text) => thread.run(text);
    },
    pids: async () => childrenOf(process.pid).filter((pid) => !before.includes(pid)),
    close,
  };
}

export async function bare(): Promise<Arm> {
  const { model, env, workspace, close } = await plainCodexHome();
  const codex = await startBareCodex(env);
  return {
    model,
    open(name, files) {
      const options = { cwd: checkoutAt(workspace(name), files), sandbox: 'workspace-write', approvalPolicy: 'never' };
      let thread;
      return async (text) => {
        thread ??= (await codex.call('thread/start', options)).thread;
        const { turn } = await codex.call('turn/start', { threadId: thread.id, input: [{ type: 'text', text }] });
        const { status } = await codex.endOf(turn.id);
        if (status !== 'completed') throw new Error(`The bare turn is ${status}.`);
      };
    },
    pids: async () => [codex.pid],
    close: () => codex.kill().then(close),
  };
}

export const ARMS = [turnkeep, codexSdk, bare];
