/** What ended turns still have on their threads: commands that they left running, and Codex's lock. */
import type { LeftRunning, OpenedThread } from '../../contract/jobs/review';
import { Refusal } from '../../contract/refusal';
import { commandProcesses, endCommands } from '../codex/run/halt';
import { codexProgram } from '../codex/server/program';
import type { CodexServer } from '../codex/server/server';
import { freeThread } from '../codex/thread/hand-over';
import type { HostSettings } from '../journal/host-settings';
import { starterOf } from '../journal/log/starters';
import { getConversation, turnsOfConversation } from '../journal/review/reviews';
import { liveRun } from '../journal/runs/runs';
import type { Journal } from '../journal/store/journal';
import { getTurn } from '../journal/store/turns';
import type { Driver } from '../runs/driver';
import type { Worktrees } from '../workspaces/worktrees';

export class Threads {
  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly server: CodexServer,
    private readonly worktrees: Worktrees,
    private readonly driver: Pick<Driver, 'usingThread'>,
  ) {}

  async leftRunning(): Promise<LeftRunning[]> {
    return (await this.find()).map(({ turn, command, pid, since }) => ({ turn, command, pid, since }));
  }

  /** Ends what those turns left running, and nothing of any other. */
  endLeftBy(turns: string[]): Promise<void> {
    return this.endLeft((turn) => turns.includes(turn));
  }

  /** The same for every turn that was admitted up to that one. */
  endLeftUpTo(seq: number): Promise<void> {
    return this.endLeft((turn) => getTurn(this.journal, turn).seq <= seq);
  }

  open(name: string): Promise<OpenedThread> {
    return this.driver.usingThread(name, () => this.handOver(name));
  }

  private async endLeft(isMeant: (turn: string) => boolean): Promise<void> {
    const doomed = (await this.find()).filter(({ turn }) => isMeant(turn));
    for (const thread of new Set(doomed.map((each) => each.thread))) {
      await endCommands(this.server.openConnection, thread, (call) => doomed.some((each) => each.call === call));
    }
  }

  private async handOver(name: string): Promise<OpenedThread> {
    const { thread, workspace } = getConversation(this.journal, name);
    const turns = turnsOfConversation(this.journal, name);
    const busy = turns.find(({ name, state }) => state === 'running' || liveRun(this.journal, name));
    if (busy) throw new Refusal('conflict', `${busy.name} is running on that thread. Wait for it, or stop it first.`);
    const last = turns.at(-1);
    if (thread === null || !last)
      throw new Refusal('conflict', `${name} has no thread yet, since none of its turns has run.`);
    await this.worktrees.makeFor(last.name, true);
    await freeThread(await this.server.connect(), thread);
    return { thread, workspace, program: codexProgram(this.settings().programs.codex), codexHome: this.server.home };
  }

  private async find(): Promise<(LeftRunning & { thread: string; call: string })[]> {
    const processes = (await commandProcesses()).sort((a, b) => a.pid - b.pid);
    return processes
      .filter(({ call }, index) => processes.findIndex((each) => each.call === call) === index)
      .flatMap((process) => {
        const starter = starterOf(this.journal, process.thread, process.call);
        return starter && !liveRun(this.journal, starter.turn) ? { ...process, ...starter } : [];
      });
  }
}
