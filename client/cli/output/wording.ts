import type { JsonValue } from '../../../contract/json';
import type { State } from '../../../contract/states';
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
