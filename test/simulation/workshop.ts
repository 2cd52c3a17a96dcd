/** Models of the workspaces' files, and of the checks and set-ups that run in them. Both outlive a host. */
import type { Shell } from '../../activities/commands/shell';
import type { CommandResult } from '../../activities/journal/jobs/commands';
import type { Journal } from '../../activities/journal/store/journal';
import { conversationOf, getTurn } from '../../activities/journal/store/turns';
import { updateWorktree, worktreeIn } from '../../activities/journal/store/worktrees';
import type { SnapshotStore } from '../../activities/snapshots/store';
import { DAY, MINUTE, SECOND } from './clock';
import type { World } from './world';

export const [CHECK, SETUP] = ['run the tests', 'install'];

export interface Command {
  turn: string;
  workspace: string;
  command: string;
  endsAt: number;
  result: CommandResult;
}

const KILLED: CommandResult = { outcome: 'killed', exitCode: null, output: '' };

export class Workshop {
  /** The turn behind each write, by workspace. A snapshot is a position in that list. */
  private readonly writers = new Map<string, string[]>();
  private readonly commands = new Map<string, Command>();

  constructor(private readonly world: World) {}

  writersOf(workspace: string) {
    if (!this.writers.has(workspace)) this.writers.set(workspace, []);
    return this.writers.get(workspace);
  }

  get running() {
    return [...this.commands.values()].filter(({ endsAt }) => endsAt > this.world.clock.now);
  }

  kill(commands = this.running) {
    for (const command of commands) Object.assign(command, { endsAt: this.world.clock.now, result: KILLED });
  }

  /** Each write is a file of its own, named after its position and its turn. */
  readonly snapshots: SnapshotStore = {
    fingerprint: async (workspace) => String(this.writersOf(workspace).length),
    read: async () => null,
    take: async (workspace) => {
      const position = String(this.writersOf(workspace).length);
      return { commit: position, tree: position, leftOut: {} };
    },
    compare: async (workspace, stretches) => {
      const all = this.writersOf(workspace).map((turn, at) => ({ path: `${at} ${turn}`, status: 'added' as const }));
      const files = stretches.flatMap(({ before, after }) => all.slice(Number(before.tree), Number(after.tree)));
      return { files, insertions: files.length, deletions: 0 };
    },
  };

  worktreesOf(journal: Journal) {
    const worktreeOf = (turn) => worktreeIn(journal, conversationOf(journal, turn));
    return {
      factsOf: (turn) => worktreeOf(turn) && { isThere: worktreeOf(turn).made > 0, conflict: null },
      makeFor: async (name) => updateWorktree(journal, worktreeOf(getTurn(journal, name)).name, { made: 1 }),
    };
  }

  shellOf(host: { mustBeAlive(): void }): Shell {
    const { clock } = this.world;
    return {
      prepare:
        async ({ turn, command }) =>
        async (id) => {
          host.mustBeAlive();
          this.start(id, { turn: turn.name, workspace: turn.workspace, command });
        },
      wait: async (id) => {
        const command = this.commands.get(id);
        if (command && command.endsAt > clock.now) await clock.sleep(Math.min(command.endsAt - clock.now, 5 * MINUTE));
        host.mustBeAlive();
        return !command ? KILLED : command.endsAt <= clock.now ? command.result : null;
      },
      kill: async (id) => {
        host.mustBeAlive();
        this.kill(this.running.filter((command) => command === this.commands.get(id)));
      },
      forget: () => undefined,
    };
  }

  private start(id: string, what: Pick<Command, 'turn' | 'workspace' | 'command'>) {
    const { clock, dice, odds, promises } = this.world;
    const goesWrong = dice.chance(odds.commandFails);
    const exitCode = goesWrong ? dice.pick([1, 1, 1, 1, 1, 75, 75, 127]) : 0;
    const lastsMs = goesWrong && dice.chance(0.05) ? DAY : dice.between(1, 40 * SECOND);
    const command: Command = {
      ...what,
      endsAt: clock.now + lastsMs,
      result: { outcome: 'exited', exitCode, output: '' },
    };
    promises.jobs.onCommand(id, command, this.commands.has(id));
    this.commands.set(id, command);
  }
}
