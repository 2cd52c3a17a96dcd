import { EventEmitter } from 'node:events';
import type { Journal } from '../../activities/journal/store/journal';
import type { HostApi } from '../../contract/host-api';
import type { TurnEvent } from '../../contract/events';
import type { HostEvents } from '../../activities/journal/host-events';
import { eventOf } from '../../activities/journal/reading/events';

/** No turn has this name. */
const EVERY_TURN = '*';

/** Passes a turn's events, live and journalled, to its subscribers. */
export class TurnEvents {
  private readonly events = new EventEmitter<Record<string, [TurnEvent]>>().setMaxListeners(0);

  constructor(journal: Journal, events: HostEvents) {
    events.on('record', (record) => {
      const event =
        this.events.listenerCount(record.turn) + this.events.listenerCount(EVERY_TURN) > 0 && eventOf(journal, record);
      if (event) this.publish(event);
    });
  }

  readonly publish = (event: TurnEvent): void => {
    this.events.emit(event.turn, event);
    this.events.emit(EVERY_TURN, event);
  };

  readonly subscribe: HostApi['subscribe'] = (turn, listener) => {
    this.events.on(turn ?? EVERY_TURN, listener);
    return () => void this.events.off(turn ?? EVERY_TURN, listener);
  };
}
