/** While the host cannot record or decide anything, the journal's word on an open turn is out of date. */
import type { Problem, Reader, TurnFilter } from '../../contract/host-api';
import { isFinal, OPEN_STATES } from '../../contract/states';
import type { Status, TurnView } from '../../contract/turn';

const EVERY = 1_000_000;

function stalledStatus({ reason, detail, next }: Problem): Status {
  return { state: 'waiting', reason, detail, next, nextCheckAt: null, expectedResetAt: null, blockedBy: null };
}

/** A turn that needs a person goes on saying so. */
export function overlay<View extends Status & { behindHold?: string | null }>(view: View, stall: Problem | null): View {
  if (stall === null || isFinal(view.state) || view.state === 'held' || view.behindHold) return view;
  return { ...view, ...stalledStatus(stall) };
}

/** Shows the turns that would otherwise move as waiting for what keeps them from it. */
export function withStall(reader: Reader, stallOf: () => Problem | null): Reader {
  const list = (filter: TurnFilter): TurnView[] => {
    const stall = stallOf();
    const { states, limit } = filter;
    if (stall === null || states === undefined) return reader.list(filter).map((view) => overlay(view, stall));
    const open = reader.list({ ...filter, states: [...OPEN_STATES], limit: EVERY }).map((view) => overlay(view, stall));
    const ended = reader.list({ ...filter, states: states.filter(isFinal) });
    return [...open.filter(({ state }) => states.includes(state)), ...ended].slice(0, limit);
  };
  return { ...reader, list, show: (turn) => overlay(reader.show(turn), stallOf()) };
}
