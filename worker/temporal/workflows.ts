import { Semaphore } from 'async-mutex';
import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { stop } from '../../activities/journal/runs/controls';
import type { Journal } from '../../activities/journal/store/journal';
import { requestOf } from '../../activities/journal/requests/stored-request';
import { getTurn, type StoredTurn } from '../../activities/journal/store/turns';
import {
  asMarkdownText,
  SEARCH_ATTRIBUTES,
  SEARCHED_FIELDS,
  SIGNALS,
  taskQueueOf,
  WORKFLOW_TYPE,
} from '../../contract/temporal';
import type { Logger } from '../home/log';
import type { HostEvents } from '../../activities/journal/host-events';

/** A call that Temporal does not answer by then is left to the sweep. */
const CALL_MS = 10_000;
const CLOSE_MS = 2000;
const ENDED_BY_SOMEONE = ['TERMINATED', 'TIMED_OUT', 'CANCELLED'];

/** Gives each open turn a workflow, and tells that workflow when the journal has news for it. */
export class Workflows {
  /** The turns that Temporal could not be told of. */
  readonly owed = new Set<string>();
  private readonly closing = new Semaphore(2);
  private readonly starting = new Map<string, Promise<void>>();

  constructor(
    readonly client: Client,
    private readonly journal: Journal,
    events: HostEvents,
    private readonly searchable: boolean,
    private readonly log: Logger,
    private readonly isLeaving: () => boolean,
  ) {
    events.on('admitted', (turn) => void this.start(turn));
    events.on('touched', (turn, by) => void (by === 'later' ? this.closeLater(turn) : this.signal(turn, by)));
  }

  /** Wakes the workflow of a stopped turn once those before it have closed. One that has yet to end goes first. */
  closeLater(name: string): Promise<void> {
    const close = async (): Promise<void> => {
      if (this.isLeaving()) return;
      await this.signal(name);
      const closed = this.client.workflow.getHandle(getTurn(this.journal, name).workflowId);
      // One that has a chat to tell may take long, and then goes on by itself.
      await this.client.withDeadline(Date.now() + CLOSE_MS, () => closed.result()).catch(() => undefined);
    };
    return this.closing.runExclusive(close, 1, getTurn(this.journal, name).endedAt === null ? 1 : 0);
  }

  start(name: string): Promise<void> {
    const starting =
      this.starting.get(name) ??
      this.attempt(name, () => this.startNow(name)).finally(() => this.starting.delete(name));
    this.starting.set(name, starting);
    return starting;
  }

  async signal(name: string, signal: 'stop' | 'wake' = 'wake'): Promise<void> {
    await this.starting.get(name);
    await this.attempt(name, async () => {
      try {
        await this.client.workflow.getHandle(getTurn(this.journal, name).workflowId).signal(SIGNALS[signal]);
      } catch (error) {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
        await this.revive(name);
      }
    });
  }

  /** Temporal would first offer the workflow's next task to the host that had it, and that one is gone. */
  async takeOver(name: string): Promise<void> {
    const execution = { workflowId: getTurn(this.journal, name).workflowId };
    await this.attempt(name, () =>
      this.client.workflowService.resetStickyTaskQueue({ namespace: this.client.options.namespace, execution }),
    );
    await this.signal(name);
  }

  /** For an open turn with no running workflow. If someone terminated it, the new one performs its stop. */
  async revive(name: string): Promise<void> {
    const isOpen = (): boolean => getTurn(this.journal, name).endedAt === null;
    if (!isOpen()) return;
    const described = await this.client.workflow
      .getHandle(getTurn(this.journal, name).workflowId)
      .describe()
      .catch((error: unknown) => {
        if (error instanceof WorkflowNotFoundError) return null;
        throw error;
      });
    const status = described?.status.name ?? 'NONE';
    if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW' || !isOpen()) return;
    // Its own start is registered first, so that the stop's signal waits for it.
    const starting = this.starting.get(name) ?? Promise.resolve().then(() => this.start(name));
    if (ENDED_BY_SOMEONE.includes(status)) stop(this.journal, name);
    await starting;
  }

  private async attempt(name: string, call: () => Promise<unknown>): Promise<void> {
    try {
      await this.client.withDeadline(Date.now() + CALL_MS, call);
    } catch (err) {
      if (err instanceof WorkflowExecutionAlreadyStartedError) return;
      if (this.owed.size === 0) this.log.warn({ err, turn: name }, 'Temporal could not be told of a turn yet.');
      this.owed.add(name);
    }
  }

  private async startNow(name: string): Promise<void> {
    const turn = getTurn(this.journal, name);
    const { text, images } = requestOf(this.journal, name);
    await this.client.workflow.start(WORKFLOW_TYPE, {
      workflowId: turn.workflowId,
      taskQueue: taskQueueOf(this.journal.host),
      args: [{ text, agent: turn.agent, ...(images.length > 0 && { images }) }, { signals: 0 }],
      staticSummary: asMarkdownText(turn.title) || 'A request with only images',
      typedSearchAttributes: this.searchable ? attributesOf(turn) : [],
      requestEagerStart: true,
      // A task that a host was killed in is given to the next host only after this.
      workflowTaskTimeout: '5s',
    });
  }
}

function attributesOf(
  turn: StoredTurn,
): { key: ReturnType<typeof defineSearchAttributeKey<'KEYWORD'>>; value: string }[] {
  return SEARCHED_FIELDS.flatMap((field) => {
    const value = turn[field];
    return value === null ? [] : [{ key: defineSearchAttributeKey(SEARCH_ATTRIBUTES[field], 'KEYWORD'), value }];
  });
}
