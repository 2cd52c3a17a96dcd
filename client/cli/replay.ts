/** A turn's stream replays its past, which is old news to a command that has read where the turn stands. */
import type { Status, TurnView } from '../../contract/turn';

/** A fault of the machine can cost a turn many tries before its first run. */
export function hasPast({ runs, state, reason }: TurnView): boolean {
  return runs.length > 0 || (state === 'waiting' && reason === 'host');
}

/** A check that changes nothing leaves no record, so the known status may never come. A later check is news too. */
export function endsPast(event: Status, known: Status): boolean {
  if (event.state === known.state && event.reason === known.reason && event.nextCheckAt === known.nextCheckAt)
    return true;
  return Date.parse(event.nextCheckAt ?? '') > Date.parse(known.nextCheckAt ?? '');
}
