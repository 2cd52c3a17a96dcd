/** Changes of a turn's state, with what each state may keep. */
import type { Reason, State } from '../../../contract/states';
import type { Notice } from '../../../contract/steps';
import type { Status } from '../../../contract/turn';
import { type Journal, JournalRefusal, stored } from '../store/journal';
import { dropNotices, postNotice } from '../replies/outbox';
import { advance, blockerOf, turnsBehind, writes } from './queue';
import { withSharedCheck } from './next-check';
import { liveCommand } from '../jobs/commands';
import { isSnapshotDue } from '../snapshots/snapshots';
import { getTurn, type StoredTurn, updateTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';
import { pauseRule } from '../../../contract/policy';

export function plainStatus(state: State): Status {
  return { state, reason: null, detail: null, next: null, nextCheckAt: null, expectedResetAt: null, blockedBy: null };
}

/** A check that changes only the time of the next one leaves no record, or a week's wait would fill the journal. */
export function setStatus(journal: Journal, settings: HostSettings, turn: StoredTurn, standing: Status): void {
  if (turn.endedAt !== null) throw new JournalRefusal('out_of_phase', `${turn.name} has already ended.`);
  const before = stored<Status>(turn.standing);
  const moved = before.state !== standing.state || before.reason !== standing.reason;
  const { state, reason } = standing;
  if (before.state === 'held' && state !== 'held')
    for (const behind of turnsBehind(journal, settings, turn.name)) journal.touch(behind);
  updateTurn(journal, turn.name, {
    state,
    // A status is published with any string here, since later versions add reasons.
    reason: reason as Reason | null,
    standing: JSON.stringify(standing),
    since: moved ? Date.now() : turn.since,
  });
  if (moved) dropNotices(journal, turn.name);
  if (moved || before.detail !== standing.detail) {
    journal.append(turn.name, `state/${getTurn(journal, turn.name).version}`, 'state', standing);
  }
}

/** Queues a turn, or has it wait or be held, and takes from it what the policy does not let it keep. */
export function pause(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  own: Status,
  notice: Notice | null,
): void {
  const standing = withSharedCheck(journal, settings, turn, own);
  setStatus(journal, settings, turn, standing);
  // A run that is out of reach may still be writing.
  const isLive =
    journal.get("SELECT 1 FROM runs WHERE turn = ? AND phase = 'sending'", turn.name) !== undefined ||
    liveCommand(journal, turn.name) !== undefined;
  // The next writer's work would count as this turn's.
  const isUnsaved = isSnapshotDue(journal, turn.name);
  const keeps = pauseRule(standing.reason)?.keeps ?? 'workspace';
  if (keeps !== 'permit_and_workspace') {
    updateTurn(journal, turn.name, {
      permit: 0,
      locked: keeps === 'workspace' || isLive || isUnsaved ? turn.locked : 0,
    });
  }
  if (notice) postNotice(journal, turn, notice, standing);
  if (standing.state === 'held' && turn.state !== 'held' && turn.placed) {
    for (const behind of turnsBehind(journal, settings, turn.name)) journal.touch(behind);
  }
}

/** Takes a permit, and the workspace if the turn writes. False if something is ahead of it. */
export function take(journal: Journal, settings: HostSettings, turn: StoredTurn): boolean {
  if (blockerOf(journal, settings, turn) !== null) return false;
  updateTurn(journal, turn.name, { permit: 1, locked: writes(settings, turn) ? 1 : turn.locked });
  setStatus(journal, settings, turn, plainStatus('running'));
  return true;
}

/** Done along with whatever lets a turn go on, so that its sender never reads a state that is already over. */
export function takeOrQueue(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  const blocker = blockerOf(journal, settings, turn);
  if (blocker === null) take(journal, settings, turn);
  else setStatus(journal, settings, turn, { ...plainStatus('queued'), reason: blocker.reason, blockedBy: blocker.by });
}

/** For a turn that no longer waits for its dependencies. */
export function joinLine(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  journal.append(turn.name, 'joined', 'joined_line', {});
  updateTurn(journal, turn.name, { awaits: 0 });
  advance(journal, turn.conversation);
  takeOrQueue(journal, settings, getTurn(journal, turn.name));
}
