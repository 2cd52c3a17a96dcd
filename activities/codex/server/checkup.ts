/** What `doctor` learns from a Codex of its own, so that it works with the host down. It calls no model. */
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { z } from 'zod';
import { type Home, homeAt } from '../../../contract/home';
import { messageOf } from '../../../contract/refusal';
import type { Agent } from '../../../contract/settings';
import type { Connection } from './connection';
import { mountCommand, shownFolders } from './home-mount';
import { codexHome } from './login';
import { modelOf } from './models';
import { requireSandbox } from './sandbox-probe';
import { setupOf } from '../thread/setup';
import { type ShortLived, withShortLivedCodex } from './short-lived';
import { Obstructed } from '../../runs/obstructed';
import { startParams } from '../thread/threads';
import { allowsNetwork } from '../thread/user-profile';
import { isFolder } from '../../workspaces/paths';

/** `$0` is the token's file. */
const PROBE = 'if grep -qs . "$0"; then echo "it does not hide the token" >&2; exit 1; fi';

const ACCOUNT = z.object({ account: z.object({ type: z.string() }).nullable(), requiresOpenaiAuth: z.boolean() });

export interface OpenedThread {
  model: string | null;
  /** The permission profile that a run gets. */
  profile: string;
  /** Whether the user's Codex config would give a command the network. */
  configAllowsNetwork: boolean;
}

export interface CodexCheckup {
  version: string;
  /** `unneeded` is a provider that takes no OpenAI login. */
  login: { kind: string } | 'missing' | 'unneeded' | { error: string };
  models: string[];
  /** Why a command cannot run in the sandbox. */
  sandboxError: string | null;
  /** For each agent, what came of opening a thread as its turn would. */
  threads: Map<string, OpenedThread | { error: string }>;
}

interface Subject {
  program: string;
  env: NodeJS.ProcessEnv;
  agents: Map<string, Agent>;
  isMounted: boolean;
}

/** It runs around a stand-in for the home, which it would otherwise have to change. */
export async function checkUpOnCodex({ program, env, agents, isMounted }: Subject): Promise<CodexCheckup> {
  const home = homeAt(realpathSync(mkdtempSync(join(tmpdir(), 'turnkeep-doctor-'))));
  try {
    mkdirSync(emptyWorkspace(home), { recursive: true });
    writeFileSync(home.token, 'stand-in');
    const shown = shownFolders(home, []);
    const command = [...(isMounted ? mountCommand(home, shown) : []), program];
    const codex = { command, env, home, launched: { isMounted, codexHome: codexHome(env), programs: [program] } };
    return await withShortLivedCodex(codex, (connection) => question(connection, codex, agents));
  } finally {
    rmSync(home.dir, { recursive: true, force: true });
  }
}

function emptyWorkspace(home: Home): string {
  return join(home.workspaces, 'probe');
}

async function question(connection: Connection, codex: ShortLived, agents: Subject['agents']): Promise<CodexCheckup> {
  const failed = (error: unknown): { error: string } => ({ error: messageOf(error) });
  const models = await connection.list('model/list', z.object({ model: z.string() }), { includeHidden: true });
  const threads: CodexCheckup['threads'] = new Map();
  for (const [name, agent] of agents) threads.set(name, await openThread(connection, codex.home, agent).catch(failed));
  return {
    version: connection.version ?? 'unknown',
    login: await connection.call('account/read', ACCOUNT, {}, 'lapse').then(loginOf, failed),
    models: models.map(({ model }) => model),
    sandboxError: await trySandbox(connection, codex, agents.get('default')).then(() => null, messageOf),
    threads,
  };
}

async function openThread(connection: Connection, home: Home, agent: Agent): Promise<OpenedThread> {
  const workspace = agent.workspace !== null && isFolder(agent.workspace) ? agent.workspace : emptyWorkspace(home);
  const setup = await setupOf(connection, home, { workspace, worktreeOf: null }, agent);
  const params = { ...startParams(setup), ephemeral: true };
  const { thread } = await connection.call('thread/start', z.object({ thread: z.object({ id: z.string() }) }), params);
  // Codex checks these as it does those of a run.
  await connection.tell('thread/settings/update', { threadId: thread.id, ...setup.permissions.run });
  return {
    model: (await modelOf(connection, agent, setup.config)).name ?? null,
    profile: setup.permissions.run.permissions,
    configAllowsNetwork: allowsNetwork(setup.config),
  };
}

/** Runs a command with the permissions of a writing run, and has it look for the token. */
async function trySandbox(connection: Connection, { command, env, home }: ShortLived, agent?: Agent): Promise<void> {
  await requireSandbox(connection);
  const workspace = emptyWorkspace(home);
  const place = { workspace, worktreeOf: null };
  const setup =
    agent && (await setupOf(connection, home, place, { ...agent, sandbox: 'workspace-write' }).catch(() => null));
  // The agents' own checks say why there is no set-up.
  if (!setup) return;
  const { profiles, run } = setup.permissions;
  const flags = [
    '--include-managed-config',
    '-c',
    `permissions=${inlineToml(profiles)}`,
    '-P',
    run.permissions,
    '-C',
    workspace,
  ];
  const [program, ...args] = [...command, 'sandbox', ...flags, '--', '/bin/sh', '-c', PROBE, home.token];
  await promisify(execFile)(program, args, { env, cwd: workspace, timeout: 30_000 }).catch((error: unknown) => {
    throw new Obstructed('sandbox', (error as { stderr?: string }).stderr?.trim() || messageOf(error));
  });
}

export function inlineToml(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(',')}]`;
  const pairs = Object.entries(value).map(([key, each]) => `${inlineToml(key)}=${inlineToml(each)}`);
  return `{${pairs.join(',')}}`;
}

function loginOf({ account, requiresOpenaiAuth }: z.infer<typeof ACCOUNT>): CodexCheckup['login'] {
  if (account) return { kind: account.type };
  return requiresOpenaiAuth ? 'missing' : 'unneeded';
}
