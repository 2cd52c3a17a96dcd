/** A turn's own settings: its agent's, with what its request asked for on top. */
import { randomUUID } from 'node:crypto';
import type { CheckedOverrides } from '../../../contract/jobs/overrides';
import type { Agent } from '../../../contract/settings';
import type { BlobRef } from '../../../contract/turn';
import type { HostSettings } from '../host-settings';
import { checkOf } from '../jobs/job';
import { sha256 } from '../../os/sha256';
import { type Journal, stored } from '../store/journal';
import type { RecordData } from '../store/record-types';
import type { StoredTurn } from '../store/turns';

const SHORTEST_SECRET = 6;

/** What may be shown: of the variables, only their names. */
export type ShownOverrides = NonNullable<RecordData<'admitted'>['overrides']>;

/** The column `overrides`. The salt keeps a short value from being guessed by its file's name. */
interface StoredOverrides extends ShownOverrides {
  values?: BlobRef & { salt: string };
}

/** A turn, or an agent alone. */
export type Asker = Pick<StoredTurn, 'agent'> & Partial<Pick<StoredTurn, 'overrides'>>;

/** What every run and command of the turn goes by. Undefined once the config no longer has its agent. */
export function settingsOfTurn(journal: Journal, settings: HostSettings, turn: StoredTurn): Agent | undefined {
  const agent = settings.agents.get(turn.agent);
  if (!agent) return undefined;
  const { model = agent.model, effort = agent.effort, addDirs, hosts: asked } = overridesOf(turn);
  const network = agent.network && asked === undefined;
  // An ordinary test suite cannot run without a loopback.
  const least = !network && checkOf(turn) !== null ? [] : null;
  const env = { ...agent.env, ...valuesOf(journal, turn) };
  return { ...agent, model, effort, network, hosts: asked ?? agent.hosts ?? least, env, ...(addDirs && { addDirs }) };
}

/** Null is Codex's own choice. */
export function modelOfTurn(settings: HostSettings, turn: Asker): string | null {
  return overridesOf(turn).model ?? settings.agents.get(turn.agent)?.model ?? null;
}

export function overridesOf({ overrides }: Partial<Pick<StoredTurn, 'overrides'>>): StoredOverrides {
  return stored<StoredOverrides>(overrides) ?? {};
}

/** Null when their file is gone, as it is once the turn has ended. */
export function valuesOf(journal: Journal, turn: StoredTurn): Record<string, string> | null {
  const { values } = overridesOf(turn);
  if (!values) return {};
  return stored<{ env: Record<string, string> }>(journal.envValues.textOrNull(values))?.env ?? null;
}

/** Puts each variable's name in the place of its value. One as short as `1` or `true` is no secret, and stays. */
export function withoutValues(journal: Journal, turn: StoredTurn, text: string): string {
  return Object.entries(valuesOf(journal, turn) ?? {})
    .filter(([, value]) => value.length >= SHORTEST_SECRET)
    .sort(([, a], [, b]) => b.length - a.length)
    .reduce((rest, [name, value]) => rest.replaceAll(value, () => `$${name}`), text);
}

export function shownOverrides({ env, ...rest }: CheckedOverrides): ShownOverrides | undefined {
  const shown = { ...rest, ...(env && { env: Object.keys(env) }) };
  return Object.keys(shown).length > 0 ? shown : undefined;
}

/** Puts the variables' values on disk, apart from the journal, and returns the column. */
export function storeOverrides(journal: Journal, overrides: CheckedOverrides): string | null {
  const shown = shownOverrides(overrides);
  if (!shown) return null;
  const { env } = overrides;
  const salt = randomUUID();
  const values = env && { ...journal.envValues.put(Buffer.from(JSON.stringify({ salt, env }))), salt };
  return JSON.stringify({ ...shown, values } satisfies StoredOverrides);
}

/** A request's identity is shown, so it has only the names. This compares the rest. */
export function hasSameValues(turn: StoredTurn, { env }: CheckedOverrides): boolean {
  const { values } = overridesOf(turn);
  return !values || values.blob === sha256(JSON.stringify({ salt: values.salt, env }));
}

export function dropValuesOfEndedTurns(journal: Journal): void {
  const sql = 'SELECT overrides FROM turns WHERE endedAt IS NULL AND overrides IS NOT NULL';
  journal.envValues.keepOnly(journal.all<StoredTurn>(sql).flatMap((turn) => overridesOf(turn).values ?? []));
}
