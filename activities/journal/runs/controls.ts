/** What people do to a turn: stop it, edit its request, or resume it. */
import { checkText } from '../../../contract/jobs/limits';
import { Refusal } from '../../../contract/refusal';
import { renewBudget } from '../jobs/spending';
import { descendantsOf } from './handoffs';
import type { Journal } from '../store/journal';
import { takeOrQueue } from '../queue/status';
import { getTurn, type StoredTurn, updateTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';

/** Ends a turn and those that it handed on. A cause other than `stop` ends them as `withdrawn`. */
export function stop(journal: Journal, name: string, cause: NonNullable<StoredTurn['stop']> = 'stop'): void {
  journal.write(() => {
    for (const turn of [name, ...descendantsOf(journal, name)].map((each) => getTurn(journal, each))) {
      if (recordStop(journal, turn, cause, name)) journal.touch(turn.name, 'stop');
    }
  });
}

/** False if the turn is stopped or over already. */
export function recordStop(
  journal: Journal,
  turn: StoredTurn,
  cause: NonNullable<StoredTurn['stop']>,
  through: string,
): boolean {
  if (turn.stop !== null || turn.endedAt !== null) return false;
  journal.append(turn.name, 'stop', 'stop', { cause, through });
  updateTurn(journal, turn.name, { stop: cause });
  return true;
}

export function noteHalted(journal: Journal, turn: string): void {
  journal.write(() => {
    journal.append(turn, 'halted', 'halted', {});
    updateTurn(journal, turn, { halted: 1 });
  });
}

/** No further run or handoff starts after this. */
export function noteEdited(journal: Journal, name: string): void {
  journal.write(() => {
    const turn = getTurn(journal, name);
    if (turn.edited || turn.endedAt !== null) return;
    journal.append(name, 'edited', 'edited', {});
    updateTurn(journal, name, { edited: 1 });
    journal.touch(name);
  });
}

export function resume(
  journal: Journal,
  settings: HostSettings,
  name: string,
  id: string,
  text: string | undefined,
): void {
  if (text !== undefined) checkText(text, { mayBeBlank: false });
  journal.write(() => {
    const turn = getTurn(journal, name);
    if (journal.record(name, `resume/${id}`)) return;
    if (turn.reason === 'approval') {
      throw new Refusal(
        'conflict',
        `${name} asks for approval. Answer with \`turnkeep approve\` or \`turnkeep deny\`.`,
      );
    }
    if ((turn.state !== 'held' && turn.state !== 'waiting') || turn.reason === null || turn.stop !== null) {
      throw new Refusal(
        'conflict',
        `${name} is ${turn.stop && !turn.endedAt ? 'stopping' : turn.state}, so there is nothing to resume.`,
      );
    }
    if (turn.reason === 'question' && text === undefined) {
      throw new Refusal('invalid', `${name} waits for the answer to a question. Give it as the text of the resume.`);
    }
    const record = { reason: turn.reason, text: text === undefined ? null : journal.blobs.carry(text) };
    journal.append(name, `resume/${id}`, 'resume', record);
    if (turn.reason === 'limit') renewBudget(journal, name);
    if (turn.placed) takeOrQueue(journal, settings, turn);
    journal.touch(name);
  });
}
