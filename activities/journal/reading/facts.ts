import type { Facts, Obstacle, SourceVerdict } from '../../../contract/facts';
import { pendingApprovals } from '../runs/approvals';
import { readSharedWaits } from '../queue/shared-waits';
import { handedOn, handoffsOf, mayHandTo } from '../runs/handoffs';
import { type Journal, stored } from '../store/journal';
import { originalFacts } from '../runs/original';
import { outboxOf } from '../replies/outbox';
import { dependencyFacts } from '../queue/dependencies';
import { blockerOf, isCleared } from '../queue/queue';
import { reservations, sentRuns } from '../runs/runs';
import { jobFacts } from '../jobs/reading';
import { budgetOf } from '../jobs/spending';
import { baselineFacts } from '../snapshots/snapshots';
import { originOf, type StoredTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';
import { resumesOf } from '../runs/resumes';
import { type LaterTurn, supersedes, isInputAfter } from '../../../contract/policy';

/** What the host knows of a turn beyond the journal. */
export interface LiveFacts {
  codex: string | null;
  watched: boolean;
  silent: boolean;
  asleep: boolean;
  source: SourceVerdict | null;
  threadInDoubt: boolean;
}

function laterTurns(journal: Journal, { conversation, seq }: StoredTurn): LaterTurn[] {
  return journal.all(
    'SELECT identity, stop, parent, askedSeq FROM turns WHERE conversation = ? AND seq > ?',
    conversation,
    seq,
  );
}

export function factsOf(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  { codex, source, threadInDoubt, ...watch }: LiveFacts,
): Facts {
  const { name } = turn;
  const runs = sentRuns(journal, name);
  const live = runs.find((run) => run.ending === null);
  const answered = runs.findLast((run) => run.ending?.answer);
  const handoffs = handoffsOf(journal, name);
  const origin = originOf(turn);
  const resumes = resumesOf(journal, name).map(({ seq, reason, hasText }) => ({ seq, reason, hasText }));

  const answerSeq = answered && journal.recordsIn(name, `run/${answered.key}`).at(-1)?.seq;

  return {
    turn: name,
    now: Date.now(),
    version: turn.version,
    hostEpoch: journal.epoch,
    codex,
    timings: settings.timings,
    onUnknownEffect: settings.agents.get(turn.agent)?.onUnknownEffect ?? 'hold',
    state: turn.state,
    reason: turn.reason,
    since: turn.since,
    stop: turn.stop && { cause: turn.stop, halted: turn.halted === 1 },
    resumes,
    placed: turn.placed === 1,
    cleared: isCleared(settings, turn),
    blocker: blockerOf(journal, settings, turn),
    plainTimeline: true,
    ...(settings.draining && { goingDown: true }),
    gates: readSharedWaits(journal, settings, turn),
    after: dependencyFacts(journal, turn),
    job: jobFacts(
      journal,
      settings,
      turn,
      [...runs, ...resumes].map(({ seq }) => seq),
    ),
    budget: budgetOf(journal, settings, turn, runs),
    obstacle: stored<Obstacle>(turn.obstacle),
    runs: runs.map(({ kind, n, seq, sends, dispatch, ending }) => ({
      kind,
      n,
      seq,
      sends,
      thread: dispatch.thread,
      ending,
    })),
    threadInDoubt,
    live: live ? { ...watch, approval: pendingApprovals(journal, live)[0] ?? null } : null,
    baseline: baselineFacts(journal, name),
    audience: 'audience' in origin ? origin.audience : 'private',
    source,
    edited: turn.edited === 1,
    replies: journal.recordsIn(name, 'reply').length,
    outbox: outboxOf(journal, name),
    images:
      turn.imageCount === 0
        ? null
        : {
            refusedAt: turn.imagesRefusedAt,
            rejoined: turn.imagesRejoined === 1,
            reservations: reservations(journal, name),
          },
    laterIdenticalRequest:
      !!answered?.ending?.answer?.unfinished &&
      laterTurns(journal, turn).some((later) => supersedes(later, turn.identity)),
    inputAfterAnswer:
      handoffs.length > 0 &&
      answerSeq !== undefined &&
      laterTurns(journal, turn).some((later) => isInputAfter(later, answerSeq)),
    handoffs: handoffs.map(({ index, to, state, wellFormed }) => ({
      index,
      to,
      state,
      wellFormed: wellFormed === 1,
      allowed: mayHandTo(settings, turn.agent, to),
    })),
    lineage: {
      depth: turn.depth,
      handedOn: handedOn(journal, turn),
    },
    original: originalFacts(journal, name),
  };
}
