/** A picture of where a turn's time went: a lane for each kind of thing that it did or waited for. */
import type { ReactNode } from 'react';
import type { Span, Timeline as Data } from '../../../contract/console';
import { clock, duration, sentence } from '../format';
import { useNow } from '../parts/time';
import { PAUSES } from '../standing';

const LANES: Record<Span['kind'], string> = {
  queued: 'Queued',
  setup: 'Set-up',
  run: 'Runs',
  check: 'Checks',
  waiting: 'Waits',
  held: 'Holds',
};

function toneOf({ kind, outcome }: Span): string {
  if (kind === 'run') return 'busy';
  if (kind === 'held') return 'warn';
  if (outcome === 'passed') return 'good';
  return outcome === 'failed' || outcome === 'broken' ? 'bad' : 'dim';
}

function wordsFor({ kind, label, outcome }: Span): string {
  const what =
    kind === 'run'
      ? `${sentence(label ?? '')} run`
      : kind === 'check' || kind === 'setup'
        ? label
        : PAUSES[label ?? ''];
  return [what ?? LANES[kind], outcome?.replaceAll('_', ' ')].filter(Boolean).join(', ');
}

export function Timeline({ timeline: { createdAt, endedAt, spans } }: { timeline: Data }): ReactNode {
  const now = useNow(endedAt === null ? 1000 : null);
  const start = Date.parse(createdAt);
  const end = endedAt === null ? now : Date.parse(endedAt);
  const lengthOf = (span: Span): number => (span.endedAt ? Date.parse(span.endedAt) : end) - Date.parse(span.startedAt);
  const share = (ms: number): string => `${Math.min(100, (100 * ms) / Math.max(1, end - start))}%`;
  return (
    <figure className="timeline" aria-label="Timeline">
      {Object.entries(LANES).map(([kind, name]) => {
        const own = spans.filter((span) => span.kind === kind);
        const totalMs = own.reduce((sum, span) => sum + lengthOf(span), 0);
        // Every turn is queued for a moment.
        if (own.length === 0 || (kind === 'queued' && totalMs < 2000)) return null;
        return (
          <div key={kind} className="lane">
            <span>{name}</span>
            <div role="img" aria-label={own.map(wordsFor).join('; ')}>
              {own.map((span, index) => (
                <i
                  key={index}
                  className={toneOf(span)}
                  title={`${wordsFor(span)}: ${duration(lengthOf(span))} from ${clock(span.startedAt)}`}
                  style={{ left: share(Date.parse(span.startedAt) - start), width: share(lengthOf(span)) }}
                />
              ))}
            </div>
            <span>{duration(totalMs)}</span>
          </div>
        );
      })}
      <figcaption className="lane">
        <span />
        <div>
          <span>{clock(start)}</span>
          <span>{endedAt === null ? 'now' : clock(end) !== clock(start) && clock(end)}</span>
        </div>
        <strong>{duration(end - start)}</strong>
      </figcaption>
    </figure>
  );
}
