import ms from 'ms';
import { z } from 'zod';
import type { Home } from '../../contract/home';
import { isCommand, MAX_COMMAND_LENGTH } from '../../contract/jobs/job';
import { NAME } from '../../contract/names';
import { hostsOf } from '../../contract/jobs/network';
import { messageOf } from '../../contract/refusal';
import { type Agent, SANDBOXES, type Settings, type SourceSettings } from '../../contract/settings';
import { absolutePath, FLAG, or, orEmpty, parseYaml, readText, section, TEXT, wholeNumber } from './yaml-file';

/** Five times this still fits a timer of Node's. */
const LONGEST_MS = ms('4d');

const NAMED = z
  .string()
  .regex(
    NAME,
    'is not a valid name: use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit.',
  );
const VARIABLE = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, such as MY_TOKEN, and not its value.');

const DURATION = z.string().transform((text, context) => {
  const millis = /^\d+(\.\d+)? ?[a-z]+$/.test(text) ? Math.round(ms(text as ms.StringValue)) : NaN;
  if (!(millis >= 1 && millis <= LONGEST_MS))
    context.addIssue('must be a time from 1ms to 4d with its unit, such as 200ms, 5s or 10m.');
  return millis;
});

const LISTEN = z.string().transform((text, context) => {
  const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]:|([\w.-]+):)?(\d+)$/i.exec(text) ?? [];
  if (!(Number(port) <= 65535)) context.addIssue('must be a port, or an address and a port, such as 127.0.0.1:7400.');
  return { address: ipv6 ?? name ?? '127.0.0.1', port: Number(port) };
});

const APPROVALS = z.enum(['never', 'on-request'], {
  error: ({ input }) =>
    input === 'untrusted'
      ? 'cannot be untrusted: under it Codex can run one command twice. Use on-request.'
      : undefined,
});

const NETWORK = z
  .union([z.string(), z.array(z.string())], "must be true, false, local, '*', or a list of hosts.")
  .transform((given, context): boolean | string[] => {
    try {
      return FLAG.safeParse(given).data ?? hostsOf(given);
    } catch (error) {
      context.addIssue(`must be true, false, local, '*', or a list of hosts. ${messageOf(error)}`);
      return false;
    }
  });

const AGENT = orEmpty(
  section({
    model: or(TEXT, null),
    effort: or(TEXT, null),
    workspace: or(TEXT, null),
    sandbox: or(z.enum(SANDBOXES), 'workspace-write'),
    network: or(NETWORK, false),
    approvals: or(APPROVALS, 'never'),
    env: orEmpty(z.record(VARIABLE, z.string())),
    instructions: or(z.string(), null),
    onUnknownEffect: or(z.enum(['hold', 'continue']), 'hold'),
    handoffs: or(z.array(NAMED), []),
    maxTime: or(DURATION, null),
    maxTokens: or(wholeNumber(1, 1e12), null),
  }),
).transform(({ network, maxTime, maxTokens, ...agent }) => ({
  ...agent,
  ...(typeof network === 'boolean' ? { network } : { network: false, hosts: network }),
  ...(maxTime !== null && { maxTimeMs: maxTime }),
  ...(maxTokens !== null && { maxTokens }),
}));

const COMMAND = z.string().refine(isCommand, `must be a shell command of at most ${MAX_COMMAND_LENGTH} characters.`);
const REPO = orEmpty(section({ setup: or(COMMAND, null), until: or(COMMAND, null) }));

export const DEFAULT_AGENT: Agent = AGENT.parse({});

const PROGRESS = z.string().transform((text, context) => {
  if (FLAG.safeParse(text).data === false) return null;
  const time = DURATION.safeParse(text).data;
  if (time === undefined) context.addIssue('must be false, or a time with its unit, such as 30s.');
  return time ?? null;
});

const CHAT = {
  url: or(z.url({ protocol: /^https?$/, error: 'must be an http or https address.' }), null),
  allow: or(z.array(TEXT), []),
  agent: or(NAMED, 'default'),
  context: or(FLAG, true),
  mention: or(z.enum(['always', 'once']), 'always'),
  progress: or(PROGRESS, ms('30s')),
  worktree: or(FLAG, false),
  merge: or(FLAG, false),
};

