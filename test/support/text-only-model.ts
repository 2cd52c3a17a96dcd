import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codexProgram } from '../../activities/codex/server/program';
import type { TestHost } from '../../testkit';
import { configureCodex } from './host';

export const TEXT_ONLY = 'text-only';

/** Further models by name, each with the kinds of input that it takes. */
type Others = Record<string, ('text' | 'image')[]>;

/** Adds a model that takes no images to Codex's catalog, which a Codex reads as it starts. */
export function addTextOnlyModel(host: TestHost, others: Others = {}) {
  const { dir, env } = host;
  const bundled = execFileSync(codexProgram(null), ['debug', 'models', '--bundled'], {
    env,
    maxBuffer: 2 ** 26,
    stdio: 'pipe',
  });
  const { models } = JSON.parse(bundled.toString());
  const base = models.find(({ slug }) => slug === 'gpt-5.5');
  const catalog = join(dir, 'models.json');
  const replaceOthers = (others: Others) => {
    const added = Object.entries({ [TEXT_ONLY]: ['text'], ...others }).map(([slug, input_modalities]) => ({
      ...base,
      slug,
      input_modalities,
    }));
    writeFileSync(catalog, JSON.stringify({ models: [...models, ...added] }));
  };
  replaceOthers(others);
  configureCodex(host, `model_catalog_json = ${JSON.stringify(catalog)}`);
  return { replaceOthers };
}
