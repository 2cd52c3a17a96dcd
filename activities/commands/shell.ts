/** What runs a check or a set-up. `codex/sandbox-shell.ts` implements it, and so does the simulation. */
import type { Agent } from '../../contract/settings';
import type { CommandResult } from '../journal/jobs/commands';
import type { TurnContext } from '../runs/runner';

export interface CommandRequest extends TurnContext {
  agent: Agent;
  command: string;
  /** By default the turn's workspace. */
  folder?: string;
}

/** A command outlives the host, and any later host finds it by its `id`. */
export interface Shell {
  /** Resolves with what starts the command. Throws `Obstructed` for a cause that the turn should show and wait on. */
  prepare(request: CommandRequest): Promise<(id: string) => Promise<void>>;
  /** Null if it still runs after that long. One of which there is no sign counts as killed. */
  wait(id: string, patienceMs: number): Promise<CommandResult | null>;
  /** Ends it and all that it started. */
  kill(id: string): Promise<void>;
  /** For a command whose end is on record. */
  forget(id: string): void;
}
