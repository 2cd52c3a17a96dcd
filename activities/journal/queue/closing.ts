/** The ways in which a turn leaves its conversation. */
import type { Closing } from '../../../contract/steps';
import { blockHandoff, handoffsOf } from '../runs/handoffs';
import { type Journal, JournalRefusal } from '../store/journal';
import { emptyOutbox, postNotice, repliesOf } from '../replies/outbox';
import { firstAwaitingRank } from './dependencies';
import { advance, blockerOf, nextSeq, turnAfter } from './queue';
import { liveCommand } from '../jobs/commands';
import { liveRun } from '../runs/runs';
import { plainStatus, setStatus, takeOrQueue } from './status';
import { queueLeftoverSteers } from '../requests/steers';
import { orderedImageHash, requestOf } from '../requests/stored-request';
import { getTurn, type StoredTurn, updateTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';
import type { RecordData } from '../store/record-types';
import { dropValuesOfEndedTurns, overridesOf } from '../requests/overrides';

/** Gives up the place, the workspace and the permit. */
export function release(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  if (liveRun(journal, turn.name) ?? liveCommand(journal, turn.name))
    throw new JournalRefusal('out_of_phase', `${turn.name} still has a live run or command.`);
  // While it is still placed, so that the steers line up ahead of the turns that were behind it.
  if (turn.placed) queueLeftoverSteers(journal, settings, turn);
  updateTurn(journal, turn.name, { placed: 0, permit: 0, locked: 0, obstacle: null });
  advance(journal, turn.conversation);
  // The turn behind it now waits for something else. One that is free to go is woken anyway.
  const next = turn.placed ? turnAfter(journal, turn) : undefined;
  if (next && blockerOf(journal, settings, next)) journal.touch(next.name);
}

export function releaseAndGoOn(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  release(journal, settings, turn);
  journal.append(turn.name, 'released', 'released', {});
  setStatus(journal, settings, turn, plainStatus('running'));
}

export function finish(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  { standing, pendingHandoffs, tellsAudience }: Closing,
): void {
  release(journal, settings, turn);
  const reason = standing.detail ?? `The turn is ${standing.state}.`;
  for (const { index } of handoffsOf(journal, turn.name).filter(({ state }) => state === 'pending')) {
    if (pendingHandoffs === 'block') blockHandoff(journal, turn.name, index, reason);
    else journal.update('handoffs', { turn: turn.name, index }, { reason });
  }
  emptyOutbox(journal, turn.name);
  setStatus(journal, settings, turn, standing);
  updateTurn(journal, turn.name, { endedAt: Date.now() });
  if (overridesOf(turn).env) journal.afterCommit(() => dropValuesOfEndedTurns(journal));
  // What it said in mid-run does not show that it is over.
  const isUnanswered =
    standing.state === 'completed' &&
    repliesOf(journal, turn.name).length + handoffsOf(journal, turn.name).length === 0;
  postNotice(journal, turn, { key: 'ending', repeat: false }, standing, tellsAudience || isUnanswered);
}

/** Freezes what was refused, and lets the queue move on. */
export function refuseImages(journal: Journal, settings: HostSettings, turn: StoredTurn, model: string): void {
  const request = requestOf(journal, turn.name);
  const refusal = { model, count: request.images.length, orderedHash: orderedImageHash(request) };
  journal.append(turn.name, 'images/refused', 'images_refused', refusal);
  updateTurn(journal, turn.name, { imagesRefusedAt: Date.now() });
  release(journal, settings, turn);
}

export function imageRefusalOf(journal: Journal, turn: string): RecordData<'images_refused'> | null {
  return journal.data(turn, 'images/refused', 'images_refused');
}

export function rejoinQueue(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  if (turn.imagesRefusedAt === null || turn.imagesRejoined) {
    throw new JournalRefusal('out_of_phase', `${turn.name} has no refusal of images to come back from.`);
  }
  // Behind a turn that waits for it, it would never run.
  const rank = firstAwaitingRank(journal, turn) ?? nextSeq(journal);
  journal.append(turn.name, 'images/rejoined', 'images_rejoined', {});
  updateTurn(journal, turn.name, { imagesRejoined: 1, placed: 1, ready: null, rank });
  advance(journal, turn.conversation);
  takeOrQueue(journal, settings, getTurn(journal, turn.name));
}
