/** What reaches a workflow from outside: its input and its signals. Neither may carry a path or a permission. */
import { z } from 'zod';
import { splitTurnName } from '../../../contract/names';
import { messageOf, Refusal } from '../../../contract/refusal';
import type { Mail, Start } from '../../../contract/steps';
import { taskQueueOf } from '../../../contract/temporal';
import { admit, agentFor } from './admission';
import { sha256 } from '../../os/sha256';
import { resume, stop } from '../runs/controls';
import type { Journal } from '../store/journal';
import { checkTextRequest } from './request';
import { followUp, steer } from './steers';
import { findTurn, getTurn, type StoredTurn } from '../store/turns';
import { findScheduledWorktree, type ScheduledWorktree } from '../store/worktrees';
import { worktreeBinding } from '../../workspaces/binding';
import type { HostSettings } from '../host-settings';

const startSchema = z.strictObject({ text: z.string(), agent: z.string().optional(), until: z.string().optional() });
const inputSchema = z.strictObject({ text: z.string(), id: z.string().optional(), steer: z.boolean().optional() });
const resumeSchema = z.strictObject({ text: z.string().optional() }).nullish();
const undecodableSchema = z.object({ undecodable: z.string() }).transform(({ undecodable }) => [undecodable]);

function parse<T>(schema: z.ZodType<T>, value: unknown, expected: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems =
    undecodableSchema.safeParse(value).data ??
    result.error.issues.map(({ path, message }) => [...path.map(String), message].join(': '));
  throw new Refusal('invalid', `Expected ${expected}. ${problems.join('; ').slice(0, 300)}`);
}

/** A Temporal Schedule appends its time to the workflow id, and that has colons. */
function legalId(id: string): string {
  const [, name, time] = /^(.*)-(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)$/.exec(id) ?? [];
  if (name === undefined || time === undefined) return id;
  const stamp = time.replace(/[-:]/g, '');
  return `${name}-${stamp}`.length <= 64
    ? `${name}-${stamp}`
    : `${name.slice(0, 28)}.${sha256(name).slice(0, 8)}-${stamp}`;
}

/** A stop is always taken: whoever reaches Temporal can terminate a workflow anyway. */
export function mustAcceptFromTemporal({ acceptFromTemporal }: HostSettings, agent: string): void {
  if (acceptFromTemporal?.includes(agent) ?? true) return;
  throw new Refusal(
    'invalid',
    `The agent ${agent} takes no work through Temporal. See acceptFromTemporal in turnkeep.yaml.`,
  );
}

export function admitStart(journal: Journal, settings: HostSettings, { workflowId, input, known }: Start): StoredTurn {
  const prefix = `${taskQueueOf(journal.host)}/`;
  if (!workflowId.startsWith(prefix)) {
    throw new Refusal('invalid', `The workflow id must be ${prefix}<conversation>/<id>.`);
  }
  const given = workflowId.slice(prefix.length);
  const fresh = freshStart(journal, given, workflowId);
  const name = fresh?.name ?? given.replace(/[^/]*$/, legalId);
  const turn = known ? getTurn(journal, name) : findTurn(journal, name);
  if (turn && turn.workflowId !== workflowId) {
    throw new Refusal('conflict', `${name} already belongs to the workflow ${turn.workflowId}.`);
  }
  if (turn && known) return turn;

  const request = checkTextRequest(parse(startSchema, input, 'the input {"text": "…", "agent"?: "…", "until"?: "…"}'));
  const named = splitTurnName(name);
  if (!turn) mustAcceptFromTemporal(settings, agentFor(journal, settings, named.conversation, request.agent));
  const binding = fresh?.from && worktreeBinding(settings.worktrees, named.conversation, fresh.from);
  return admit(journal, settings, { ...named, request, origin: { type: 'local' }, workflowId, binding }).turn;
}

/**
 * A schedule with worktrees starts `<name>/<name>-<time>`, which becomes the turn `<name>-<time>/<name>`. A turn that
 * was admitted keeps its name, whatever has become of its schedule.
 */
function freshStart(
  journal: Journal,
  given: string,
  workflowId: string,
): { name: string; from: ScheduledWorktree | undefined } | null {
  const [, schedule, id] = /^([^/]+)\/(\1-\d{4}-\d\d-\d\dT[\d:.]+Z)$/.exec(given) ?? [];
  if (schedule === undefined || id === undefined || findTurn(journal, `${schedule}/${legalId(id)}`)) return null;
  const name = `${legalId(id)}/${schedule}`;
  const from = findScheduledWorktree(journal, schedule);
  return from || findTurn(journal, name)?.workflowId === workflowId ? { name, from } : null;
}

/** A signal has no way to answer, so a bad one is recorded and ignored. */
export function postMail(journal: Journal, settings: HostSettings, name: string, mail: Mail): void {
  if (mail.signal === 'stop') return stop(journal, name);
  const key = `signal/${mail.id}`;
  journal.write(() => {
    if (journal.record(name, key)) return;
    try {
      journal.append(name, key, 'signal', { signal: mail.signal, turn: serve(journal, settings, name, mail) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      journal.append(name, key, 'signal_ignored', { signal: mail.signal, why: messageOf(error).toWellFormed() });
    }
  });
}

/** Returns the turn that the signal queued, if it queued one. */
function serve(
  journal: Journal,
  settings: HostSettings,
  name: string,
  mail: Exclude<Mail, { signal: 'stop' }>,
): string | null {
  mustAcceptFromTemporal(settings, getTurn(journal, name).agent);
  if (mail.signal === 'resume') {
    resume(journal, settings, name, mail.id, parse(resumeSchema, mail.payload, 'nothing, or {"text": "…"}')?.text);
    return null;
  }
  const {
    text,
    id = mail.id,
    steer: steers,
  } = parse(inputSchema, mail.payload, '{"text": "…", "id"?: "…", "steer"?: true}');
  return steers
    ? steer(journal, settings, name, id, text)
    : followUp(journal, settings, getTurn(journal, name), id, text);
}
