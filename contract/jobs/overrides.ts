/** Settings for one request, on top of its agent's. They come only through the host's API, never from Temporal or a chat. */
import { hostsOf, type Network } from './network';
import { Refusal } from '../refusal';

export interface Overrides {
  model?: string;
  /** A reasoning effort that the model has, such as `low` or `high`. */
  effort?: string;
  /** Folders that the turn may write, besides its workspace. */
  addDirs?: string[];
  /** Set for the turn's commands. The values are kept only until the turn ends, and are never shown. */
  env?: Record<string, string>;
  /** `local`, `*`, or host names. It takes the place of the agent's `network`. */
  network?: Network;
}

/** In one spelling, and without what is empty. */
export interface CheckedOverrides extends Omit<Overrides, 'network'> {
  hosts?: string[];
}

const MAX_FOLDERS = 32;
const MAX_ENV_BYTES = 64 * 1024;
const MODEL = /^\w[\w.:/@+-]{0,199}$/;
const EFFORT = /^[a-z][a-z0-9_-]{0,31}$/;
const VARIABLE = /^(?!__proto__$)[A-Za-z_]\w{0,255}$/;
/** A stop finds a turn's commands by these. */
const SET_BY_CODEX = /^CODEX_(THREAD_ID|TOOL_CALL_ID)$/;

/** All that can be checked without the host. No refusal quotes a variable's value. */
export function checkOverrides({ model, effort, addDirs = [], env = {}, network }: Overrides): CheckedOverrides {
  if (model !== undefined && !MODEL.test(model)) refuse(`${quoted(model)} is not a model's name, such as gpt-5.5.`);
  if (effort !== undefined && !EFFORT.test(effort))
    refuse(`${quoted(effort)} is not a reasoning effort, such as low, medium or high.`);
  if (addDirs.length > MAX_FOLDERS) refuse(`A request may add ${MAX_FOLDERS} folders at most.`);
  const variables = Object.entries(env).sort(([a], [b]) => (a < b ? -1 : 1));
  for (const [name, value] of variables) checkVariable(name, value);
  if (Buffer.byteLength(variables.flat().join('')) > MAX_ENV_BYTES)
    refuse("A request's variables may have 64 KiB in all. Put a larger value in a file.");
  return {
    ...(model !== undefined && { model }),
    ...(effort !== undefined && { effort }),
    ...(addDirs.length > 0 && { addDirs: [...new Set(addDirs)].sort() }),
    ...(variables.length > 0 && { env: Object.fromEntries(variables) }),
    ...(network !== undefined && { hosts: hostsOf(network) }),
  };
}

/** A bad name is not quoted either, since it may be a value in the wrong place. */
export function checkVariableName(name: string): void {
  if (!VARIABLE.test(name))
    refuse("A variable's name must be letters, digits and underscores, and not begin with a digit, as in MY_TOKEN.");
  if (SET_BY_CODEX.test(name)) refuse(`${name} is set by Codex, and cannot be given.`);
}

function checkVariable(name: string, value: unknown): void {
  checkVariableName(name);
  if (typeof value !== 'string' || value.includes('\0') || !value.isWellFormed())
    refuse(`The value of ${name} must be text, with no NUL in it.`);
}

function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 80));
}

function refuse(message: string): never {
  throw new Refusal('invalid', message);
}
