/** When a turn counts as done, and how much it may spend on the way. */
import { durationMs } from '../duration';
import { Refusal } from '../refusal';

export interface JobOptions {
  /** A shell command that must exit with 0 before the turn completes. False turns its repository's default off. */
  until?: string | false;
  /** How many times the agent is sent back to fix a failing check. 5 by default. */
  maxRounds?: number;
  /** Working time, as milliseconds or a duration such as `2h`. Queues, waits and holds do not count. */
  maxTime?: number | string;
  /** Input and output tokens. Cached input does not count. */
  maxTokens?: number;
}

/** The same in one spelling, with only what was given. */
export interface Job extends Omit<JobOptions, 'maxTime'> {
  maxTimeMs?: number;
}

export const DEFAULT_ROUNDS = 5;
export const MAX_COMMAND_LENGTH = 4000;
const MAX_ROUNDS = 100;
const MAX_TIME_MS = 365 * 24 * 60 * 60 * 1000;

export function checkJob({ until, maxRounds, maxTime, maxTokens }: JobOptions): Job {
  const isCount = (value: number, least: number, most: number): boolean =>
    Number.isInteger(value) && value >= least && value <= most;
  if (until !== undefined && until !== false && !isCommand(until))
    refuse(`The check must be a shell command of at most ${MAX_COMMAND_LENGTH} characters, such as "npm test".`);
  if (maxRounds !== undefined && !isCount(maxRounds, 0, MAX_ROUNDS))
    refuse(`The limit on rounds must be a whole number from 0 to ${MAX_ROUNDS}.`);
  if (maxTokens !== undefined && !isCount(maxTokens, 1, Number.MAX_SAFE_INTEGER))
    refuse('The limit on tokens must be a whole number above 0.');
  const maxTimeMs = typeof maxTime === 'string' ? Math.ceil(durationMs(maxTime) ?? NaN) : maxTime;
  if (maxTimeMs !== undefined && !isCount(maxTimeMs, 1, MAX_TIME_MS)) {
    const given = JSON.stringify(String(maxTime).slice(0, 40));
    refuse(`The limit on time must be a duration such as 90s, 30m or 2h, up to 365d, not ${given}.`);
  }
  return {
    ...(until !== undefined && { until }),
    ...(maxRounds !== undefined && { maxRounds }),
    ...(maxTimeMs !== undefined && { maxTimeMs }),
    ...(maxTokens !== undefined && { maxTokens }),
  };
}

export function isCommand(text: unknown): boolean {
  if (typeof text !== 'string' || text.length > MAX_COMMAND_LENGTH) return false;
  return text.trim() !== '' && !text.includes('\0') && text.isWellFormed();
}

function refuse(message: string): never {
  throw new Refusal('invalid', message);
}
