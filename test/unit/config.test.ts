import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { homeAt } from '../../contract/home';
import { Config, readSettings } from '../../worker/config';
import { wayRoundTheSandbox } from '../../worker/config/trust';
import { readTarget } from '../../worker/temporal/server/target';
import { until } from '../support/until';

const environment = process.env;
let home;
let config;

beforeEach(() => {
  home = homeAt(mkdtempSync(join(tmpdir(), 'turnkeep-config-')));
  process.env = { ...environment };
});
afterEach(() => {
  config?.close();
  process.env = environment;
  rmSync(home.dir, { recursive: true });
});

function read(text) {
  writeFileSync(home.config, text);
  return readSettings(home);
}

function open(text) {
  writeFileSync(home.config, text);
  return (config = Config.open(home, pino({ enabled: false })));
}

const DEFAULT_AGENT = {
  model: null,
  effort: null,
  workspace: null,
  sandbox: 'workspace-write',
  network: false,
  approvals: 'never',
  env: {},
  instructions: null,
  onUnknownEffect: 'hold',
  handoffs: [],
};

const FULL = `host: desk
listen: "[::1]:7400"
allowedHosts: [turnkeep.example.com]
programs: { codex: bin/codex, temporal: temporal-1.8 }
maxRunningTurns: 3
timings: { retry: 200ms, recheck: 1.5m }
notify: [~/bin/tell, --wait, 05]
agents:
  default: &base { model: 5.10, network: true, handoffs: [reviewer], env: { PORT: 8080, CI: true } }
  reviewer:
    <<: *base
    workspace: ~/src/app
    sandbox: read-only
    instructions: |
      Be brief.
      Grüße.
  bare:
  here: { workspace: work, model: }
  mine: { workspace: ~ }
sources:
  me: { type: telegram, tokenEnv: TG, allow: [9007199254740993, 007, -100123, "1e3"], agent: reviewer }
`;

describe('turnkeep.yaml', () => {
  test('no file, an empty one and one of comments all give the defaults', () => {
    const defaults = {
      host: null,
      listen: { address: '127.0.0.1', port: 0, allowedHosts: [] },
      programs: { codex: null, temporal: null },
      maxRunningTurns: 8,
      timings: { retryMs: 5000, recheckMs: 60_000, stallMs: 600_000, checkMs: 1_800_000 },
      repos: new Map(),
      notify: null,
      acceptFromTemporal: null,
      agents: new Map([['default', DEFAULT_AGENT]]),
      sources: new Map(),
    };
    expect(readSettings(home)).toEqual(defaults);
    for (const text of ['', '\uFEFF', '# nothing\n', 'agents:\ntimings:\n']) expect(read(text)).toEqual(defaults);
  });

  test('values keep the spelling that was typed, and paths become absolute', () => {
    const { agents, sources, ...rest } = read(FULL);
    expect(rest).toEqual({
      host: 'desk',
      listen: { address: '::1', port: 7400, allowedHosts: ['turnkeep.example.com'] },
      programs: { codex: join(home.dir, 'bin/codex'), temporal: 'temporal-1.8' },
      maxRunningTurns: 3,
      timings: { retryMs: 200, recheckMs: 90_000, stallMs: 600_000, checkMs: 1_800_000 },
      repos: new Map(),
      notify: [join(homedir(), 'bin/tell'), '--wait', '05'],
      acceptFromTemporal: null,
    });
    expect(agents.get('reviewer')).toMatchObject({
      model: '5.10',
      network: true,
      env: { PORT: '8080', CI: 'true' },
      workspace: join(homedir(), 'src/app'),
      sandbox: 'read-only',
    });
    expect(agents.get('bare')).toEqual(DEFAULT_AGENT);
    expect(agents.get('here')).toEqual({ ...DEFAULT_AGENT, workspace: join(home.dir, 'work') });
    expect(agents.get('mine').workspace).toBe(homedir());
    expect(sources.get('me').allow).toEqual(['9007199254740993', '007', '-100123', '1e3']);
  });

  test('a BOM and other line ends change nothing', () => {
    const clean = read(FULL);
    expect(read(`\uFEFF${FULL.replaceAll('\n', '\r\n')}`)).toEqual(clean);
    expect(read(FULL.replaceAll('\n', '\r').trimEnd())).toEqual(clean);
  });

  test.each([
    ['host: a\nmaxRuningTurns: 2', 'line 2: maxRuningTurns is not a setting. Did you mean maxRunningTurns?'],
    [
      'agents:\n  a:\n    model: x\n    sandbx: read-only',
      'line 4: agents.a.sandbx is not a setting. Did you mean sandbox?',
    ],
    [
      'sources:\n  me:\n    type: telegram\n    tokenenv: A',
      'line 4: sources.me.tokenenv is not a setting. Did you mean tokenEnv?',
    ],
    ['sources:\n  me: { type: slack, botTokenEnv: A }', 'line 2: sources.me.appTokenEnv is missing'],
    ['sources:\n  me: { type: telegram, tokenEnv: A, progress: true }', 'sources.me.progress must be false, or a time'],
    ['sources:\n  me: { type: telegram, tokenEnv: A, worktree: true }', 'sources.me.worktree needs a repository'],
    ['sources:\n  me: { type: irc }', 'lark, slack, telegram'],
    [
      'sources:\n  me: { type: telegram, tokenEnv: A, agent: x }',
      'line 2: sources.me.agent names x, which is not an agent',
    ],
    ['agents:\n  a:\n    handoffs:\n      - default\n      - b', 'line 5: agents.a.handoffs.1 names b'],
    ['acceptFromTemporal: [default, b]', 'acceptFromTemporal.1 names b, which is not an agent'],
    ['acceptFromTemporal: default', 'acceptFromTemporal must be a list'],
    ['agents: { a: { handoffs: [constructor] } }', 'names constructor'],
    ['agents: { a: { approvals: untrusted } }', 'Codex can run one command twice'],
    ['agents: { a: { sandbox: none } }', 'must be one of read-only, workspace-write, danger-full-access'],
    ['agents: { a: { network: maybe } }', 'must be true, false, local'],
    ['agents:\n  my agent: {}', 'line 2: agents.my agent is not a valid name'],
    ['timings: { retry: 5 }', 'timings.retry must be a time'],
    ['timings: { stall: 5d }', 'timings.stall must be a time'],
    ['timings: { stall: 5parsecs }', 'timings.stall must be a time'],
    ['maxRunningTurns: 0', 'from 1 to 1000'],
    ['listen: localhost', 'listen must be a port'],
    ['listen: 65536', 'listen must be a port'],
    ['notify: notify-send Turnkeep', 'notify must be a list'],
    ['host: a\nhost: b', 'line 2: this is not valid YAML'],
    ['agents:\n\ta: {}', 'line 2: this is not valid YAML'],
    ['host:\u00a0a\nlisten: 7400', 'no-break space'],
    ['agents:\n\u00a0\u00a0a: {}', 'no-break space'],
    ['- a', 'the file must be a group'],
    [Buffer.from('host: caf\xe9', 'latin1'), 'utf-8'],
    [`#${' '.repeat(2 ** 20)}`, 'larger than 1 MiB'],
  ])('refusal %#', (text, message) => {
    expect(() => read(text)).toThrow(message);
    expect(() => read(text)).toThrow(home.config);
  });

  test('a secret pasted where its name belongs is not repeated in the message', () => {
    const pasted = () => read('sources: { me: { type: telegram, tokenEnv: "123:hunter2" } }');
    expect(pasted).toThrow('must be the name of an environment variable');
    expect(pasted).not.toThrow('hunter2');
  });
});

