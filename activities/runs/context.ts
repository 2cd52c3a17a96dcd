import type { HostSettings } from '../journal/host-settings';
import { settingsOfTurn, valuesOf } from '../journal/requests/overrides';
import { questionBefore } from '../journal/runs/questions';
import type { SentRun } from '../journal/runs/runs';
import type { Journal } from '../journal/store/journal';
import { conversationOf, getTurn, type StoredTurn } from '../journal/store/turns';
import { Refused } from './obstructed';
import type { RunContext, TurnContext } from './runner';

/** All that a runner is told of a turn, since it does not read the journal. */
export function contextOf(journal: Journal, settings: HostSettings, name: string): TurnContext {
  const turn = getTurn(journal, name);
  return { turn, conversation: conversationOf(journal, turn), agent: settingsOfTurn(journal, settings, turn) };
}

export function requireValues(journal: Journal, turn: StoredTurn): void {
  if (valuesOf(journal, turn) !== null) return;
  const lost = "The values of the request's variables are gone from the home folder. Send the request again.";
  throw new Refused(lost, lost);
}

export function runContextOf(journal: Journal, settings: HostSettings, run: SentRun): RunContext {
  return { ...contextOf(journal, settings, run.turn), run, earlierQuestion: questionBefore(journal, run) };
}
