import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import type { Agent } from '../../../contract/settings';
import type { Connection } from './connection';
import type { UserConfig } from './user-config';

const LIST_LIFE_MS = 60_000;

const modelSchema = z.object({
  model: z.string(),
  isDefault: z.boolean(),
  inputModalities: z.array(z.string()),
  defaultReasoningEffort: z.string().nullish(),
});
const catalogSchema = z.object({
  models: z.array(z.object({ slug: z.string(), input_modalities: z.array(z.string()).optional() })),
});

type Listed = z.infer<typeof modelSchema>;

const lists = new WeakMap<Connection, { at: number; models: Listed[] }>();

/** Every run needs the list, which is slow to make and seldom changes. */
async function listModels(connection: Connection, afresh: boolean): Promise<Listed[]> {
  const known = lists.get(connection);
  if (known && !afresh && performance.now() - known.at < LIST_LIFE_MS) return known.models;
  const models = await connection.list('model/list', modelSchema, { includeHidden: true });
  lists.set(connection, { at: performance.now(), models });
  return models;
}

export interface Model {
  name: string | undefined;
  effort: string | undefined;
  takesImages: boolean;
}

/** The agent's model, or the one that Codex would pick. Codex gives images to a model that it does not know. */
export async function modelOf(
  connection: Connection,
  agent: Agent,
  config: UserConfig,
  { afresh = false } = {},
): Promise<Model> {
  const models = await listModels(connection, afresh);
  const name = agent.model ?? config.model ?? models.find((model) => model.isDefault)?.model;
  const listed = entryFor(name, models, ({ model }) => model);
  // Codex lists the catalog that it was started with, but a thread reads the file anew. Either may apply.
  const filed = entryFor(name, await readCatalog(config.model_catalog_json), ({ slug }) => slug);
  return {
    name,
    effort: agent.effort ?? config.model_reasoning_effort ?? listed?.defaultReasoningEffort ?? undefined,
    takesImages: [listed?.inputModalities, filed?.input_modalities].every((kinds) => kinds?.includes('image') ?? true),
  };
}

/** Codex takes the longest entry that the name starts with, and failing that, drops a `vendor/` from the name. */
function entryFor<Entry>(name = '', entries: Entry[], slugOf: (entry: Entry) => string): Entry | undefined {
  const longestFirst = entries.toSorted((a, b) => slugOf(b).length - slugOf(a).length);
  const find = (wanted: string): Entry | undefined => longestFirst.find((entry) => wanted.startsWith(slugOf(entry)));
  return find(name) ?? find(name.replace(/^[\w-]+\/(?=[^/]*$)/, ''));
}

async function readCatalog(file: string | undefined): Promise<z.infer<typeof catalogSchema>['models']> {
  if (!file) return [];
  try {
    return catalogSchema.parse(JSON.parse(await readFile(file, 'utf8'))).models;
  } catch {
    // Codex refuses to open a thread with such a file, and says why.
    return [];
  }
}
