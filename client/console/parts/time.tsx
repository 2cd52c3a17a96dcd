import { type ReactNode, useEffect, useState } from 'react';
import { age } from '../format';

/** Null stops the clock. */
export function useNow(everyMs: number | null): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (everyMs === null) return;
    const timer = setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Age({ at }: { at: string }): ReactNode {
  const now = useNow(30_000);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {age(now - Date.parse(at))}
    </time>
  );
}
