import type { CounterConfiguration } from 'prom-client';
import type { Counts } from '../../../activities/journal/reading/counts';
import type { HostStatus } from '../../../contract/host-api';
import { OPEN_STATES } from '../../../contract/states';
import { route, type Route } from './route';

export function metricsRoute(read: () => Counts, status: () => HostStatus): Route {
  return route({
    name: 'readMetrics',
    method: 'get',
    path: '/v1/metrics',
    summary: "Read the host's metrics, in Prometheus's text format.",
    response: 'text/plain; version=0.0.4; charset=utf-8',
    handle: () => exposition(read(), status()),
  });
}

/** Everything is read from the journal at each scrape, so a restart resets nothing. */
async function exposition(counts: Counts, status: HostStatus): Promise<string> {
  const { Counter, Gauge, Registry } = await import('prom-client');
  const registry = new Registry();
  const about = (name: string, help: string, ...labelNames: string[]): CounterConfiguration<string> => ({
    name: `turnkeep_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const ageOf = (time: number | null): number => (time === null ? 0 : Math.max(0, Date.now() - time) / 1000);

  const turns = new Gauge(about('turns', 'Open turns.', 'state', 'reason'));
  const ages = new Gauge(
    about('state_age_seconds', 'The longest that a turn has been in its state.', 'state', 'reason'),
  );
  // Without these, a sum over a state would be absent instead of zero.
  for (const state of OPEN_STATES) turns.set({ state, reason: '' }, 0);
  for (const { state, reason, count, since } of counts.open) {
    turns.set({ state, reason: reason ?? '' }, count);
    ages.set({ state, reason: reason ?? '' }, ageOf(since));
  }
  const ended = new Counter(about('turns_ended_total', 'Turns that have ended.', 'state'));
  for (const { state, count } of counts.ended) ended.inc({ state }, count);

  const parts = new Gauge(about('doubtful_parts', 'Parts of chat messages that may need turnkeep resend.', 'state'));
  for (const state of ['unknown', 'failed']) parts.set({ state }, 0);
  for (const { state, count } of counts.doubtful) parts.set({ state }, count);

  const gauge = (name: string, help: string, value: number): void => new Gauge(about(name, help)).set(value);
  gauge('queue_age_seconds', 'The age of the oldest queued turn.', ageOf(counts.oldestQueuedAt));
  gauge('undelivered_messages', 'Replies and notices that a chat does not have yet.', counts.undelivered.count);
  gauge('undelivered_age_seconds', 'The age of the oldest of those.', ageOf(counts.undelivered.since));
  gauge(
    'config_valid',
    '0 while a bad edit keeps the config on disk from being used.',
    Number(status.configError === null),
  );
  return registry.metrics();
}
