import { existsSync, readFileSync } from 'node:fs';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { checkUpOnCodex, type CodexCheckup } from '../../activities/codex/checkup';
import { codexProgram } from '../../activities/codex/program';
import type { Check } from '../../contract/checkup';
import { packageFile } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import type { Agent, Settings } from '../../contract/settings';
import { DEFAULT_AGENT } from '../config/settings-file';
import { failure, ok, warning } from './check';

const MANIFEST = z.object({ dependencies: z.object({ '@openai/codex': z.string() }) });

export async function codexChecks(settings: Settings, env: NodeJS.ProcessEnv): Promise<Check[]> {
  let codex: CodexCheckup;
  try {
    codex = await checkUpOnCodex(codexProgram(settings.programs.codex), env, DEFAULT_AGENT);
  } catch (error) {
    const fix = "Check programs.codex in turnkeep.yaml, CODEX_HOME and Codex's config.toml, or install Turnkeep again.";
    return [failure('codex', `Codex does not start: ${messageOf(error)}`, fix)];
  }
  const agents = [...settings.agents].map(([name, agent]) => agentCheck(`agent ${name}`, agent, codex));
  return [versionCheck(codex), loginCheck(codex), sandboxCheck(codex, settings), ...agents];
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
    'On Linux, allow unprivileged user namespaces. In a container that is a sandbox itself, an agent may set sandbox: danger-full-access.',
  );
}

function agentCheck(name: string, agent: Agent, { models, defaultModel }: CodexCheckup): Check {
  // With the slash, only a folder exists.
  if (agent.workspace !== null && !existsSync(`${agent.workspace}/`)) {
    return failure(
      name,
      `Its workspace ${agent.workspace} is not a folder.`,
      'Make the folder, or correct workspace in turnkeep.yaml.',
    );
  }
  const model = agent.model ?? defaultModel;
  if (model !== null && models.length > 0 && !models.includes(model)) {
    return warning(
      name,
      `Codex does not list the model ${model}.`,
      `Did you mean ${closest(model, models)}? If your provider has ${model}, nothing needs doing.`,
    );
  }
  return ok(
    name,
    `${model ?? "Codex's own model"}, ${agent.sandbox}, ${agent.network || agent.sandbox === 'danger-full-access' ? 'network' : 'no network'}`,
  );
}
