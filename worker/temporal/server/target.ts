import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { type Home, packageFile } from '../../../contract/home';
import { messageOf, Refusal } from '../../../contract/refusal';
import {
  absolutePath,
  FLAG,
  or,
  orEmpty,
  parseYaml,
  readText,
  section,
  TEXT,
  wholeNumber,
} from '../../config/yaml-file';

/** Fit for both `Connection.connect` and `NativeConnection.connect`. */
export interface ConnectionOptions {
  address: string;
  tls:
    | false
    | { serverNameOverride?: string; serverRootCACertificate?: Buffer; clientCertPair?: { crt: Buffer; key: Buffer } };
  apiKey?: string;
}

export interface EmbeddedTarget {
  kind: 'embedded';
  namespace: string;
  /** The ports that the user fixed. */
  port: number | null;
  uiPort: number | null;
  /** The port to try first in a home that has had none. */
  usualPort: number | null;
  retentionDays: number;
}

export type Target =
  EmbeddedTarget | { kind: 'outside'; namespace: string; ui: string | null; options: ConnectionOptions };

/** The CLI's keys that Turnkeep follows, each with the standard variables that go before it. */
const VARIABLES = {
  address: ['TEMPORAL_ADDRESS'],
  namespace: ['TEMPORAL_NAMESPACE'],
  'api-key': ['TEMPORAL_API_KEY'],
  tls: ['TEMPORAL_TLS'],
  'tls-server-name': ['TEMPORAL_TLS_SERVER_NAME'],
  'tls-ca-path': ['TEMPORAL_TLS_SERVER_CA_CERT_PATH', 'TEMPORAL_TLS_CA'],
  'tls-ca-data': ['TEMPORAL_TLS_SERVER_CA_CERT_DATA', 'TEMPORAL_TLS_CA_DATA'],
  'tls-cert-path': ['TEMPORAL_TLS_CLIENT_CERT_PATH', 'TEMPORAL_TLS_CERT'],
  'tls-cert-data': ['TEMPORAL_TLS_CLIENT_CERT_DATA', 'TEMPORAL_TLS_CERT_DATA'],
  'tls-key-path': ['TEMPORAL_TLS_CLIENT_KEY_PATH', 'TEMPORAL_TLS_KEY'],
  'tls-key-data': ['TEMPORAL_TLS_CLIENT_KEY_DATA', 'TEMPORAL_TLS_KEY_DATA'],
};
type Lookup = (key: keyof typeof VARIABLES) => string | null;

/** These only shape what the CLI prints, so a file that is shared with it may have them. */
const CLI_ONLY = [
  'codec-endpoint',
  'codec-auth',
  'color',
  'output',
  'time-format',
  'log-level',
  'log-format',
  'identity',
];

const ENV = section(
  Object.fromEntries([...Object.keys(VARIABLES), ...CLI_ONLY].map((key) => [key, or(z.string(), null)])),
);
const PORT = or(
  z.preprocess((text) => (text === 'auto' ? null : text), wholeNumber(1, 65535).nullable()),
  null,
);
const FILE = section({
  env: orEmpty(z.record(z.string(), orEmpty(ENV))),
  embedded: orEmpty(
    section({
      server: orEmpty(section({ port: PORT, 'ui-port': PORT, 'retention-days': or(wholeNumber(1, 36500), null) })),
    }),
  ),
  outside: orEmpty(section({ server: orEmpty(section({ ui: or(TEXT, null) })) })),
});

export function readEnvFile(file: string): z.infer<typeof FILE> {
  return parseYaml(file, readText(file), FILE);
}

/** Where this home's Temporal is: by the standard variables, else the home's `temporal.yaml`, else the package's. */
export function readTarget(home: Home, variable: (name: string) => string | null): Target {
  const defaults = readEnvFile(packageFile('temporal.yaml'));
  const own = readEnvFile(home.temporalConfig);
  const names = Object.keys(own.env);
  const chosen = variable('TEMPORAL_ENV') ?? 'default';
  const env = own.env[chosen] ?? (names.length === 1 && chosen === 'default' ? Object.values(own.env)[0] : undefined);
  if (env === undefined && names.length > 0) {
    throw new Refusal(
      'invalid',
      `${home.temporalConfig} has no env named ${chosen}. Set TEMPORAL_ENV to one of: ${names.join(', ')}.`,
    );
  }
  const lookup: Lookup = (key) => VARIABLES[key].map(variable).find(Boolean) || env?.[key] || null;
  const namespace = lookup('namespace') ?? defaults.env.default?.namespace ?? 'default';
  const address = lookup('address');
  const apiKey = lookup('api-key') ?? undefined;
  const tls = tlsOf(home, lookup);

  if (address !== null) {
    if (!/^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i.test(address)) {
      throw new Refusal(
        'invalid',
        `Temporal's address must be a host and a port, such as temporal.example.com:7233. Check TEMPORAL_ADDRESS and ${home.temporalConfig}.`,
      );
    }
    const cloud = /\.(tmprl\.cloud|api\.temporal\.io)(:|$)/.test(address) ? 'https://cloud.temporal.io' : null;
    const ui = own.outside.server.ui?.replace(/\/+$/, '') ?? cloud;
    return { kind: 'outside', namespace, ui, options: { address, tls, apiKey } };
  }
  if (tls || apiKey) {
    throw new Refusal(
      'invalid',
      `Temporal has an API key or TLS settings, but no address. Set TEMPORAL_ADDRESS, or address in ${home.temporalConfig}.`,
    );
  }
  // Were every home to want the usual port, one could take it while another's server restarts.
  const usual = home.dir === join(homedir(), '.turnkeep');
  return {
    kind: 'embedded',
    namespace,
    port: own.embedded.server.port,
    uiPort: own.embedded.server['ui-port'],
    usualPort: usual ? Number(defaults.env.default?.address?.split(':')[1]) : null,
    retentionDays: own.embedded.server['retention-days'] ?? defaults.embedded.server['retention-days'] ?? 1,
  };
}

/** As in the CLI, an API key or any TLS setting turns TLS on, unless `tls` is false. */
function tlsOf(home: Home, lookup: Lookup): ConnectionOptions['tls'] {
  const pem = (part: 'ca' | 'cert' | 'key'): Buffer | undefined => {
    const [data, path] = [lookup(`tls-${part}-data`), lookup(`tls-${part}-path`)];
    if (data !== null) return Buffer.from(data);
    try {
      return path === null ? undefined : readFileSync(absolutePath(home.dir, path));
    } catch (error) {
      throw new Refusal('invalid', `Temporal's tls-${part}-path cannot be read: ${messageOf(error)}.`);
    }
  };
  const flag = FLAG.nullable().safeParse(lookup('tls')?.replace(/^1$/, 'true').replace(/^0$/, 'false') ?? null);
  if (!flag.success)
    throw new Refusal('invalid', `TEMPORAL_TLS, or tls in ${home.temporalConfig}, must be true or false.`);
  if (flag.data === false) return false;
  const [ca, crt, key, name] = [pem('ca'), pem('cert'), pem('key'), lookup('tls-server-name') ?? undefined];
  if (!crt !== !key)
    throw new Refusal('invalid', 'A client certificate for Temporal needs both tls-cert-path and tls-key-path.');
  if (!(flag.data ?? ca ?? crt ?? name ?? lookup('api-key'))) return false;
  return { serverNameOverride: name, serverRootCACertificate: ca, clientCertPair: crt && key && { crt, key } };
}
