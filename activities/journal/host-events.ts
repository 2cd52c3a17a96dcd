import { EventEmitter } from 'node:events';
import type { StoredRecord } from './store/records';

/** How the parts of a host hear of each other. The journal reports here once a transaction is on disk. */
export class HostEvents extends EventEmitter<{
  record: [StoredRecord];
  /** A turn was admitted by something other than its own workflow, and needs one. */
  admitted: [turn: string];
  /** Something other than the turn's workflow changed what it should do. `later` is a wake that must not crowd out others. */
  touched: [turn: string, by: 'stop' | 'wake' | 'later'];
  committed: [];
}> {
  constructor() {
    super();
    this.setMaxListeners(0);
  }
}
