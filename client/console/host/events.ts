/** Follows the host's event stream, and opens it again whenever it ends. */
import { createParser } from 'eventsource-parser';
import { useEffect, useState, useSyncExternalStore } from 'react';
import type { HostEvent } from '../../../contract/console';
import { notifyOf } from '../notifications';
import { store } from '../stored';
import { addDelta, forgetDeltas } from './deltas';
import { queries, refresh } from './queries';
import { request } from './request';

const RETRY_MS = 1000;
/** The host writes every 15 s. */
const MAX_SILENCE_MS = 40_000;

function take(event: HostEvent): void {
  if (event.type === 'delta') {
    addDelta(event);
    return;
  }
  store('needsYou', event.counts.needs_you);
  void refresh('turns');
  if (event.type === 'reset') {
    forgetDeltas();
    void refresh('story');
    void queries.invalidateQueries({ predicate: ({ state }) => state.status === 'error' });
    return;
  }
  for (const summary of event.turns) {
    void refresh('story', summary.turn);
    notifyOf(summary);
  }
}

async function read(path: string, signal: AbortSignal, onEvent: (event: HostEvent) => void): Promise<void> {
  const silence = new AbortController();
  const watch = (): ReturnType<typeof setTimeout> => setTimeout(() => silence.abort(), MAX_SILENCE_MS);
  let timer = watch();
  try {
    const { body } = await request(path, { signal: AbortSignal.any([signal, silence.signal]) });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data) as HostEvent) });
    for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
      clearTimeout(timer);
      timer = watch();
      parser.feed(piece.value);
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}

async function follow(path: string, signal: AbortSignal, setAway: (isAway: boolean) => void): Promise<void> {
  for (;;) {
    await read(path, signal, (event) => {
      setAway(false);
      take(event);
    }).catch(() => undefined);
    if (signal.aborted) return;
    setAway(true);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function onVisibility(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/** Returns whether the host is away. With a conversation, its messages come as they are written. */
export function useHostEvents(conversation: string | undefined): boolean {
  const [isAway, setAway] = useState(false);
  const isHidden = useSyncExternalStore(onVisibility, () => document.hidden);
  useEffect(() => {
    const control = new AbortController();
    const query = conversation && !isHidden ? `?conversation=${conversation}` : '';
    const start = (): Promise<void> => follow(`/v1/events${query}`, control.signal, setAway);
    // A browser gives an origin six connections. So of all hidden tabs, one follows, for the title and notifications.
    if (isHidden && 'locks' in navigator)
      navigator.locks.request('turnkeep.events', { signal: control.signal }, start).catch(() => undefined);
    else void start();
    return () => control.abort();
  }, [conversation, isHidden]);
  return isAway;
}
