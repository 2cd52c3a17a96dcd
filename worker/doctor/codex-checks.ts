import { existsSync, readFileSync } from 'node:fs';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { checkUpOnCodex, type CodexCheckup } from '../../activities/codex/server/checkup';
import { whyMountFails, whyNoMount } from '../../activities/codex/server/home-mount';
import { codexProgram } from '../../activities/codex/server/program';
import { codexFiles, readLaunch } from '../../activities/codex/server/server';
import { readMark } from '../../activities/os/processes';
import type { Check } from '../../contract/checkup';
import { type Home, packageFile } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import type { Agent, Settings } from '../../contract/settings';
import { failure, ok, warning } from './check';

const MANIFEST = z.object({ dependencies: z.object({ '@openai/codex': z.string() }) });

export async function codexChecks(home: Home, settings: Settings, env: NodeJS.ProcessEnv): Promise<Check[]> {
  let codex: CodexCheckup;
  let noMount: string | null;
  try {
    const program = codexProgram(settings.programs.codex);
    noMount = whyNoMount(home, settings, env) ?? whyMountFails();
    codex = await checkUpOnCodex({ program, env, agents: settings.agents, isMounted: noMount === null });
  } catch (error) {
    const fix = "Check programs.codex in turnkeep.yaml, CODEX_HOME and Codex's config.toml, or install Turnkeep again.";
    return [failure('codex', `Codex does not start: ${messageOf(error)}`, fix)];
  }
  const agents = [...settings.agents].map(([name, agent]) => agentCheck(name, agent, codex));
  return [versionCheck(codex), loginCheck(codex), sandboxCheck(codex, settings), hidingCheck(home, noMount), ...agents];
}

function versionCheck({ version }: CodexCheckup): Check {
  const { dependencies } = MANIFEST.parse(JSON.parse(readFileSync(packageFile('package.json'), 'utf8')));
  const tested = dependencies['@openai/codex'];
  if (version === tested) return ok('codex', version);
  return warning(
    'codex',
    `${version}, whereas Turnkeep is tested with ${tested}.`,
    'Remove programs.codex from turnkeep.yaml to use the tested one.',
  );
}

function loginCheck({ login }: CodexCheckup): Check {
  const fix = 'Run: npx @openai/codex login';
  if (login === 'missing') return failure('login', 'Codex is not logged in.', fix);
  if (login === 'unneeded') return ok('login', "Codex's model provider needs none");
  if ('error' in login)
    return warning('login', `Codex could not confirm its login: ${login.error}`, `Check the network. ${fix}`);
  return ok('login', login.kind);
}

function sandboxCheck({ sandboxError }: CodexCheckup, { agents }: Settings): Check {
  if (sandboxError === null) return ok('sandbox', 'a command runs in it');
  const isUsed = [...agents.values()].some(({ sandbox }) => sandbox !== 'danger-full-access');
  return (isUsed ? failure : warning)(
    'sandbox',
    `Codex's sandbox does not work: ${sandboxError}`,
    'On Linux, allow unprivileged user namespaces. On Ubuntu 24.04: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0. ' +
      'In a container that is a sandbox itself, an agent may set sandbox: danger-full-access.',
  );
}

/** A Codex that is running keeps what it started with. */
function hidingCheck(home: Home, noMount: string | null): Check {
  const runsMounted = readMark(codexFiles(home).mark) && !!readLaunch(home)?.shown;
  if (runsMounted === false && noMount === null) {
    const fix = 'To get the mount, which is faster and gives an approved command its network, run: turnkeep down';
    return warning('home', 'It is hidden by deny entries, since the running Codex was started without the mount.', fix);
  }
  if (noMount === null || runsMounted) return ok('home', 'hidden by a mount around Codex');
  return ok('home', `hidden by deny entries, so an approved command stays in the sandbox (${noMount})`);
}

function agentCheck(agentName: string, agent: Agent, { models, threads }: CodexCheckup): Check {
  const name = `agent ${agentName}`;
  // With the slash, only a folder exists.
  if (agent.workspace !== null && !existsSync(`${agent.workspace}/`)) {
    return failure(
      name,
      `Its workspace ${agent.workspace} is not a folder.`,
      'Make the folder, or correct workspace in turnkeep.yaml.',
    );
  }
  const thread = threads.get(agentName) ?? { error: 'it was not tried' };
  if ('error' in thread) {
    const fix = "Mend the sandbox if that fails too. Otherwise check this agent's settings and Codex's config.toml.";
    return failure(name, `Codex opens no thread for it: ${thread.error}`, fix);
  }
  const { model, profile, configAllowsNetwork } = thread;
  if (model !== null && models.length > 0 && !models.includes(model)) {
    return warning(
      name,
      `Codex does not list the model ${model}.`,
      `Did you mean ${closest(model, models)}? If your provider has ${model}, nothing needs doing.`,
    );
  }
  const isAsAsked = [`turnkeep-${agent.sandbox}`, `:${agent.sandbox}`].includes(profile);
  const hasNetwork = agent.network || agent.sandbox === 'danger-full-access';
  const offline = configAllowsNetwork
    ? "no network (Codex's config allows it; an agent needs network: true)"
    : 'no network';
  const sandbox = isAsAsked
    ? `${agent.sandbox}, ${hasNetwork ? 'network' : offline}`
    : `the profile ${profile}, by Codex's managed requirements`;
  return ok(name, `${model ?? "Codex's own model"}, ${sandbox}`);
}
