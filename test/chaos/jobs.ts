/** The work that a chaos run asks for, and a model that does it without ever repeating a command of its own accord. */
import { setTimeout as sleep } from 'node:timers/promises';
import { callTool, type ModelRequest, outputItem, run, say, type ScriptedModel, usageLimit } from '../../testkit';
import type { ChatType } from '../chat/servers';

/** These are asked for in a chat only. */
export const CHAT_KINDS = ['files', 'question', 'approval'] as const;
export const KINDS = [
  'commands',
  'remainder',
  'handoff',
  'repair',
  'image',
  'limit',
  'answer',
  'checked',
  ...CHAT_KINDS,
] as const;

export interface Job {
  name: string;
  kind: (typeof KINDS)[number];
  source: 'sdk' | ChatType;
  askedAt: number;
  /** The message in the chat. */
  post?: string;
  /** Set once the request has been accepted. */
  turn?: string;
  limited?: boolean;
  /** The job whose work a checked one starts from. */
  after?: Job;
}

export const NOTE = '[Turnkeep]';
/** What the model says when it is told to go on, and its thread has no request. */
export const NO_REQUEST = 'There is no request above';

export const jobNameIn = (text: string) => /job\d+x/.exec(text)?.[0] ?? '';

export const fileOf = (name: string) => `sent with ${name}`;
/** Too long for three messages of any service. */
const longAnswer = (name: string, read: string) =>
  `answer ${name}\n\n${`${'word '.repeat(200)}\n\n`.repeat(85)}${read}`;

export const questionOf = ({ name }: Job) => `Which way for ${name}?`;
/** Only a stranger picks the second. */
export const optionsOf = ({ name }: Pick<Job, 'name'>) => [`left ${name}`, `right ${name}`];

/** The replies that the job's own turn owes. */
export function repliesOf({ name, kind }: Job) {
  if (kind === 'files') return [longAnswer(name, fileOf(name))];
  return kind === 'remainder' ? [`partial ${name}`, `answer ${name}`] : [`answer ${name}`];
}

const isFix = (text: string) => text.startsWith(`${NOTE} The work is not done`);

/** It needs the job's own fix, its worktree's set-up, and the work of the job before it. */
export function checkFor({ name, after }: Job) {
  return `sleep 0.3; ls ${name}.txt installed ${after ? `${after.name}.txt` : ''}`;
}

const block = (report: object) => `<turnkeep>${JSON.stringify(report)}</turnkeep>`;
const briefOf = (context: string) => ({ purpose: 'Review', context, acceptance: ['Reviewed'] });

/** `heard` is the number of the request. Each effect carries it, and so shows when the model asked for it. */
export async function respond(
  jobs: Map<string, Job>,
  model: ScriptedModel,
  { texts, lastText, rawBody, toolOutputs, step: calls }: ModelRequest,
  heard: number,
) {
  // A real model takes a while, and that is one of the moments to be killed in.
  await sleep(60);
  if (lastText.includes('This run is read-only')) return say('Inspected');
  const isRepair = (text: string) => text.startsWith(NOTE) && text.includes('malformed brief');
  const at = texts.findLastIndex((text) => jobNameIn(text) && (isRepair(text) || !text.startsWith(NOTE)));
  if (at === -1) return say(NO_REQUEST);
  const job = jobs.get(jobNameIn(texts[at]))!;
  const { name, kind } = job;
  if (isRepair(texts[at])) return say(block({ handoffs: [{ to: 'reviewer', brief: briefOf(name) }] }));
  if (texts[at].startsWith('{')) return say(`review ${name}`);

  const step = (n: number, exit = 0, options = {}) => {
    const effect = `echo ${name}-${n} `;
    return rawBody.includes(effect) ? null : run(`${effect}${heard} >> effects; sleep 0.25; exit ${exit}`, options);
  };
  const answer = (report?: object) => say(`answer ${name}${report ? `\n${block(report)}` : ''}`);
  switch (kind) {
    case 'commands':
      return step(1) ?? step(2) ?? answer();
    case 'remainder':
      if (texts.slice(at).some((text) => text.includes('You reported unfinished work'))) return step(2) ?? answer();
      return (
        step(1, 1) ?? say(`partial ${name}\n${block({ unfinished: { remaining: 'Step 2', effectsSettled: true } })}`)
      );
    case 'handoff':
      return step(1) ?? answer({ handoffs: [{ to: 'reviewer', brief: briefOf(name) }] });
    case 'repair':
      return step(1) ?? answer({ handoffs: [{ to: 'reviewer', brief: name }] });
    case 'checked':
      if (!texts.some(isFix)) return step(1) ?? say(`claim ${name}`);
      return isFix(lastText) && calls === 0 ? run(`touch ${name}.txt`) : answer();
    case 'files': {
      const read = calls > 0 ? /sent with \w+/.exec(toolOutputs.at(-1)!)?.[0] : undefined;
      if (read !== undefined || calls > 2) return say(longAnswer(name, read ?? 'nothing'));
      const paths = texts.slice(at).flatMap((text) => /^- (\S+) \(\d+ bytes/m.exec(text)?.[1] ?? []);
      return run(`cat ${paths[0]}`);
    }
    case 'question':
      if (texts[at] !== name) return step(1) ?? answer();
      // A run ends as a question when it sleeps after one.
      return calls % 2 === 0
        ? callTool('request_user_input_async', { questions: [{ title: questionOf(job), options: optionsOf(job) }] })
        : outputItem({
            type: 'function_call',
            call_id: `z${heard}`,
            namespace: 'clock',
            name: 'sleep',
            arguments: '{"duration_ms":5000}',
          });
    case 'approval':
      return step(1, 0, { escalate: 'to write' }) ?? answer();
    case 'limit':
      return step(1) ?? (job.limited ? answer() : strike(job, model));
    default:
      return answer();
  }
}

function strike(job: Job, model: ScriptedModel) {
  job.limited = true;
  const resetsAt = Math.ceil(Date.now() / 1000) + 1;
  model.quota = { allowed: null, primary: { usedPercent: 100, resetsAt } };
  return usageLimit({ resetsAt });
}
