import type { Timings } from '../../../../contract/settings';

/** Six hours with the default `recheck`. */
const LONGEST_PAUSE_IN_RECHECKS = 360;

/** A service that has refused to show a message is asked again ever more rarely, since a person must mend that. */
export class DeniedReads {
  private readonly turns = new Map<string, { sinceMs: number; lastMs: number; resumes: number }>();

  /** A resume asks for a try now. */
  isPaused(turn: string, resumes: number, { recheckMs }: Timings): boolean {
    const denied = this.turns.get(turn);
    if (denied?.resumes !== resumes) return false;
    return Date.now() - denied.lastMs < Math.min(denied.lastMs - denied.sinceMs, LONGEST_PAUSE_IN_RECHECKS * recheckMs);
  }

  note(turn: string, resumes: number): void {
    const lastMs = Date.now();
    this.turns.set(turn, { sinceMs: this.turns.get(turn)?.sinceMs ?? lastMs, lastMs, resumes });
  }

  /** A read that works may mean that the cause is mended for all, so each gets one more try. */
  noteAllowed(turn: string): void {
    this.turns.delete(turn);
    for (const denied of this.turns.values()) denied.resumes = -1;
  }
}
