import type { Logger } from 'pino';
import type { Driver } from '../../activities/runs/driver';
import { readSharedWait } from '../../activities/journal/queue/shared-waits';
import { takeOrQueue } from '../../activities/journal/queue/status';
import { getTurn } from '../../activities/journal/store/turns';
import { endSharedWait } from '../../activities/journal/queue/wait-store';
import { waitersAt } from '../../activities/journal/queue/waiters';

const INTERVAL_MS = 1000;

/**
 * Notices `codex login` at once, where a held turn's own next check may be minutes away. What failed under the old
 * login says nothing about the new one, so its record goes, and the turns that it held go on.
 */
export class LoginWatch {
  private readonly timer = setInterval(() => this.check(), INTERVAL_MS).unref();
  /** A Codex that is busy keeps to its old account, and must not be given the same login again and again. */
  private tried: string | null = null;

  constructor(
    private readonly driver: Driver,
    private readonly log: Logger,
  ) {}

  /** Also called before each request to the API, so that nobody who has just logged in is told to do so. */
  readonly check = (): void => {
    const { journal, runner } = this.driver;
    try {
      for (const key of ['login', 'quota'] as const) {
        const settings = this.driver.settings();
        const shared = readSharedWait(journal, settings, key);
        // A quota that can be read is waited for under any login.
        if (!shared?.attended || (key === 'quota' && shared.latest?.result !== 'impossible')) continue;
        const fingerprint = runner.storedLogin;
        if ([shared.login, this.tried, 'none'].includes(fingerprint) || this.driver.mayBeRenewingLogin) continue;
        journal.write(() => {
          const waiters = waitersAt(journal, settings, key).map((name) => getTurn(journal, name));
          endSharedWait(journal, key);
          for (const turn of waiters) {
            if (turn.placed && turn.stop === null) takeOrQueue(journal, settings, turn);
            journal.touch(turn.name);
          }
        });
        this.tried = fingerprint;
      }
    } catch (err) {
      this.log.debug({ err }, 'The login could not be checked.');
    }
  };

  close(): void {
    clearInterval(this.timer);
  }
}