describe('the warning about an agent with the network', () => {
  const [reads, writes, all] = ['sandbox: read-only', 'sandbox: workspace-write', 'sandbox: danger-full-access'];

  test.each([
    [`net: { ${reads}, network: true }, root: { ${all} }`, null, 'default, root'],
    [`net: { ${writes}, network: true }, root: { ${all} }`, null, 'root'],
    [`net: { ${writes}, network: true }, root: { ${all} }`, '[root]', 'root'],
    [`net: { network: true, handoffs: [b] }, b: { handoffs: [net, root] }, root: { ${all} }`, '[net]', 'root'],
    [`net: { ${writes}, network: true }, root: { ${all} }`, '[default, net]', undefined],
    [`net: { ${reads}, network: true }, root: { ${all} }`, '[]', undefined],
    [`net: { ${writes}, network: true }`, null, undefined],
    [`net: { ${reads} }, root: { ${all}, network: true }`, null, undefined],
  ])('%s with acceptFromTemporal: %s names %s', (agents, accepted, wider) => {
    const settings = read(`agents: { ${agents} }\nacceptFromTemporal: ${accepted}`);
    expect(wayRoundTheSandbox(settings)?.detail.split('wider sandbox: ')[1]).toBe(wider && `${wider}.`);
  });
});

