/** The names under which Turnkeep appears in Temporal. The workflow bundle takes this file, so it has no zod. */
import type { SharedWaits } from './facts';

export const WORKFLOW_TYPE = 'turn';

/** `wake` is the host's own: a hint to look at the journal again, which changes nothing by itself. */
export const SIGNALS = { stop: 'stop', input: 'input', resume: 'resume', wake: 'wake' } as const;
export const STATUS_QUERY = 'status';

/** All are of type Keyword. */
export const SEARCH_ATTRIBUTES = {
  conversation: 'TurnkeepConversation',
  agent: 'TurnkeepAgent',
  state: 'TurnkeepState',
  reason: 'TurnkeepReason',
  parent: 'TurnkeepParent',
} as const;

/** The state of a turn's check. A cluster that was set up with only those above keeps them without this one. */
export const CHECK_ATTRIBUTE = 'TurnkeepCheck';

export const SEARCHED_FIELDS = Object.keys(SEARCH_ATTRIBUTES) as (keyof typeof SEARCH_ATTRIBUTES)[];

export function taskQueueOf(host: string): string {
  return `turnkeep/${host}`;
}

/** `turn` is `<conversation>/<id>`. */
export function workflowIdOf(host: string, turn: string): string {
  return `${taskQueueOf(host)}/${turn}`;
}

/** A workflow's page in the Temporal UI. */
export function workflowPath(namespace: string, workflowId: string): string {
  return `/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`;
}

/** The Temporal UI renders summaries and details as Markdown. This keeps a user's text from becoming markup there. */
export function asMarkdownText(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>&~|#!@'"]|(?<=-)-|-(?=-)|\.(?=\.)|\((?=[crt])|:(?=\/\/)|(?<=www)\./g, '\\$&');
}

/** Lets the journal drop a step that was decided before a shared wait began, or before another turn took the next try. */
export function waitStamp({ login, quota, provider }: SharedWaits): string {
  return JSON.stringify([login, quota, provider].map((shared) => shared && [shared.failedAt, shared.scout]));
}

/** The type of the failure of an activity that met a full disk. */
export const DISK_FULL = 'DiskFull';

/** Temporal's timeline shows a local activity by its name, and not its summary. So these have a second name. */
export const PLAIN_NAMES: Readonly<Record<string, string>> = {
  observe: 'check for news',
  post: 'record a signal',
  stand: 'record the status',
  take: 'take a place to run',
  publish: 'publish the answer',
  release: 'free the workspace',
};
