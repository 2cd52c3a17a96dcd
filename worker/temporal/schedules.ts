import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  type ScheduleDescription,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
} from '@temporalio/client';
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import { mustAcceptFromTemporal } from '../../activities/journal/requests/start';
import type { Journal } from '../../activities/journal/store/journal';
import { findConversation } from '../../activities/journal/store/turns';
import { agentNamed } from '../../activities/journal/requests/admission';
import {
  findScheduledWorktree,
  type ScheduledWorktree,
  setScheduledWorktree,
} from '../../activities/journal/store/worktrees';
import { resolveWorkspace } from '../../activities/workspaces/paths';
import type { Worktrees } from '../../activities/workspaces/worktrees';
import { checkJob } from '../../contract/jobs/job';
import { checkName } from '../../contract/names';
import { messageOf, Refusal } from '../../contract/refusal';
import { type newScheduleSchema, type Schedule, scheduleSchema } from '../../contract/schedule';
import { taskQueueOf, WORKFLOW_TYPE, workflowIdOf } from '../../contract/temporal';
import { checkBase, planBinding, planScheduledWorktrees } from '../api/intake';
import { checkSchedule } from './schedule-checks';
import { type Definition, readCopy, writeCopy } from './schedule-copy';
import type { HostSettings } from '../../activities/journal/host-settings';
import type { Home } from '../../contract/home';

const LISTING_PATIENCE_MS = 5000;
const SYNC_MS = 30_000;
const INVALID_ARGUMENT = 3;
/** The note of a schedule whose adding has not finished. Adding it again finishes that. */
const UNFINISHED = 'Being added';

/** What was typed. Temporal rewrites a cron line into calendars, so the memo keeps it. */
const MEMO = scheduleSchema.pick({ cron: true, timeZone: true, conversation: true, agent: true });
const INPUT = z.tuple([z.object({ text: z.string(), until: z.string().optional() })]);

/** The host's scheduled turns. Temporal keeps them and starts each turn, as any other client might. */
export class Schedules {
  private readonly copying = new Mutex();

  constructor(
    private readonly client: Client,
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly home: Home,
    private readonly worktrees: Worktrees,
    /** An outside cluster looks after its own data. */
    private readonly keepsCopy: boolean,
  ) {}

  /** Adding the same schedule again changes nothing. */
  async add(request: z.output<typeof newScheduleSchema>): Promise<Schedule> {
    const { name, cron, timeZone, text, until, conversation = name, workspace, cwd } = request;
    checkSchedule(request);
    checkJob({ until });
    const given = { workspace, cwd, worktree: request.worktree, base: request.base };
    checkBase(given);
    const binding = given.worktree
      ? await planScheduledWorktrees(this.journal, this.settings, this.worktrees, name, request.agent, given)
      : planBinding(this.journal, this.settings, this.home, conversation, request.agent, given);
    const { agent } = binding;
    // Temporal starts a schedule's turns, and any of its clients could make one that looks the same.
    mustAcceptFromTemporal(this.settings(), agent);
    const memo = { cron, timeZone, conversation, agent };
    // Only Temporal can judge the times, and no turn may start before its conversation has a workspace.
    await this.create({ name, text, until, ...memo, paused: true }, UNFINISHED);
    const described = await this.describe(name);
    const isNew = described?.state.note === UNFINISHED;
    checkSame(scheduleOf(this.journal, this.settings, this.home, name, described) ?? missing(name), {
      ...memo,
      text,
      until: until ?? null,
      ...(!isNew && { worktree: given.worktree ?? false, base: given.base ?? null }),
      ...(!isNew && binding.folder !== undefined && { workspace: binding.folder }),
    });
    if (isNew) {
      if (described.info.nextActionTimes.length === 0) {
        await this.remove(name);
        throw new Refusal('invalid', `The time ${JSON.stringify(cron)} never comes, so no schedule was added.`);
      }
      setScheduledWorktree(this.journal, name, null);
      binding.bind();
      await this.client.schedule
        .getHandle(this.idOf(name))
        .unpause('Added by Turnkeep')
        .catch((error: unknown) => {
          throw refusalOf(error);
        });
    }
    // Temporal's list lags a moment, and the caller may list next.
    const deadline = Date.now() + LISTING_PATIENCE_MS;
    while (!(await this.names()).includes(name) && Date.now() < deadline) await sleep(50);
    await this.syncCopy();
    return (await this.find(name)) ?? missing(name);
  }

  async list(): Promise<Schedule[]> {
    // The copy is also brought up to date on a timer, which reports what goes wrong.
    await this.syncCopy().catch(() => undefined);
    const found = await Promise.all((await this.names()).sort().map((name) => this.find(name)));
    return found.filter((schedule) => schedule !== null);
  }

  /** A turn that the schedule has started goes on. */
  async remove(name: string): Promise<Schedule> {
    const schedule = (await this.find(checkName('schedule name', name))) ?? missing(name);
    await this.client.schedule
      .getHandle(this.idOf(name))
      .delete()
      .catch((error: unknown) => {
        if (!(error instanceof ScheduleNotFoundError)) throw refusalOf(error);
      });
    await this.syncCopy();
    return schedule;
  }

