/** The message that each turn of the open conversation is writing. */
import { useSyncExternalStore } from 'react';
import type { HostEvent } from '../../../contract/console';

/** Each showing parses the whole message again, so pieces are shown a few at a time. */
const SHOW_MS = 60;

const messages = new Map<string, { item: string; text: string }>();
const listeners = new Set<() => void>();
let shown: Record<string, string> = {};
let timer: ReturnType<typeof setTimeout> | undefined;

function showSoon(): void {
  timer ??= setTimeout(() => {
    timer = undefined;
    shown = Object.fromEntries([...messages].map(([turn, { text }]) => [turn, text]));
    for (const listener of listeners) listener();
  }, SHOW_MS);
}

export function addDelta({ turn, item, text }: Extract<HostEvent, { type: 'delta' }>): void {
  const message = messages.get(turn);
  messages.set(turn, { item, text: message?.item === item ? message.text + text : text });
  showSoon();
}

export function forgetDeltas(): void {
  messages.clear();
  showSoon();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useDeltas(): Partial<Record<string, string>> {
  return useSyncExternalStore(subscribe, () => shown);
}
