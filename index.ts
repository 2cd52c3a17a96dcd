import type { Host, HostOptions } from './worker/host';

export { Turnkeep, type ConnectOptions, type ListOptions } from './client/turnkeep';
export type { Conversation } from './client/conversation';
export type { SendOptions } from './client/request';
export type { ScheduleOptions, Schedules } from './client/schedules';
export type { Schedule } from './contract/schedule';
export type { SentTurn, Turn, WaitOptions } from './client/turn';
export type { ConsoleLink, Session } from './contract/console';
export type { HostStatus, Named } from './contract/host-api';
export type { JournalRecord, TurnEvent } from './contract/events';
export { JsonNumber, parseJson, stringifyJson, type JsonValue } from './contract/json';
export { Refusal, type RefusalCode } from './contract/refusal';
export type { State } from './contract/states';
export type { TurnView } from './contract/turn';
export type { Check } from './contract/turn';
export type { Quotation, RequestFile } from './contract/jobs/attachments';
export type { LogEntry } from './contract/jobs/log';
export type { LogOptions } from './client/work';
export type { ChangeList, LeftRunning, Merged, MergeOptions, OpenedThread, Removal } from './contract/jobs/review';
export type { Host, HostOptions } from './worker/host';

/** Runs a host in this process. Only a program that calls this loads Temporal's worker and SQLite. */
export async function startHost(options?: HostOptions): Promise<Host> {
  return (await import('./worker/host.js')).startHost(options);
}
