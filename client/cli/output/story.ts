import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import type { JournalRecord } from '../../../contract/events';
import { homeAt } from '../../../contract/home';
import { branchOf } from '../../../contract/names';
import { RUN_KINDS, RUN_OUTCOMES, type RunKind, type RunOutcome } from '../../../contract/states';
import { statusSchema, type TurnView } from '../../../contract/turn';
import { fit } from './table';
import { columnsOf, inert, oneLine, paint } from './terminal';
import {
  STYLE_OF,
  answerText,
  approvalText,
  bareCommand,
  clock,
  counted,
  indent,
  shortPath,
  span,
  stateOf,
} from './wording';

const REQUEST_LINES = 20;
const REQUEST_CHARACTERS = 4000;

const RUN_BEGAN: Record<RunKind, string> = {
  first: 'Codex began',
  continue: 'Codex went on',
  inspect: 'Codex looked at what was left, read-only',
  remainder: 'Codex took up the unfinished work',
  repair: 'Codex began to rewrite a brief',
};
const RUN_ENDED: Record<RunOutcome, string> = {
  completed: 'Codex finished',
  usage_limit: 'the usage limit was reached',
  login: 'the login was refused',
  provider: 'the request to the model failed',
  too_large: 'the request was too large',
  crashed: 'Codex was cut short',
  stalled: 'Codex was interrupted after a long silence',
  not_found: 'Codex shows no sign of that work',
  thread_lost: 'Codex lost the thread',
  refused: 'the request was refused',
  stopped: 'Codex was stopped',
  context_overflow: "the conversation outgrew the model's context",
  question: 'Codex was paused for its question',
};

const admitted = z.object({ text: z.string(), images: z.array(z.unknown()).catch([]) });
const status = statusSchema.pick({ state: true, reason: true, blockedBy: true });
const runReserved = z.object({ kind: z.enum(RUN_KINDS) });
const runEnded = z.object({
  outcome: z.enum(RUN_OUTCOMES),
  error: z.string().nullable().catch(null),
  commands: z.array(z.object({ command: z.string(), exitCode: z.number().nullable() })).catch([]),
});

/** All that `show` prints. `family` has the turns that were handed on from this one, at any depth. */
export function storyOf(view: TurnView, records: JournalRecord[], family: Map<string, TurnView>): string[] {
  const block = (text: string | null): string[] => (text ? [inert(text.trimEnd())] : []);
  const sections: [string, string[]][] = [
    ['Request', block(requestOf(view, records))],
    ['Timeline', records.flatMap(timelineEntry)],
    ['Changed files', view.changedFiles.map((path) => oneLine(shortPath(path, view.workspace)))],
    ['Messages', block(records.flatMap(messageOf).join('\n\n'))],
    ['Notes', view.notes.map(({ text }) => oneLine(text))],
    ['Answer', block(view.replies.map(answerText).join('\n\n'))],
    ['Left unfinished', block(view.unfinished)],
    ['What Codex found', block(view.findings)],
    ['Handoffs', handoffTree(view, family)],
    ['Deliveries', view.deliveries.map(({ key, state, detail }) => oneLine(`${state}: ${key} ${detail ?? ''}`))],
    ['Approval', block(view.approval && `${approvalText(view.approval)}\nIts id: ${view.approval.id}`)],
    ['Question', block(view.question)],
    ['Next', block(view.next)],
  ];
  return [
    `${paint(view.turn, 'bold')}  ${paint(oneLine(stateOf(view)), STYLE_OF[view.state])}`,
    ...block(view.detail),
    '',
    ...factsOf(view),
    ...sections.flatMap(([title, lines]) =>
      lines.length > 0 ? ['', paint(title, 'bold'), indent(lines.join('\n'))] : [],
    ),
  ];
}

