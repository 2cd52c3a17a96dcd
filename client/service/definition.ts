import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Home, packageFile } from '../../contract/home';
import { lastingEnv } from '../../contract/host-env';
import { Refusal } from '../../contract/refusal';
import { HOST_PROGRAM } from '../host-program';

/** What the system's service manager is to run. */
export interface Definition {
  name: string;
  command: string[];
  env: Record<string, string>;
}

export interface ServiceFile {
  path: string;
  text: string;
  /** The commands that make the system start it at each login, and those that start it now. */
  enable: string[][];
  start: string[][];
  /** What the user may want to type later. */
  hints: string[];
}

/** A service gets none of the shell's environment. These say where things are, and hold no secret. */
const CARRIED_VALUES = [
  'PATH',
  'LANG',
  'TEMPORAL_ADDRESS',
  'TEMPORAL_NAMESPACE',
  'TEMPORAL_ENV',
  'TEMPORAL_TLS',
  'TEMPORAL_TLS_SERVER_NAME',
];
const CARRIED_PATHS =
  /^(CODEX_HOME|XDG_CACHE_HOME|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|TEMPORAL_TLS_(\w+_PATH|CA|CERT|KEY))$/;

export function definitionOf(home: Home, environment: NodeJS.ProcessEnv): Definition {
  const env: Record<string, string> = { TURNKEEP_HOME: home.dir };
  for (const [name, value] of Object.entries(lastingEnv(environment))) {
    if (value && CARRIED_VALUES.includes(name)) env[name] = value;
    if (value && CARRIED_PATHS.test(name)) env[name] = resolve(value);
  }
  const command = [process.execPath, packageFile(HOST_PROGRAM)];
  const unwritable = [...command, ...Object.values(env)].find((text) => /\p{Cc}/u.test(text));
  if (unwritable !== undefined) {
    throw new Refusal(
      'invalid',
      `${JSON.stringify(unwritable)} has a control character, which a service file cannot hold. Nothing was installed.`,
    );
  }
  const isUsual = home.dir === join(homedir(), '.turnkeep');
  const name = isUsual ? 'turnkeep' : `turnkeep-${createHash('sha256').update(home.dir).digest('hex').slice(0, 8)}`;
  return { name, command, env };
}
