import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { z } from 'zod';
import type { Home } from '../../../contract/home';
import type { Agent } from '../../../contract/settings';
import { replaceFile } from '../../os/files';
import { sharedFolder } from '../server/home-mount';
import { noOutsideTools } from './outside-tools';
import type { Params } from '../server/params';
import type { UserConfig } from '../server/user-config';

const TOOL_FEATURES = [
  ...['shell_tool', 'view_image', 'multi_agent', 'multi_agent_v2', 'goals', 'sleep_tool', 'model_catalog_lookup'],
  ...['image_generation', 'tool_suggest', 'code_mode', 'code_mode_only'],
];
const catalogSchema = z.object({ models: z.array(z.looseObject({})) });

interface Codex {
  program: string;
  env: NodeJS.ProcessEnv;
}

/** The patch tool and code mode belong to the model's catalog entry, and no setting turns them off. */
async function writeToollessCatalog(home: Home, { program, env }: Codex): Promise<string> {
  const { stdout } = await promisify(execFile)(program, ['debug', 'models', '--bundled'], { env, maxBuffer: 2 ** 26 });
  const none = { apply_patch_tool_type: null, tool_mode: null, experimental_supported_tools: [] };
  const models = catalogSchema.parse(JSON.parse(stdout)).models.map((model) => ({ ...model, ...none }));
  const file = join(sharedFolder(home), 'models-without-tools.json');
  replaceFile(file, JSON.stringify({ models }));
  return file;
}

/** A thread that is offered no tool at all, and has nowhere to run one. */
export async function repairThreadParams(
  config: UserConfig,
  home: Home,
  agent: Agent,
  codex: Codex,
): Promise<Params<'thread/start'>> {
  // With no folder named, Codex trusts none, whatever an administrator makes of the sandbox.
  return {
    model: agent.model,
    approvalPolicy: 'never',
    sandbox: 'read-only',
    environments: [],
    config: {
      model_catalog_json: await writeToollessCatalog(home, codex),
      web_search: 'disabled',
      'agents.enabled': false,
      'tools.experimental_request_user_input.enabled': false,
      ...Object.fromEntries(TOOL_FEATURES.map((feature) => [`features.${feature}`, false])),
      ...noOutsideTools(config),
    },
  };
}
