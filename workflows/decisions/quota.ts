import type { SharedWait, GoodReading, QuotaWait, QuotaWindow } from '../../contract/facts';
import type { Timings } from '../../contract/settings';
import { doubled } from './back-off';

/** Reset times wander by seconds between readings. A new window moves them by far more. */
const RESET_DRIFT_MS = 5 * 60 * 1000;

/** One failed reading is a blip. */
export const FAILED_READINGS_SHOWN = 3;

type QuotaRecord = Omit<QuotaWait, Exclude<keyof SharedWait, 'failedAt' | 'failures'>>;

function exhausted(window: QuotaWindow): boolean {
  return window.usedPercent >= 100;
}

function saysBlocked({ allowed, windows, at, capped }: GoodReading): boolean {
  if (capped) return true;
  if (allowed !== null) return !allowed;
  return windows.some((window) => exhausted(window) && (window.resetsAt ?? Infinity) > at);
}

function rolledOver(window: QuotaWindow, reading: GoodReading): boolean {
  if (window.resetsAt === null) return false;
  if (reading.at >= window.resetsAt) return true;
  const resetsAt = reading.windows.find(({ id }) => id === window.id)?.resetsAt ?? null;
  return resetsAt !== null && Math.abs(resetsAt - window.resetsAt) > RESET_DRIFT_MS;
}

/** Every exhausted window has to roll over. If none read exhausted we cannot tell which struck, so any counts. */
function windowsRolledOver({ windows }: GoodReading, reading: GoodReading): boolean {
  const spent = windows.filter(exhausted);
  if (spent.length > 0) return spent.every((window) => rolledOver(window, reading));
  return windows.some((window) => rolledOver(window, reading));
}

/** A balance that moves proves nothing: only a new account, a new window or the backend's own word ends the wait. */
export function quotaIsBack(shared: QuotaRecord): boolean {
  const { account, failedAt, resetAt, recorded, latest, sawBlocked } = shared;
  if (recorded === null || latest?.result !== 'read') return false;
  // The verdict is on included usage alone, and stays blocked when either of these ends the limit.
  if (shared.sawCap && latest.capped === false) return true;
  if (shared.sawNoCredits && latest.credits && !latest.capped) return true;
  if (saysBlocked(latest)) return false;
  // The account may have changed before the first good reading. Codex gives a verdict only on the login's own.
  if (account && latest.account && latest.account !== account && latest.allowed) return true;
  // The first good reading came only after the reset, or has no windows, so it cannot show the one that struck.
  const blind = recorded.windows.length === 0 || (resetAt !== null && recorded.at >= resetAt);
  if ((blind || shared.neverBlocked) && resetAt !== null && failedAt < resetAt && latest.at >= resetAt) return true;
  if (latest.at === recorded.at) return false;
  const newAccount = recorded.account !== null && latest.account !== null && latest.account !== recorded.account;
  return newAccount || (sawBlocked && latest.allowed === true) || windowsRolledOver(recorded, latest);
}

/** The failure named no time to come, and the readings say allowed and have no window that could roll over. */
export function onlyATryCanTell(shared: QuotaRecord, { recheckMs }: Timings): boolean {
  const { latest, failedAt, failures } = shared;
  if (!shared.neverBlocked || latest?.result !== 'read' || latest.allowed !== true) return false;
  return (expectedResetAt(shared) ?? 0) <= failedAt && latest.at >= failedAt + recheckMs * 2 ** (failures - 1);
}

/** What sets this wait apart from the usual one. */
export function whatToKnow({ bucket, latest, failedReadings = 0 }: QuotaRecord): string | null {
  const status = latest?.result === 'failed' ? latest.status : undefined;
  const cure = status === 401 ? ' The login is refused: run `codex login` on the host.' : '';
  const notes = [
    bucket && `The limit is on ${bucket.model} alone, and other models go on.`,
    latest?.result === 'read' && latest.capped && 'The workspace is out of credits or at its spend cap.',
    failedReadings >= FAILED_READINGS_SHOWN && `The quota cannot be read, so the limit may have lifted unseen.${cure}`,
  ];
  return notes.filter(Boolean).join(' ') || null;
}

export function expectedResetAt({ failedAt, resetAt, recorded, neverBlocked }: QuotaRecord): number | null {
  if (neverBlocked && resetAt !== null && resetAt > failedAt) return resetAt;
  const resets = (windows: QuotaWindow[]): number[] => windows.flatMap((window) => window.resetsAt ?? []);
  const windows = recorded?.windows ?? [];
  const spent = resets(windows.filter(exhausted));
  if (spent.length > 0) return Math.max(...spent);
  return resets(windows).length > 0 ? Math.min(...resets(windows)) : resetAt;
}

/** Intervals double up to a cap, and a known reset is met on time. */
export function nextReadingAt(shared: QuotaRecord & Pick<QuotaWait, 'readings'>, timings: Timings): number {
  if (shared.latest === null) return shared.failedAt;
  const readAt = shared.latest.at;
  const regular = readAt + doubled(timings.recheckMs, shared.readings - 1, timings);
  const reset = expectedResetAt(shared);
  return reset !== null && reset > readAt ? Math.min(regular, reset) : regular;
}
