import type { TurnEvent } from '../../../contract/events';
import { changedPaths } from '../result/changed-paths';
import type { Item } from '../server/protocol';
import { ReportFilter } from '../../answer/report-filter';

/** Turns a live run's notifications into events for whoever follows the turn. None of them is kept. */
export class Narration {
  private readonly messages = new Map<string, { phase: Item['phase']; filter: ReportFilter | null }>();

  constructor(
    private readonly turn: { name: string; workspace: string; hasSchema: 0 | 1 },
    /** False for a run whose messages are not for the audience. */
    private readonly speaks: boolean,
    private readonly publish: (event: TurnEvent) => void,
  ) {}

  started(item: Item): void {
    if (item.type === 'agentMessage' && this.speaks) {
      this.messages.set(item.id, { phase: item.phase, filter: this.turn.hasSchema ? null : new ReportFilter() });
    }
    if (item.type === 'commandExecution')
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

  private say(item: string, text: string): void {
    const own = this.messages.get(item)?.phase ?? null;
    const phase = own === 'partial_answer' ? 'final_answer' : own;
    if (text !== '') this.publish({ type: 'delta', turn: this.turn.name, item, phase, text });
  }
}
