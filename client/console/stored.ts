/** What the page keeps across a reload: drafts, choices and the session. Other tabs see each change. */
import { useCallback, useMemo, useSyncExternalStore } from 'react';

const PREFIX = 'turnkeep.';
const listeners = new Set<() => void>();
/** Also stands in where the browser's storage is full or turned off. */
const known = new Map<string, string | null>();

addEventListener('storage', ({ key }) => {
  if (key === null) known.clear();
  else known.delete(key.slice(PREFIX.length));
  for (const listener of listeners) listener();
});

function textOf(key: string): string | null {
  try {
    if (!known.has(key)) known.set(key, localStorage.getItem(PREFIX + key));
  } catch {
    // Storage is turned off.
  }
  return known.get(key) ?? null;
}

function parse<T>(text: string | null, fallback: T): T {
  try {
    return text === null ? fallback : (JSON.parse(text) as T);
  } catch {
    return fallback;
  }
}

export function stored<T>(key: string, fallback: T): T {
  return parse(textOf(key), fallback);
}

/** Null removes it. */
export function store(key: string, value: unknown): void {
  const text = value === null ? null : JSON.stringify(value);
  known.set(key, text);
  try {
    if (text === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, text);
  } catch {
    // It lasts as long as the page does.
  }
  for (const listener of listeners) listener();
}

function onStored(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** `fallback` must be the same value at each render. */
export function useStored<T>(key: string, fallback: T): [T, (value: T) => void] {
  const text = useSyncExternalStore(onStored, () => textOf(key));
  const value = useMemo(() => parse(text, fallback), [text, fallback]);
  return [value, useCallback((next: T) => store(key, next === fallback ? null : next), [key, fallback])];
}