const SOURCE: z.ZodType<SourceSettings> = z
  .discriminatedUnion(
    'type',
    [
      section({ type: z.literal('lark'), appId: TEXT, appSecretEnv: VARIABLE, ...CHAT }),
      section({ type: z.literal('slack'), botTokenEnv: VARIABLE, appTokenEnv: VARIABLE, ...CHAT }),
      section({ type: z.literal('telegram'), tokenEnv: VARIABLE, ...CHAT }),
    ],
    { error: 'must say which service this is: type is one of lark, slack, telegram.' },
  )
  .transform(({ progress, ...source }) => ({ ...source, progressMs: progress }));

const FILE = section({
  host: or(NAMED, null),
  listen: or(LISTEN, { address: '127.0.0.1', port: 0 }),
  allowedHosts: or(z.array(TEXT), []),
  programs: orEmpty(section({ codex: or(TEXT, null), temporal: or(TEXT, null) })),
  maxRunningTurns: or(wholeNumber(1, 1000), 8),
  timings: orEmpty(
    section({
      retry: or(DURATION, ms('5s')),
      recheck: or(DURATION, ms('60s')),
      stall: or(DURATION, ms('10m')),
      check: or(DURATION, ms('30m')),
    }),
  ),
  notify: or(
    z.array(z.string(), 'must be a list of a program and its arguments, such as [notify-send, Turnkeep].'),
    [],
  ),
  acceptFromTemporal: or(z.array(NAMED), null),
  agents: orEmpty(z.record(NAMED, AGENT)),
  repos: orEmpty(z.record(TEXT, REPO)),
  sources: orEmpty(z.record(NAMED, SOURCE)),
}).superRefine(
  ({ agents, sources, acceptFromTemporal }, context) => {
    const known = [...new Set(['default', ...Object.keys(agents)])];
    const check = (agent: string, ...path: PropertyKey[]): void => {
      if (known.includes(agent)) return;
      const message = `names ${agent}, which is not an agent. The agents are: ${known.join(', ')}.`;
      context.addIssue({ code: 'custom', path, message });
    };
    for (const [name, { handoffs }] of Object.entries(agents)) {
      handoffs.forEach((recipient, index) => check(recipient, 'agents', name, 'handoffs', index));
    }
    acceptFromTemporal?.forEach((agent, index) => check(agent, 'acceptFromTemporal', index));
    for (const [name, { agent, worktree }] of Object.entries(sources)) {
      check(agent, 'sources', name, 'agent');
      if (!worktree || !known.includes(agent) || agents[agent]?.workspace) continue;
      const message = `needs a repository to make worktrees of: give the agent ${agent} a workspace.`;
      context.addIssue({ code: 'custom', path: ['sources', name, 'worktree'], message });
    }
  },
  { when: ({ issues }) => issues.length === 0 },
);

/** Throws a `Refusal` that names the line and the key. */
export function readSettings(home: Home): Settings {
  return parseSettings(home, readText(home.config));
}

export function parseSettings(home: Home, text: string): Settings {
  const file = parseYaml(home.config, text, FILE);
  // As in a shell, a bare name is looked up on PATH.
  const program = (name: string): string => (name.includes('/') ? absolutePath(home.dir, name) : name);
  const placed = (agent: Agent): Agent => ({
    ...agent,
    workspace: agent.workspace && absolutePath(home.dir, agent.workspace),
  });
  const { codex, temporal } = file.programs;
  const [notifier, ...notifierArgs] = file.notify;
  const agents = Object.entries({ default: DEFAULT_AGENT, ...file.agents });
  return {
    host: file.host,
    listen: { ...file.listen, allowedHosts: file.allowedHosts },
    programs: { codex: codex && program(codex), temporal: temporal && program(temporal) },
    maxRunningTurns: file.maxRunningTurns,
    timings: {
      retryMs: file.timings.retry,
      recheckMs: file.timings.recheck,
      stallMs: file.timings.stall,
      checkMs: file.timings.check,
    },
    notify: notifier ? [program(notifier), ...notifierArgs] : null,
    acceptFromTemporal: file.acceptFromTemporal,
    agents: new Map(agents.map(([name, agent]) => [name, placed(agent)])),
    repos: new Map(Object.entries(file.repos).map(([folder, repo]) => [absolutePath(home.dir, folder), repo])),
    sources: new Map(Object.entries(file.sources)),
  };
}
