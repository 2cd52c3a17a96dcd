import { fstatSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { JobOptions } from '../../contract/jobs/job';
import { networkInWords } from '../../contract/jobs/network';
import { checkVariableName } from '../../contract/jobs/overrides';
import type { Sent } from '../../contract/host-api';
import { branchOf } from '../../contract/names';
import { Refusal, messageOf } from '../../contract/refusal';
import { GOING_DOWN, isFinal } from '../../contract/states';
import type { HostConnection } from '../host-connection';
import { prepare, type Prepared } from '../request';
import { conversationFor, type Naming } from './conversation-name';
import { EXIT, needsPerson } from './exit-codes';
import { connect } from './host-access';
import { readJsonFile, readText } from './input';
import { onInterrupt } from './interrupt';
import { tell } from './output/terminal';

const STDIN = 0;

export interface RequestOptions extends Naming, JobOptions {
  model?: string;
  effort?: string;
  addDir?: string[];
  env?: string[];
  network?: string;
  conversation?: string;
  cd?: string;
  base?: string;
  after?: string[];
  image?: string[];
  file?: string[];
  metadata?: string;
  schema?: string;
  readOnly?: boolean;
  json?: boolean;
}

/** Sends what `ask` or `send` was given. Resolves with an exit code if it cannot tell whether that was stored. */
export async function submit(
  argument: string | undefined,
  options: RequestOptions,
): Promise<{ connection: HostConnection; sent: Sent } | number> {
  const { turn, body } = await readRequest(argument, options);
  onInterrupt('Nothing was sent.');
  const { connection } = await connect();
  const doubt = `The request may have been stored. To find out, run: turnkeep show ${turn}`;
  onInterrupt(doubt);
  try {
    const sent = await connection.call<Sent>({ method: 'POST', path: '/v1/turns', body });
    introduce(sent, options);
    return { connection, sent };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    tell(`${messageOf(error)}\n${doubt}`, 'red');
    return EXIT.notKnownYet;
  }
}

/** How to get out of the queue that a new turn has landed in, if there is a way. */
export function sideBySide({ view, created }: Sent): string | null {
  if (!created || view.state !== 'queued' || needsPerson(view)) return null;
  if (view.reason === 'dependency') return null;
  // Nothing runs side by side on a host that is going down.
  if (view.detail === GOING_DOWN) return null;
  if (view.reason === 'capacity') return '  To run more turns side by side, raise maxRunningTurns in turnkeep.yaml.';
  return '  To run a request side by side, send it with --new --worktree, or with --new --read-only if it changes nothing.';
}

async function readRequest(argument: string | undefined, options: RequestOptions): Promise<Prepared> {
  const { id, agent, readOnly, worktree, base, after, image: images, file: files } = options;
  const { model, effort, network, until, maxRounds, maxTime, maxTokens } = options;
  const addDirs = options.addDir?.map((folder) => folder && resolve(folder));
  const env = options.env && Object.fromEntries(options.env.map(variableOf));
  const conversation = await conversationOf(options);
  const workspace = options.cd === undefined ? undefined : realFolder(options.cd);
  const cwd = workspace ?? realFolder('.');
  const metadata = await readJsonFile('metadata', options.metadata);
  const schema = await readJsonFile('schema', options.schema);
  const text = await readText(argument ?? (process.stdin.isTTY ? '' : '-'));
  if (argument !== undefined && argument !== '-' && fstatSync(STDIN).isFIFO()) {
    tell(
      'The piped input is not sent, since a text was given. If it is meant for Codex, pipe the text with it.',
      'yellow',
    );
  }
  return prepare(conversation ?? conversationFor(cwd, options), text, {
    ...{ id, agent, images, files, metadata, schema, readOnly, workspace, cwd, worktree, base, after },
    ...{ model, effort, addDirs, env, network, until, maxRounds, maxTime, maxTokens },
  });
}

async function conversationOf({ conversation, worktree, readOnly }: RequestOptions): Promise<string | undefined> {
  if (conversation === undefined || worktree || readOnly || !process.stdin.isTTY || !process.stderr.isTTY)
    return conversation;
  return (await import('./near-match.js')).conversationMeant(conversation);
}

/** A name alone takes this shell's value, which keeps it out of the shell's history and the list of processes. */
function variableOf(option: string): [string, string] {
  const [name = '', ...rest] = option.split('=');
  checkVariableName(name);
  const value = rest.length > 0 ? rest.join('=') : process.env[name];
  if (typeof value === 'string') return [name, value];
  throw new Refusal('invalid', `The variable ${name} is not set here. Export it, or give --env ${name}=VALUE.`);
}

function realFolder(path: string): string {
  try {
    if (statSync(path).isDirectory()) return realpathSync.native(path);
  } catch {
    // Missing, out of reach or deleted: to the user these are all one.
  }
  const what = path === '.' ? 'The working directory' : `The workspace ${path}`;
  throw new Refusal('invalid', `${what} does not exist, or is not a folder. Name another with --cd.`);
}

function introduce({ view, created, opened }: Sent, { worktree, conversation, cd, maxRounds }: RequestOptions): void {
  if (!created) tell(`${view.turn} was sent before${isFinal(view.state) ? ', and is not run again' : ''}.`, 'dim');
  if (view.check && created) tell(`Check: ${view.check.command}`, 'dim');
  if (!view.check && created && maxRounds !== undefined)
    tell('This turn has no check, so --max-rounds does nothing. A check is given with --until.', 'yellow');
  if (opened === null) {
    const isElsewhere = conversation !== undefined && cd === undefined && view.workspace !== process.cwd();
    if (isElsewhere) tell(`${conversation} works in ${view.workspace}`, 'dim');
    return;
  }
  const { model, sandbox, network, hosts, approvals } = opened;
  const reach = networkInWords(network || sandbox === 'danger-full-access', hosts);
  const branch = worktree ? `, on the branch ${branchOf(view.conversation)}` : '';
  tell(`New conversation ${view.conversation} in ${view.workspace}${branch}`, 'dim');
  tell(`Agent ${view.agent}: ${model ?? "Codex's own model"}, ${sandbox}, ${reach}, approvals: ${approvals}`, 'dim');
}