function factsOf(view: TurnView): string[] {
  const { input, cachedInput, output } = view.tokens;
  const figure = (count: number): string => count.toLocaleString('en-US');
  const facts = {
    Agent: view.agent,
    Workspace: view.workspace,
    Branch: branchAt(view.workspace),
    From: view.parent,
    Behind: view.behindHold ? `${view.blockedBy ?? ''} (${view.behindHold} is held)` : view.blockedBy,
    Sent: `${clock(view.createdAt)}${view.endedAt ? `, and ended ${span(view.createdAt, view.endedAt)} later` : ''}`,
    'Next check': view.nextCheckAt && clock(view.nextCheckAt),
    'Limit lifts': view.expectedResetAt && clock(view.expectedResetAt),
    Tokens: input + output > 0 ? `${figure(input)} in (${figure(cachedInput)} cached), ${figure(output)} out` : null,
    Temporal: view.link,
  };
  return Object.entries(facts).flatMap(([name, value]) =>
    value ? [`${paint(name.padEnd(12), 'dim')}${oneLine(value)}`] : [],
  );
}

/** A worktree is named after the conversation that made it, and the turns that this hands on may work there too. */
function branchAt(workspace: string): string | null {
  const { worktrees } = homeAt();
  return existsSync(worktrees) && dirname(workspace) === realpathSync(worktrees) ? branchOf(basename(workspace)) : null;
}

function requestOf(view: TurnView, records: JournalRecord[]): string {
  const request = admitted.safeParse(records.find(({ type }) => type === 'admitted')?.data).data;
  if (request === undefined) return view.title;
  const text = request.text.trimEnd();
  const start = text.slice(0, REQUEST_CHARACTERS).split('\n').slice(0, REQUEST_LINES).join('\n');
  const rest = start === text ? '' : `… For all of it: turnkeep journal ${view.turn} --json`;
  const images = request.images.length > 0 ? `With ${counted(request.images.length, 'image')}.` : '';
  return [start, rest, images].filter(Boolean).join('\n');
}

function messageOf({ type, data }: JournalRecord): string[] {
  return type === 'message' && typeof data.text === 'string' ? [data.text] : [];
}

function timelineEntry({ at, type, data }: JournalRecord, index: number, records: JournalRecord[]): string[] {
  const time = clock(at);
  const room = columnsOf(process.stdout) - time.length - 4;
  const entry = (text: string): string => `${paint(time, 'dim')}  ${text}`;
  const beneath = (text: string): string => `${' '.repeat(time.length)}  ${text}`;
  if (type === 'admitted') return [entry('received')];
  if (type === 'run_reserved') return [entry(RUN_BEGAN[runReserved.safeParse(data).data?.kind ?? 'first'])];
  if (type === 'state') {
    const now = status.safeParse(data).data;
    const before = records.findLast((record, at) => at < index && record.type === 'state')?.data;
    const isSame =
      before?.state === now?.state && before?.reason === now?.reason && before?.blockedBy === now?.blockedBy;
    if (!now || isSame || now.state === 'running' || (now.state === 'queued' && now.reason === null)) return [];
    return [
      entry(paint(oneLine(stateOf(now) + (now.blockedBy ? `, behind ${now.blockedBy}` : '')), STYLE_OF[now.state])),
    ];
  }
  const run = type === 'run_ended' ? runEnded.safeParse(data).data : undefined;
  if (run === undefined) return [];
  const commands = run.commands.map(({ command, exitCode }) => {
    const exit = exitCode === null ? 'no exit code' : `exit ${exitCode}`;
    const text = fit(`$ ${oneLine(bareCommand(command))}`, room - exit.length - 2);
    return beneath(`${text}  ${paint(exit, exitCode === 0 ? 'dim' : 'red')}`);
  });
  return [...commands, entry(fit(oneLine(`${RUN_ENDED[run.outcome]}${run.error ? ` (${run.error})` : ''}`), room))];
}

function handoffTree({ handoffs }: TurnView, family: Map<string, TurnView>): string[] {
  return handoffs.flatMap(({ to, state, reason, turn, brief }, index) => {
    const [branch, trunk] = index === handoffs.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    const recipient = turn === null ? undefined : family.get(turn);
    const label = recipient
      ? `${recipient.turn}  ${paint(oneLine(stateOf(recipient)), STYLE_OF[recipient.state])}`
      : paint(oneLine(reason ? `${state}: ${reason}` : state), 'yellow');
    const below = recipient ? handoffTree(recipient, family) : brief ? inert(`Its brief: ${brief}`).split('\n') : [];
    return [`${branch}${oneLine(to)}  ${label}`, ...below.map((line) => trunk + line)];
  });
}
