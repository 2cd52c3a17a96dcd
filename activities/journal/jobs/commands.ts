/** The checks and set-ups that the host runs for a turn. Each is on record before it starts. */
import type { CommandEnding, CommandFacts } from '../../../contract/facts';
import { verdictOf } from '../../../contract/policy';
import type { CommandKind } from '../../../contract/states';
import { type Journal, stored } from '../store/journal';
import { conversationOf, getTurn, updateTurn } from '../store/turns';
import { updateWorktree, worktreeIn } from '../store/worktrees';

interface CommandRow {
  turn: string;
  n: number;
  kind: CommandKind;
  seq: number;
  startedAt: number;
  command: string;
  /** How many times its worktree had been made. */
  made: number | null;
  changed: 0 | 1;
  filesAfter: string | null;
  ending: string | null;
}

export type StoredCommand = Omit<CommandRow, keyof CommandFacts> & CommandFacts;

export interface CommandResult extends Omit<CommandEnding, 'at'> {
  output: string;
}

/** Oldest first. */
export function commandsOf(journal: Journal, turn: string, kind?: CommandKind): StoredCommand[] {
  return journal
    .all<CommandRow>('SELECT * FROM commands WHERE turn = ? ORDER BY n', turn)
    .filter((row) => row.kind === (kind ?? row.kind))
    .map((row) => ({ ...row, changed: row.changed === 1, ending: stored<CommandEnding>(row.ending) }));
}

export function liveCommand(journal: Journal, turn: string): StoredCommand | undefined {
  const last = commandsOf(journal, turn).at(-1);
  return last?.ending === null ? last : undefined;
}

export function outputOf(journal: Journal, { turn, n }: StoredCommand): string {
  return journal.data(turn, `command/${n}/ended`, 'command_ended')?.output ?? '';
}

export function mayStartCommand(journal: Journal, name: string, n: number): boolean {
  const turn = getTurn(journal, name);
  const earlier = commandsOf(journal, name);
  const isFree = turn.stop === null && turn.endedAt === null && turn.permit === 1;
  return isFree && earlier.length === n - 1 && earlier.every(({ ending }) => ending !== null);
}

/** `files` is the workspace's fingerprint. Only for a command that `mayStartCommand`, in the same transaction. */
export function recordCommandStart(
  journal: Journal,
  { turn, n, kind, command }: Pick<CommandRow, 'turn' | 'n' | 'kind' | 'command'>,
  files: string | null,
): void {
  const before = commandsOf(journal, turn, 'check').at(-1)?.filesAfter;
  const made = worktreeIn(journal, conversationOf(journal, getTurn(journal, turn)))?.made ?? null;
  const seq = journal.append(turn, `command/${n}/started`, 'command_started', { kind, command, files });
  const changed = files === null || files !== before ? 1 : 0;
  journal.insert('commands', { turn, n, kind, seq, startedAt: Date.now(), command, made, changed });
  updateTurn(journal, turn, { obstacle: null });
}

export function recordCommandEnd(
  journal: Journal,
  live: StoredCommand,
  result: CommandResult,
  files: string | null,
): void {
  const { turn, n, kind, command, made } = live;
  journal.write(() => {
    if (liveCommand(journal, turn)?.n !== n) return;
    const { outcome, exitCode } = result;
    const ending = { outcome, exitCode, at: Date.now() };
    journal.append(turn, `command/${n}/ended`, 'command_ended', { kind, command, ...result, files });
    journal.update('commands', { turn, n }, { ending: JSON.stringify(ending), filesAfter: files });
    const { worktree } = conversationOf(journal, getTurn(journal, turn));
    if (kind === 'setup' && worktree && made !== null && verdictOf(ending) === 'passed')
      updateWorktree(journal, worktree, { setUp: made });
  });
}
