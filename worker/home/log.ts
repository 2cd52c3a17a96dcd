import { appendFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Logger, pino } from 'pino';
import { trimLog } from '../../activities/os/files';
import type { Home } from '../../contract/home';

export type { Logger };

const TRIM_EVERY_MS = 30_000;

/**
 * JSON Lines in `logs/host.log`. Each line is written before the call returns, so a killed host loses none. The other
 * logs in that folder, which Codex and Temporal write, are kept in bounds too.
 */
export function openLog(home: Home): Logger {
  mkdirSync(home.logs, { recursive: true, mode: 0o700 });
  const file = join(home.logs, 'host.log');
  const trimming = setInterval(() => {
    atBest(() => {
      for (const name of readdirSync(home.logs)) if (name.endsWith('.log')) trimLog(join(home.logs, name));
    });
  }, TRIM_EVERY_MS);
  trimming.unref();

  return pino(
    {
      level: process.env.TURNKEEP_DEBUG ? 'debug' : 'info',
      base: { pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { err: pino.stdSerializers.err, error: pino.stdSerializers.err },
    },
    {
      write(line) {
        atBest(() => trimLog(file));
        atBest(() => appendFileSync(file, line, { mode: 0o600 }));
      },
    },
  );
}

function atBest(write: () => void): void {
  try {
    write();
  } catch {
    // A full disk must not turn a line of the log into a failed turn, and there is nowhere left to report it.
  }
}
