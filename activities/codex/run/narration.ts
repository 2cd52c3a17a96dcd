import { Mutex } from 'async-mutex';
import type { TurnEvent } from '../../../contract/events';
import { KINDS } from '../../../contract/policy';
import { checkOf } from '../../journal/jobs/job';
import type { RunContext, RunListener } from '../../runs/runner';
import { logItemOf, refusedCommands } from '../result/log-items';
import { RolloutFollower } from '../rollout/rollout';
import { changedPaths } from '../result/changed-paths';
import type { Item } from '../server/protocol';
import { ReportFilter } from '../../answer/report-filter';

/** Turns a live run's notifications into events for whoever follows the turn, and into items for its log. */
export class Narration {
  private readonly messages = new Map<string, { phase: Item['phase']; filter: ReportFilter | null }>();

  private readonly turn: RunContext['turn'];
  /** False for a run whose messages are not for the audience. */
  private readonly speaks: boolean;
  private readonly rollout: RolloutFollower;
  private readonly reading = new Mutex();
  private refusals = 0;

  constructor(
    { turn, run }: RunContext,
    private readonly listener: () => Pick<RunListener, 'onProgress' | 'onWork'> | null,
  ) {
    this.turn = turn;
    this.speaks = KINDS[run.kind].works;
    this.rollout = new RolloutFollower(run.dispatch.rollout, run.dispatch.offset);
  }

  log(item: Item): void {
    const logged = logItemOf(item, this.turn.workspace);
    if (logged) this.listener()?.onWork(logged);
  }

  /** They cause no notification. What cannot be read now is logged at the run's end. */
  logRefusedCommands(): void {
    const read = async (): Promise<void> => {
      const fresh = refusedCommands(await this.rollout.readOn()).slice(this.refusals);
      this.refusals += fresh.length;
      for (const item of fresh) {
        this.listener()?.onWork(item);
        this.publish({
          type: 'command_ended',
          turn: this.turn.name,
          command: item.text,
          exitCode: item.exitCode ?? null,
          output: null,
        });
      }
    };
    this.reading.runExclusive(read).catch(() => undefined);
  }

  started(item: Item): void {
    if (item.type === 'agentMessage' && this.speaks) {
      this.messages.set(item.id, { phase: item.phase, filter: this.turn.hasSchema ? null : new ReportFilter() });
    }
    if (item.type !== 'commandExecution') return;
    this.log(item);
    this.publish({ type: 'command_started', turn: this.turn.name, command: item.command ?? '' });
  }

  /** A message whose start was missed is not streamed: the filter could not tell where its report begins. */
  delta(item: string, delta: string): void {
    const message = this.messages.get(item);
    if (message) this.say(item, message.filter ? message.filter.push(delta) : delta);
  }

  completed(item: Item): void {
    const { name: turn, workspace } = this.turn;
    this.say(item.id, this.messages.get(item.id)?.filter?.end() ?? '');
    this.messages.delete(item.id);
    if (item.type === 'commandExecution') {
      const { command = '', exitCode = null, aggregatedOutput: output = null } = item;
      this.publish({ type: 'command_ended', turn, command, exitCode, output });
    }
    const paths = changedPaths([item], workspace);
    if (paths.length > 0) this.publish({ type: 'files_changed', turn, paths });
  }

  private publish(event: TurnEvent): void {
    this.listener()?.onProgress(event);
  }

  private say(item: string, text: string): void {
    const own = this.messages.get(item)?.phase ?? null;
    // No answer counts as one before its check has passed.
    const phase = checkOf(this.turn) !== null ? 'commentary' : own === 'partial_answer' ? 'final_answer' : own;
    if (text !== '') this.publish({ type: 'delta', turn: this.turn.name, item, phase, text });
  }
}
