import { isFinal } from '../../contract/states';
import type { TurnView } from '../../contract/turn';

export const EXIT = { ok: 0, otherEnding: 1, refused: 2, held: 3, notKnownYet: 4, interrupted: 130 } as const;

export function needsPerson({ state, behindHold }: TurnView): boolean {
  return state === 'held' || (state === 'queued' && behindHold !== null);
}

/** It has completed, and its conversation has not gone on. */
export function endsOnQuestion(view: TurnView): view is TurnView & { question: string } {
  return view.state === 'completed' && !!view.question && view.next !== null;
}

export function exitCodeOf(view: TurnView): number {
  if (view.state === 'completed') return EXIT.ok;
  if (isFinal(view.state)) return EXIT.otherEnding;
  return needsPerson(view) ? EXIT.held : EXIT.notKnownYet;
}
