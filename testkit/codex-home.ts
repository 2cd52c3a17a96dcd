import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Toml from 'smol-toml' with { 'resolution-mode': 'import' };
import { USER_ID } from './model-quota';
import type { ScriptedModel } from './scripted-model';

// The package has a CommonJS build, but types only for its ES module, so TypeScript refuses a plain import.
const { parse, stringify } = createRequire(__filename)('smol-toml') as typeof Toml;

export interface CodexHomeOptions {
  /**
   * `stock` is what users have: Codex's built-in provider over TLS and WebSocket, with its default model, features
   * and retries, and no `config.toml`. The default, `custom`, is a provider on plain HTTP with retries, plugins, apps
   * and shell snapshots off, which fails at once and skips code that every ChatGPT user runs.
   */
  provider?: 'stock' | 'custom';
  /** `none` is a custom provider that needs no login. The default is a dummy ChatGPT login. */
  login?: 'chatgpt' | 'api-key' | 'none' | 'required-but-missing';
  /** The ChatGPT account's id; by default `acct-1`. */
  account?: string;
  /** A custom provider's default is `gpt-5.5`, which calls tools directly. The other bundled models use code mode. */
  model?: string;
  /** Merged over the generated config.toml, table by table. */
  extraToml?: string;
}

type Backend = Pick<ScriptedModel, 'url'> & Partial<Pick<ScriptedModel, 'authority'>>;

/** Fills `dir` so that a Codex run with the returned environment variables talks to the scripted model alone. */
export function writeCodexHome(dir: string, backend: Backend, options: CodexHomeOptions = {}): Record<string, string> {
  const { provider, login = 'chatgpt', account, model, extraToml = '' } = options;
  const stock = provider === 'stock';
  const config = merge(stock ? { ...(model && { model }) } : customConfig(backend, options), parse(extraToml));
  mkdirSync(dir, { recursive: true });
  if (Object.keys(config).length > 0) writeFileSync(join(dir, 'config.toml'), stringify(config));
  else rmSync(join(dir, 'config.toml'), { force: true });
  if (login === 'chatgpt') logIn(dir, { account });
  else if (login === 'api-key') writeAuth(dir, { auth_mode: 'apikey', OPENAI_API_KEY: 'dummy-key' });
  else rmSync(join(dir, 'auth.json'), { force: true });
  // The address for renewing a token has no config key.
  if (!stock) return { CODEX_HOME: dir, CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${backend.url}/oauth/token` };
  return { CODEX_HOME: dir, ...throughProxy(dir, backend) };
}

function customConfig({ url }: Backend, { login, model = 'gpt-5.5' }: CodexHomeOptions): Toml.TomlTable {
  return {
    model,
    model_provider: 'scripted',
    chatgpt_base_url: `${url}/backend-api`,
    check_for_update_on_startup: false,
    cli_auth_credentials_store: 'file',
    analytics: { enabled: false },
    features: { plugins: false, apps: false, shell_snapshot: false },
    model_providers: {
      scripted: {
        name: 'scripted',
        base_url: `${url}/v1`,
        wire_api: 'responses',
        requires_openai_auth: login !== 'none',
        request_max_retries: 0,
        stream_max_retries: 0,
      },
    },
  };
}

/** Programs differ in which spelling they read, so each is set. */
function throughProxy(dir: string, { url, authority }: Backend): Record<string, string> {
  if (authority === undefined) throw new Error('The stock provider needs a ScriptedModel, with its authority.');
  const certificate = join(dir, 'scripted-model.pem');
  writeFileSync(certificate, authority);
  const proxies = { HTTPS_PROXY: url, HTTP_PROXY: url, ALL_PROXY: url, NO_PROXY: '127.0.0.1,localhost' };
  const lowerCase = Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value] as const);
  return { CODEX_CA_CERTIFICATE: certificate, ...proxies, ...Object.fromEntries(lowerCase) };
}

/** Replaces the login with a dummy ChatGPT one, as `codex login` would, and returns its new access token. */
export function logIn(dir: string, { account = 'acct-1' }: { account?: string } = {}): string {
  const claims = {
    email: `${account}@example.com`,
    'https://api.openai.com/auth': { chatgpt_plan_type: 'pro', chatgpt_account_id: account, chatgpt_user_id: USER_ID },
  };
  const idToken = [{ alg: 'none' }, claims, 'unsigned']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const accessToken = `dummy-${randomUUID()}`;
  writeAuth(dir, {
    auth_mode: 'chatgpt',
    tokens: { id_token: idToken, access_token: accessToken, refresh_token: `${accessToken}-r`, account_id: account },
    last_refresh: new Date().toISOString(),
  });
  return accessToken;
}

/** A running Codex must never read half a file. */
function writeAuth(dir: string, auth: unknown): void {
  const path = join(dir, 'auth.json');
  writeFileSync(`${path}.new`, JSON.stringify(auth), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

function merge(base: Toml.TomlTable, extra: Toml.TomlTable): Toml.TomlTable {
  const merged = { ...base };
  for (const [key, value] of Object.entries(extra)) {
    const old = base[key];
    merged[key] = isTable(old) && isTable(value) ? merge(old, value) : value;
  }
  return merged;
}

function isTable(value: Toml.TomlValue | undefined): value is Toml.TomlTable {
  return typeof value === 'object' && !Array.isArray(value) && !(value instanceof Date);
}