describe('a running host', () => {
  test('sees an edit at once, and keeps the last good one through a bad edit', () => {
    open('maxRunningTurns: 1');
    writeFileSync(home.config, 'maxRunningTurns: 2');
    expect(config.settings.maxRunningTurns).toBe(2);
    writeFileSync(home.config, 'maxRunningTurns: x');
    expect([config.settings.maxRunningTurns, config.error]).toEqual([2, expect.stringContaining('line 1')]);
    writeFileSync(home.config, 'maxRunningTurns: 2');
    expect(config.error).toBeNull();
  });

  const CAREFUL = 'agents: { default: { sandbox: read-only } }';
  const sandbox = () => config.settings.agents.get('default').sandbox;

  test.each([null, '', ' \n', '\uFEFF', '# agents: {}\n', '--- # none\n...\n', 'null'])(
    'takes a file that becomes %j for a bad edit, and {} for the defaults',
    async (text) => {
      open(CAREFUL);
      if (text === null) rmSync(home.config);
      else writeFileSync(home.config, text);
      expect(await until(() => config.error, 10_000)).toContain('is missing or empty');
      expect(sandbox()).toBe('read-only');
      writeFileSync(home.config, '{}');
      expect([sandbox(), config.error]).toEqual(['workspace-write', null]);
    },
  );

  test('also keeps a config that was written after its start, whatever its line ends', () => {
    open('');
    expect(config.error).toBeNull();
    writeFileSync(home.config, `# Careful\r${CAREFUL}`);
    expect(sandbox()).toBe('read-only');
    writeFileSync(home.config, '#');
    expect([sandbox(), config.error]).toEqual(['read-only', expect.stringContaining('missing or empty')]);
  });

  test('leaves its last good config to the next host, unless it never came up', () => {
    const reopen = () => (config.close(), open(''));
    open(CAREFUL);
    reopen();
    expect([sandbox(), config.error]).toEqual(['workspace-write', null]);

    config.keepLastGood();
    writeFileSync(home.config, CAREFUL);
    expect(sandbox()).toBe('read-only');
    reopen();
    expect([sandbox(), config.error]).toEqual(['read-only', expect.stringContaining('missing or empty')]);
  });

  test('takes secrets from a private secrets.env before the environment', () => {
    process.env.TG = 'old';
    open('');
    expect([config.secret('TG'), config.secret('UNSET_HERE')]).toEqual(['old', null]);
    writeFileSync(home.secrets, '\uFEFFexport TG="n#w"\r\n', { mode: 0o600 });
    expect(config.secret('TG')).toBe('n#w');

    chmodSync(home.secrets, 0o640);
    writeFileSync(home.secrets, 'TG=exposed');
    expect([config.secret('TG'), config.error]).toEqual(['n#w', expect.stringContaining('chmod 600')]);
    expect(() => open('')).toThrow('chmod 600');
  });

  test('passes no secret on to a child, even after its source is removed', () => {
    const kept = { CODEX_HOME: '/c', OPENAI_API_KEY: 'codex needs it', TEMPORAL_ADDRESS: 'a:1' };
    const hidden = [
      'TG',
      'FILED',
      'TEMPORAL_API_KEY',
      'TEMPORAL_TLS_CLIENT_KEY_DATA',
      'TURNKEEP_HOME',
      'CODEX_THREAD_ID',
      'CODEX_TOOL_CALL_ID',
    ];
    process.env = { ...kept, ...Object.fromEntries(hidden.map((name) => [name, 'x'])) };
    writeFileSync(home.secrets, 'FILED=y', { mode: 0o600 });
    open('sources: { me: { type: telegram, tokenEnv: TG } }');
    writeFileSync(home.config, 'host: a');
    expect(config.childEnv()).toEqual(kept);
  });
});

describe('temporal.yaml', () => {
  function target(text, variables = {}) {
    writeFileSync(home.temporalConfig, text);
    return readTarget(home, (name) => variables[name] ?? null);
  }

  test('with no address the server is embedded, and only the usual home asks for the usual port', () => {
    expect(target('')).toEqual({
      kind: 'embedded',
      namespace: 'default',
      port: null,
      uiPort: null,
      usualPort: null,
      retentionDays: 90,
    });
    expect(readTarget({ ...home, dir: join(homedir(), '.turnkeep') }, () => null).usualPort).toBe(7233);
  });

  test('variables go before the file, and an API key turns TLS on unless it is turned off', () => {
    const file = 'env: { prod: { address: "a.example:7233", namespace: team } }';
    expect(target(file)).toMatchObject({ namespace: 'team', options: { address: 'a.example:7233', tls: false } });
    const variables = { TEMPORAL_ADDRESS: 'b.example:1', TEMPORAL_API_KEY: 'key' };
    expect(target(file, variables).options).toEqual({ address: 'b.example:1', apiKey: 'key', tls: {} });
    expect(target(file, { ...variables, TEMPORAL_TLS: 'false' }).options.tls).toBe(false);
  });

  test.each([
    ['env: { default: { adress: "a:1" } }', 'Did you mean address?'],
    ['env: { a: {}, b: {} }', 'Set TEMPORAL_ENV to one of: a, b'],
    ['env: { default: { api-key: k } }', 'no address'],
    ['env: { default: { address: "https://a:1" } }', 'a host and a port'],
    ['env: { default: { address: "a:1", tls-ca-path: gone.pem } }', 'gone.pem'],
    ['env: { default: { address: "a:1", tls-cert-data: c } }', 'needs both'],
    ['embedded: { server: { port: 70000 } }', 'embedded.server.port must be a whole number'],
  ])('%s is refused', (text, message) => expect(() => target(text)).toThrow(message));
});
