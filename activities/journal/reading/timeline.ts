/** How a turn's time was spent. */
import type { Span, Timeline } from '../../../contract/console';
import { verdictOf } from '../../../contract/policy';
import { commandsOf } from '../jobs/commands';
import { sentRuns } from '../runs/runs';
import type { Journal } from '../store/journal';
import { dataOf } from '../store/records';
import { getTurn } from '../store/turns';
import { iso } from './view';

function pausesOf(journal: Journal, turn: string): Span[] {
  const changes = journal
    .recordsIn(turn, 'state')
    .flatMap((record) => (record.type === 'state' ? { ...dataOf(record), at: iso(record.at) } : []))
    .filter(({ state, reason }, index, all) => all[index - 1]?.state !== state || all[index - 1]?.reason !== reason);
  return changes.flatMap(({ state, reason, at }, index) =>
    state === 'queued' || state === 'waiting' || state === 'held'
      ? { kind: state, label: reason, outcome: null, startedAt: at, endedAt: changes[index + 1]?.at ?? null }
      : [],
  );
}

export function timelineOf(journal: Journal, name: string): Timeline {
  const { createdAt, endedAt } = getTurn(journal, name);
  const runs = sentRuns(journal, name).map(({ kind, sentAt, ending }): Span => ({
    kind: 'run',
    label: kind,
    outcome: ending?.outcome ?? null,
    startedAt: iso(sentAt),
    endedAt: ending && iso(ending.at),
  }));
  const commands = commandsOf(journal, name).map(({ kind, command, startedAt, ending }): Span => ({
    kind,
    label: command,
    outcome: ending && verdictOf(ending),
    startedAt: iso(startedAt),
    endedAt: ending && iso(ending.at),
  }));
  return {
    createdAt: iso(createdAt),
    endedAt: endedAt === null ? null : iso(endedAt),
    spans: [...pausesOf(journal, name), ...runs, ...commands].sort(
      (a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt),
    ),
  };
}
