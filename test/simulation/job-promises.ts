/** The promises about checks, set-up, dependencies and snapshots. */
import { checkOf, jobOf } from '../../activities/journal/jobs/job';
import { dependenciesOf } from '../../activities/journal/queue/dependencies';
import { changedFilesOf } from '../../activities/journal/snapshots/snapshots';
import { conversationOf, getTurn, type StoredTurn } from '../../activities/journal/store/turns';
import type { Start } from './codex';
import { CHECK, type Command } from './workshop';
import type { World } from './world';

export class JobPromises {
  /** Each turn's last check, until its next run. */
  private readonly checks = new Map<string, Command>();
  private readonly setUps: Command[] = [];
  private readonly setUp = new Set<string>();
  private readonly mayGoAhead = new Set<string>();
  private readonly renewedAfter = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly keep: (promise: string, kept: boolean, where: string) => void,
  ) {}

  onRecord(name: string, type: string, data) {
    const turn = getTurn(this.world.host.journal, name);
    const isEnding = type === 'state' && turn.endedAt !== null && data.state === turn.state;
    if (type === 'resume' && data.reason === 'dependency') this.mayGoAhead.add(name);
    if (type === 'resume' && data.reason === 'check_failing') this.renewedAfter.set(name, this.roundsOf(name));
    if (type === 'command_ended') {
      this.world.reached.add(`${data.kind} ${data.outcome}`);
      if (data.kind === 'setup' && data.exitCode === 0) this.setUp.add(turn.workspace);
      this.world.promises.onNews();
    }
    if (
      checkOf(turn) !== null &&
      (type === 'reply' || type === 'handoff_sent' || (isEnding && data.state === 'completed'))
    )
      this.keep('nothing goes out before the check has passed on the last run', this.hasPassed(name), name);
    if (isEnding)
      this.keep('no command runs after the end', !this.world.workshop.running.some((each) => each.turn === name), name);
  }

  onCommand(id: string, command: Command, isAgain: boolean) {
    const { turn, workspace } = command;
    this.keep('a command starts once', !isAgain, id);
    this.keep('no command starts after a stop', !this.world.promises.of(turn).stopped, id);
    this.beforeWork(turn, id);
    const writes = !getTurn(this.world.host.journal, turn).readOnly;
    const others = this.world.codex.running.filter(
      (run) => run.turn === turn || (writes && run.writes && run.workspace === workspace),
    );
    this.keep('a command has the workspace to itself', others.length === 0, id);
    if (command.command === CHECK) this.checks.set(turn, command);
    else {
      this.keep('a worktree is set up once', !this.setUp.has(workspace), id);
      this.setUps.push(command);
    }
  }

  onStart({ id, turn: name, kind, workspace, writes }: Start) {
    if (kind === 'repair') return;
    const { journal } = this.world.host;
    const turn = getTurn(journal, name);
    this.beforeWork(name, id);
    const inTheWay = (each: Command) =>
      each.turn === name || (writes && each.workspace === workspace && !getTurn(journal, each.turn).readOnly);
    this.keep('no run beside a command', !this.world.workshop.running.some(inTheWay), id);
    if (writes && conversationOf(journal, turn).worktree)
      this.keep(
        'no work before the set-up',
        this.setUps.some((each) => each.workspace === workspace && this.succeeded(each)),
        id,
      );
    if (kind === 'fix') {
      const rounds = this.roundsOf(name) - (this.renewedAfter.get(name) ?? 0);
      this.keep('rounds stay within their limit', rounds < jobOf(turn).maxRounds, id);
    }
    this.checks.delete(name);
  }

  atTheEnd({ name, workspace }: StoredTurn) {
    const own = this.world.workshop.writersOf(workspace).flatMap((turn, at) => (turn === name ? `${at} ${turn}` : []));
    const recorded = changedFilesOf(this.world.host.journal, name)?.map(({ path }) => path) ?? [];
    this.keep(
      "a turn's changes are all its own writes, and no others",
      recorded.join() === own.join(),
      `${name}: ${recorded} for ${own}`,
    );
  }

  private beforeWork(turn: string, where: string) {
    const earlier = dependenciesOf(this.world.host.journal, turn);
    const isDone = ({ state, endedAt }: StoredTurn) =>
      state === 'completed' || (endedAt !== null && this.mayGoAhead.has(turn));
    this.keep('a turn comes after its dependencies', earlier.every(isDone), where);
  }

  private roundsOf(name: string) {
    return [...this.world.codex.natives.values()].filter(
      ({ turn, kind, thread, id }) => turn === name && kind === 'fix' && thread.messages.some(({ run }) => run === id),
    ).length;
  }

  private succeeded({ endsAt, result }: Command) {
    return endsAt <= this.world.clock.now && result.exitCode === 0;
  }

  private hasPassed(turn: string) {
    return this.checks.has(turn) && this.succeeded(this.checks.get(turn));
  }
}
