/** What a check and a set-up have in common. */
import type { CommandEnding, CommandFacts, JobFacts } from '../../contract/facts';
import type { CommandKind } from '../../contract/states';
import type { Step } from '../../contract/steps';
import { inLine, type FactsAndProbes } from './situation';
import { unlessStillWanted } from './source';

const MAX_KILLS = 5;

export type Try = CommandFacts & { ending: CommandEnding };

export function endedSince(tries: CommandFacts[], seq: number): Try[] {
  return tries.filter((each): each is Try => each.ending !== null && each.seq > seq);
}

/** One that kills itself, or that always runs out of memory, is not tried for ever. */
export function keepsBeingKilled(tries: Try[]): boolean {
  return tries.slice(-MAX_KILLS).filter(({ ending }) => ending.outcome === 'killed').length === MAX_KILLS;
}

export function howItEnded({ outcome, exitCode }: CommandEnding): string {
  if (outcome === 'timed_out') return 'did not end within its time limit';
  if (outcome === 'unstartable') return 'could not be started in the sandbox';
  return outcome === 'exited'
    ? `ended with exit code ${exitCode ?? 'unknown'}`
    : `was killed ${MAX_KILLS} times in a row`;
}

export function runCommand({ started }: JobFacts, kind: CommandKind): Step {
  return { do: 'run_command', kind, n: started + 1 };
}

export function unlessRunning(facts: FactsAndProbes): Step | null {
  return inLine(facts) ?? (facts.cleared && facts.state === 'running' ? null : { do: 'take', withoutModel: true });
}

/** For a step that needs the workspace and no model, and so does not wait for quota or a login. */
export function inWorkspace(facts: FactsAndProbes, step: Step): Step {
  return inLine(facts) ?? unlessStillWanted(facts) ?? unlessRunning(facts) ?? step;
}
