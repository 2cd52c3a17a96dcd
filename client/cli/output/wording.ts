import type { JsonValue } from '../../../contract/json';
import type { LogEntry } from '../../../contract/jobs/log';
import type { RunKind, RunOutcome, State } from '../../../contract/states';
import type { Approval, Status } from '../../../contract/turn';
import { jsonText, type Style } from './terminal';

export const STYLE_OF: Record<State, Style> = {
  queued: 'dim',
  running: 'cyan',
  waiting: 'cyan',
  held: 'yellow',
  completed: 'green',
  failed: 'red',
  stopped: 'dim',
  withdrawn: 'dim',
};

export const RUN_BEGAN: Record<RunKind, string> = {
  first: 'Codex began',
  continue: 'Codex went on',
  inspect: 'Codex looked at what was left, read-only',
  remainder: 'Codex took up the unfinished work',
  repair: 'Codex began to rewrite a brief',
  fix: 'Codex was sent back to fix the check',
};
export const RUN_ENDED: Record<RunOutcome, string> = {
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
  limit: 'Codex was stopped at a limit',
};

const COMMAND_ENDINGS: Partial<Record<string, string>> = {
  refused: 'refused by the sandbox',
  unrecorded: 'refused by the sandbox, or never reached',
  cut_short: 'cut short',
  timed_out: 'timed out',
  unstartable: 'could not start',
};

export function commandEnding({ outcome, exitCode }: Pick<LogEntry, 'outcome' | 'exitCode'>): string {
  const words = outcome === 'exited' ? null : (COMMAND_ENDINGS[outcome ?? ''] ?? outcome);
  return [words, exitCode !== null && `exit ${exitCode}`].filter(Boolean).join(', ');
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split('\n').slice(-count).join('\n');
}

export function stateOf({ state, reason }: Pick<Status, 'state' | 'reason'>): string {
  return reason === null ? state : `${state}: ${reason}`;
}

/** Where a turn stands, why, and what to do about it. */
export function statusLines(turn: string, status: Status): string[] {
  const { blockedBy, detail, next, expectedResetAt, nextCheckAt } = status;
  const behind = blockedBy !== null && !detail?.includes(blockedBy) ? `, behind ${blockedBy}` : '';
  const times = [
    expectedResetAt && `The limit should lift at ${clock(expectedResetAt)}.`,
    status.state === 'waiting' && nextCheckAt && `Next check at ${clock(nextCheckAt)}.`,
  ];
  const notes = [detail, times.filter(Boolean).join(' '), next].filter((note): note is string => Boolean(note));
  return [`${turn} ${stateOf(status)}${behind}`, ...notes.map(indent)];
}

export function approvalText({ kind, subject, reason }: Approval): string {
  const verb = { command: 'run', file_change: 'change', mcp_tool: 'call' }[kind];
  return [`Codex asks to ${verb}:`, indent(subject), ...(reason ? [`Its reason: ${reason}`] : [])].join('\n');
}

export function questionText(question: string): string {
  return `Codex asks:\n${indent(question)}`;
}

export function answerText(answer: JsonValue): string {
  return typeof answer === 'string' ? answer : jsonText(answer);
}

export function shortPath(path: string, workspace: string): string {
  return path.startsWith(`${workspace}/`) ? path.slice(workspace.length + 1) : path;
}

export function indent(text: string): string {
  return text.replace(/(^|\n)(?=[^\n])/g, '$1  ');
}

/** Local time, with the date unless it is today. */
export function clock(iso: string): string {
  const time = new Date(iso);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString();
  return local.slice(time.toDateString() === new Date().toDateString() ? 11 : 0, 19).replace('T', ' ');
}

export function span(fromIso: string, toIso: string | null): string {
  const seconds = Math.max(0, ((toIso === null ? Date.now() : Date.parse(toIso)) - Date.parse(fromIso)) / 1000);
  if (seconds < 60) return `${Math.floor(seconds)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