  /** Gives a new database the schedules of the home's copy. Then makes the copy say what Temporal has. */
  async syncCopy(): Promise<void> {
    if (!this.keepsCopy) return;
    const sync = async (): Promise<void> => {
      const namespaceId = await this.namespaceId();
      const copy = readCopy(this.home);
      const known = copy?.schedules ?? [];
      if (copy?.namespaceId !== namespaceId) for (const each of known) await this.create(each, 'Restored by Turnkeep');
      // Temporal's list lags, so a name that is missing from it is not yet a schedule that is gone.
      const names = [...new Set([...known.map(({ name }) => name), ...(await this.names())])].sort();
      const schedules = (await Promise.all(names.map((name) => this.definitionOf(name)))).filter((it) => it !== null);
      // The database may have been replaced meanwhile.
      if ((await this.namespaceId()) === namespaceId) writeCopy(this.home, { namespaceId, schedules });
    };
    await this.copying.runExclusive(() => this.client.withDeadline(Date.now() + SYNC_MS, sync));
  }

  private async namespaceId(): Promise<string> {
    const { namespace } = this.client.options;
    const { namespaceInfo } = await this.client.workflowService
      .describeNamespace({ namespace })
      .catch((error: unknown) => {
        throw refusalOf(error);
      });
    return namespaceInfo?.id ?? '';
  }

  private async definitionOf(name: string): Promise<Definition | null> {
    const described = await this.describe(name);
    const schedule = scheduleOf(this.journal, this.settings, this.home, name, described);
    if (schedule === null || described === null || described.state.note === UNFINISHED) return null;
    return { ...schedule, paused: described.state.paused };
  }

  /** One that is there already is left as it is. */
  private async create({ name, text, until, paused, ...memo }: Definition, note: string): Promise<void> {
    try {
      await this.client.schedule.create({
        scheduleId: this.idOf(name),
        spec: { cronExpressions: [memo.cron.trim()], timezone: memo.timeZone },
        memo,
        state: { paused, note },
        // After any downtime the first missed time starts a turn, and the others are skipped since that one is open.
        policies: { overlap: 'SKIP', catchupWindow: '365 days' },
        action: {
          type: 'startWorkflow',
          workflowType: WORKFLOW_TYPE,
          taskQueue: taskQueueOf(this.journal.host),
          workflowId: workflowIdOf(this.journal.host, `${memo.conversation}/${name}`),
          args: [{ text, agent: memo.agent, ...(until && { until }) }],
        },
      });
    } catch (error) {
      if (!(error instanceof ScheduleAlreadyRunning)) throw refusalOf(error);
    }
  }

  private async find(name: string): Promise<Schedule | null> {
    return scheduleOf(this.journal, this.settings, this.home, name, await this.describe(name));
  }

  private async describe(name: string): Promise<ScheduleDescription | null> {
    try {
      return await this.client.schedule.getHandle(this.idOf(name)).describe();
    } catch (error) {
      if (error instanceof ScheduleNotFoundError) return null;
      throw refusalOf(error);
    }
  }

  private async names(): Promise<string[]> {
    const prefix = this.idOf('');
    const names = [];
    try {
      for await (const { scheduleId } of this.client.schedule.list()) {
        if (scheduleId.startsWith(prefix)) names.push(scheduleId.slice(prefix.length));
      }
    } catch (error) {
      throw refusalOf(error);
    }
    return names;
  }

  private idOf(name: string): string {
    return `${taskQueueOf(this.journal.host)}/${name}`;
  }
}

/** Null also for a schedule that something else made. */
function scheduleOf(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  name: string,
  described: ScheduleDescription | null,
): Schedule | null {
  if (described === null) return null;
  const { memo, action, info, state } = described;
  const [typed, input] = [MEMO.safeParse(memo), INPUT.safeParse(action.args)];
  if (!typed.success || !input.success) return null;
  const from = findScheduledWorktree(journal, name);
  return {
    name,
    ...typed.data,
    text: input.data[0].text,
    until: input.data[0].until ?? null,
    workspace: from?.folder ?? findConversation(journal, typed.data.conversation)?.workspace ?? null,
    worktree: from !== undefined,
    base: from?.ref ?? null,
    problem: problemOf(journal, settings, home, typed.data, from),
    nextAt: state.paused ? null : (info.nextActionTimes[0]?.toISOString() ?? null),
    lastAt: info.recentActions.at(-1)?.takenAt.toISOString() ?? null,
    started: info.numActionsTaken,
    skipped: info.numActionsSkippedOverlap,
  };
}

function problemOf(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  { conversation, agent }: Pick<Schedule, 'conversation' | 'agent'>,
  from: ScheduledWorktree | undefined,
): string | null {
  try {
    if (from) {
      agentNamed(settings(), agent);
      resolveWorkspace(from.repository);
    } else planBinding(journal, settings, home, conversation, agent, {});
    mustAcceptFromTemporal(settings(), agent);
    return null;
  } catch (error) {
    return messageOf(error);
  }
}

function missing(name: string): never {
  throw new Refusal('not_found', `There is no schedule ${name}. To see them all: turnkeep schedule ls`);
}

function checkSame(schedule: Schedule, wanted: Partial<Schedule>): void {
  const differing = (Object.keys(wanted) as (keyof Schedule)[]).filter((key) => wanted[key] !== schedule[key]);
  if (differing.length === 0) return;
  throw new Refusal(
    'conflict',
    `The schedule ${schedule.name} exists with another ${differing.join(' and ')}, and was not changed. To replace it, first run: turnkeep schedule rm ${schedule.name}`,
  );
}

function refusalOf(error: unknown): Refusal {
  const cause = (error as Error).cause ?? error;
  const words = messageOf(cause).replace(/\.$/, '');
  // The SDK turns the server's complaint about a spec into a TypeError.
  return (error as Error).name === 'TypeError' || (cause as { code?: unknown }).code === INVALID_ARGUMENT
    ? new Refusal('invalid', `Temporal refused the schedule: ${words}.`)
    : new Refusal('unavailable', `Temporal did not answer about schedules: ${words}.`);
}
