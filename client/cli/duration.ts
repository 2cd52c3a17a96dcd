import { durationMs } from '../../contract/duration';
import { Refusal } from '../../contract/refusal';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A bare number counts seconds, as it does for `timeout` and `sleep`. */
export function timeoutMsOf(option: string | undefined): number | undefined {
  if (option === undefined) return undefined;
  const timeoutMs = durationMs(option) ?? durationMs(`${option}s`);
  if (timeoutMs !== null && timeoutMs <= LONGEST_TIMER_MS) return Math.ceil(timeoutMs);
  throw new Refusal('invalid', `--timeout takes a duration such as 90s, 10m or 8h, up to 24d, not "${option}".`);
}

export function sinceOf(option: string | undefined): Date | undefined {
  if (option === undefined) return undefined;
  const agoMs = durationMs(option);
  // A date alone would be read as UTC.
  const written = /^\d{4}-\d\d-\d\d/.test(option) ? option.replace(/^.{10}$/, '$&T00:00') : NaN;
  const time = new Date(agoMs === null ? written : Math.max(0, Date.now() - agoMs));
  if (!Number.isNaN(time.getTime())) return time;
  throw new Refusal(
    'invalid',
    `--since takes a duration such as 12h, or a time such as 2026-01-31T22:00, not "${option}".`,
  );
}
