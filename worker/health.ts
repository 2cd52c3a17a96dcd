/** What keeps a host's turns from moving, where the journal cannot say so. */
import { codexHome } from '../activities/codex/server/login';
import type { Home } from '../contract/home';
import type { Problem } from '../contract/host-api';
import { nearlyFull, unwritable, unwritableHome } from './home/disk';
import type { Logger } from './home/log';
import { setAsideNotice } from './temporal/server/database';

const LOOK_EVERY_MS = 1000;

/** All that `status` lists. `stall` is the problem that stops every turn, if there is one. */
export function problemsOf(home: Home, env: NodeJS.ProcessEnv, stall: Problem | null): Problem[] {
  const codex = codexHome(env);
  return [
    stall,
    stall?.reason === 'disk' ? null : nearlyFull(home.dir),
    nearlyFull(codex) ?? unwritable(codex),
    setAsideNotice(home),
  ].filter((problem) => problem !== null);
}

interface Dependencies {
  home: Home;
  temporalProblem: () => Problem | null;
  hasOpenTurns: () => boolean;
  log: Logger;
}

export class Health {
  stall: Problem | null = null;
  private readonly listeners: (() => void)[] = [];
  private readonly timer = setInterval(() => this.look({ onlyIfNeeded: true }), LOOK_EVERY_MS).unref();

  constructor(private readonly deps: Dependencies) {}

  /** Called when a stall begins, ends or changes its cause. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** A look writes to the disk, which an idle host leaves at rest. */
  look({ onlyIfNeeded = false } = {}): Problem | null {
    const { home, temporalProblem, hasOpenTurns, log } = this.deps;
    try {
      if (onlyIfNeeded && this.stall === null && !hasOpenTurns()) return null;
      // A full disk stops the embedded Temporal too, and is then the cause to name.
      const stall = unwritableHome(home) ?? temporalProblem();
      if (stall?.detail === this.stall?.detail) return stall;
      this.stall = stall;
      if (stall) log.warn(stall.detail);
      else log.info('Turns can move again.');
      for (const listener of this.listeners) listener();
    } catch (err) {
      log.debug({ err }, "The host's health could not be looked at.");
    }
    return this.stall;
  }

  close(): void {
    clearInterval(this.timer);
  }
}
