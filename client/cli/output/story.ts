import { z } from 'zod';
import type { JournalRecord } from '../../../contract/events';
import type { LogEntry } from '../../../contract/jobs/log';
import type { TurnView } from '../../../contract/turn';
import { totalOf } from './diffs';
import { inert, oneLine, paint } from './terminal';
import { timelineOf } from './timeline';
import {
  STYLE_OF,
  answerText,
  approvalText,
  clock,
  counted,
  indent,
  lastLines,
  shortPath,
  span,
  stateOf,
} from './wording';

const FILES_SHOWN = 100;
const CHECK_LINES = 30;
const REQUEST_LINES = 20;
const REQUEST_CHARACTERS = 4000;

const admitted = z.object({
  text: z.string(),
  images: z.array(z.unknown()).catch([]),
  files: z.array(z.object({ name: z.string() })).optional(),
  quotations: z.array(z.unknown()).optional(),
});

/** All that `show` prints. `family` has the turns that were handed on from this one, at any depth. */
export function storyOf(
  view: TurnView,
  records: JournalRecord[],
  family: Map<string, TurnView>,
  log: LogEntry[] | null = null,
): string[] {
  const block = (text: string | null): string[] => (text ? [inert(text.trimEnd())] : []);
  const sections: [string, string[]][] = [
    ['Request', block(requestOf(view, records))],
    ['Timeline', timelineOf(view, records, log)],
    [
      "The check's output",
      block(view.check?.state === 'passed' ? null : lastLines(view.check?.output ?? '', CHECK_LINES)),
    ],
    ['Changed files', filesOf(view)],
    ['Messages', block(records.flatMap(messageOf).join('\n\n'))],
    ['Notes', view.notes.map(({ text }) => oneLine(text))],
    ['Answer', block(view.replies.map(answerText).join('\n\n'))],
    [
      'Last answer, kept back by the check',
      block(view.replies.length === 0 && view.answer !== null ? answerText(view.answer) : null),
    ],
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
  const { check, changes } = view;
  const figure = (count: number): string => count.toLocaleString('en-US');
  const facts = {
    Agent: view.agent,
    Workspace: view.workspace,
    Branch: view.branch && `${view.branch}${view.review ? `, ${view.review}` : ''}`,
    Check:
      check &&
      `${check.command} (${check.state}${check.rounds > 0 ? `, after ${counted(check.rounds, 'round')} of fixes` : ''})`,
    Changes: changes?.files ? totalOf(changes) : null,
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

function filesOf({ turn, changedFiles, workspace }: TurnView): string[] {
  const shown = changedFiles.slice(0, FILES_SHOWN).map((path) => oneLine(shortPath(path, workspace)));
  const more = changedFiles.length - shown.length;
  return more > 0 ? [...shown, `… and ${more} more: turnkeep diff --stat ${turn}`] : shown;
}

function requestOf(view: TurnView, records: JournalRecord[]): string {
  const request = admitted.safeParse(records.find(({ type }) => type === 'admitted')?.data).data;
  if (request === undefined) return view.title;
  const text = request.text.trimEnd();
  const start = text.slice(0, REQUEST_CHARACTERS).split('\n').slice(0, REQUEST_LINES).join('\n');
  const rest = start === text ? '' : `… For all of it: turnkeep journal ${view.turn} --json`;
  const images = request.images.length > 0 ? `With ${counted(request.images.length, 'image')}.` : '';
  const files = request.files ? `With ${request.files.map(({ name }) => oneLine(name)).join(', ')}.` : '';
  const quoted = request.quotations ? `With ${counted(request.quotations.length, 'quotation')}.` : '';
  return [start, rest, images, files, quoted].filter(Boolean).join('\n');
}

function messageOf({ type, data }: JournalRecord): string[] {
  return type === 'message' && typeof data.text === 'string' ? [data.text] : [];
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
