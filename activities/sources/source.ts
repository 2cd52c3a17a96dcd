import type { SourceVerdict } from '../../contract/facts';
import type { Message } from '../journal/replies/outbox';
import type { StoredTurn } from '../journal/store/turns';

/** Where requests come from and where their replies go. */
export interface Source {
  /** Is the request still there, unchanged, and from someone who may ask? A guess is `unreachable`, never `current`. */
  check(turn: StoredTurn): Promise<SourceVerdict>;
  /** May be called again at any moment, also after a crash, and must then send nothing twice. */
  deliver(turn: StoredTurn, message: Message): Promise<'done' | 'retry'>;
}
