import { iso } from '../../../activities/journal/reading/view';
import type { Quota } from '../../../contract/console';
import type { QuotaReading } from '../../../contract/facts';

const FRESH_MS = 10_000;

/** However many pages ask, the provider is asked at most once in ten seconds. */
export function cachedQuota(read: () => Promise<QuotaReading>): () => Promise<Quota> {
  let last: { at: number; quota: Promise<Quota> } | null = null;
  return () => {
    if (last === null || performance.now() - last.at > FRESH_MS)
      last = { at: performance.now(), quota: read().then(quotaOf) };
    return last.quota;
  };
}

function quotaOf(reading: QuotaReading): Quota {
  const { allowed = null, windows = [] } = reading.result === 'read' ? reading : {};
  return {
    result: reading.result,
    at: iso(reading.at),
    allowed,
    windows: windows.map((window) => ({ ...window, resetsAt: window.resetsAt === null ? null : iso(window.resetsAt) })),
  };
}
