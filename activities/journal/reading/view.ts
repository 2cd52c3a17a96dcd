import { KINDS } from '../../../contract/policy';
import { type JsonValue, parseJson } from '../../../contract/json';
import { GOING_DOWN } from '../../../contract/states';
import type { Carried, CarriedView, Status, TurnView } from '../../../contract/turn';
import { pendingApprovals } from '../runs/approvals';
import { handoffsOf } from '../runs/handoffs';
import { type Journal, stored } from '../store/journal';
import { notesOf } from '../runs/notes';
import { repliesOf } from '../replies/outbox';
import { deliveriesOf } from '../replies/parts';
import { blockerOf } from '../queue/queue';
import { hasGoneOn, questionOf } from '../runs/questions';
import { sentRuns } from '../runs/runs';
import { tokensOf } from '../runs/tokens';
import { lastDraftText } from '../jobs/drafts';
import { checkView } from '../jobs/reading';
import { changesView } from '../snapshots/changes-view';
import { withSharedCheck } from '../queue/next-check';
import { conversationOf, type StoredTurn } from '../store/turns';
import { worktreeIn } from '../store/worktrees';
import type { HostSettings } from '../host-settings';

/** Keeps a view far below Temporal's limit on a payload. The journal has the whole of each. */
const CARRIED = { files: 200, notes: 10, textLength: 4000 };

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** What a queued turn is behind, and when a shared wait is next checked, change without waking it. So they are read anew. */
export function currentStatus(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
): Status & { behindHold: string | null } {
  const standing = { ...stored<Status>(turn.standing), behindHold: null };
  if (turn.state === 'queued') {
    const blocker = blockerOf(journal, settings, turn);
    const isOutdated = standing.detail === GOING_DOWN && !settings.draining;
    if (!blocker) return isOutdated ? { ...standing, detail: null, next: null } : standing;
    const stale = blocker.reason === standing.reason && !isOutdated ? {} : { detail: null, next: null };
    const words = settings.draining ? { detail: GOING_DOWN, next: 'The turn runs at its next start.' } : stale;
    return { ...standing, ...words, reason: blocker.reason, blockedBy: blocker.by, behindHold: blocker.hold };
  }
  return { ...standing, ...withSharedCheck(journal, settings, turn, standing) };
}

/** Gives a workflow's page in the Temporal UI. */
export type UiUrlOf = (workflowId: string) => string | null;

function baseView(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  uiUrlOf: UiUrlOf,
  whole = false,
): CarriedView {
  const runs = sentRuns(journal, turn.name);
  const replies = repliesOf(journal, turn.name).map(({ text }) => text);
  const question = questionOf(journal, turn, runs);
  const check = checkView(journal, turn, runs);
  const isAtRest = turn.state === 'held' || turn.endedAt !== null;
  return {
    turn: turn.name,
    ...currentStatus(journal, settings, turn),
    ...(question !== null &&
      turn.state === 'completed' &&
      (turn.review !== null || turn.reviewedAt !== null || hasGoneOn(journal, turn)) && { next: null }),
    answer: replies.at(-1) ?? (check && isAtRest ? lastDraftText(journal, turn.name) : null),
    replies,
    unfinished: runs.findLast((run) => run.ending?.answer)?.yield?.remaining ?? null,
    findings: runs.findLast((run) => KINDS[run.kind].yields === 'findings')?.yield?.findings ?? null,
    approval:
      pendingApprovals(
        journal,
        runs.find((run) => run.ending === null),
      )[0] ?? null,
    question,
    notes: notesOf(journal, turn.name),
    runs: runs.map(({ kind, ending, sentAt }) => ({
      kind,
      outcome: ending?.outcome ?? null,
      startedAt: iso(sentAt),
      endedAt: ending && iso(ending.at),
    })),
    handoffs: handoffsOf(journal, turn.name).map(({ index, to, state, reason, recipient }) => ({
      to,
      state,
      reason,
      turn: recipient,
      brief:
        state === 'sent'
          ? null
          : journal.blobs.shown(journal.data(turn.name, `handoff/${index}/asked`, 'handoff_asked')?.brief ?? ''),
    })),
    deliveries: deliveriesOf(journal, turn.name),
    conversation: turn.conversation,
    agent: turn.agent,
    workspace: turn.workspace,
    parent: turn.parent,
    title: turn.title,
    createdAt: iso(turn.createdAt),
    startedAt: turn.startedAt === null ? null : iso(turn.startedAt),
    endedAt: turn.endedAt === null ? null : iso(turn.endedAt),
    tokens: tokensOf(runs),
    ...changesView(journal, turn.name, runs, whole),
    number: turn.number,
    check,
    branch: worktreeIn(journal, conversationOf(journal, turn))?.branch ?? null,
    review: turn.review,
    link: uiUrlOf(turn.workflowId),
  };
}

export function carriedView(journal: Journal, settings: HostSettings, turn: StoredTurn, uiUrlOf: UiUrlOf): CarriedView {
  const view = baseView(journal, settings, turn, uiUrlOf);
  const cut = (text: string | null): string | null => text?.slice(0, CARRIED.textLength).toWellFormed() ?? null;
  return {
    ...view,
    unfinished: cut(view.unfinished),
    findings: cut(view.findings),
    question: cut(view.question),
    check: view.check && {
      ...view.check,
      output: view.check.output?.slice(-CARRIED.textLength).toWellFormed() ?? null,
    },
    notes: view.notes.slice(-CARRIED.notes),
    handoffs: view.handoffs.map((handoff) => ({ ...handoff, brief: cut(handoff.brief) })),
    deliveries: view.deliveries.slice(-CARRIED.files),
    changedFiles: view.changedFiles.slice(0, CARRIED.files),
  };
}

/** An answer that should have been JSON and is not is kept as the text that it is. */
export function answerValue(text: string, structured: boolean): JsonValue {
  if (!structured) return text;
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

export function viewWithoutAnswers(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  uiUrlOf: UiUrlOf,
): TurnView {
  return { ...baseView(journal, settings, turn, uiUrlOf, true), answer: null, replies: [] };
}

export function wholeView(journal: Journal, settings: HostSettings, turn: StoredTurn, uiUrlOf: UiUrlOf): TurnView {
  const view = baseView(journal, settings, turn, uiUrlOf, true);
  const valueOf = (reply: Carried): JsonValue => answerValue(journal.blobs.shown(reply), turn.hasSchema === 1);
  const replies = view.replies.map(valueOf);
  return { ...view, answer: replies.at(-1) ?? (view.answer === null ? null : valueOf(view.answer)), replies };
}
