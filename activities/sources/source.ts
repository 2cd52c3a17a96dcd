import type { SourceVerdict } from '../../contract/facts';
import type { SourceStatus } from '../../contract/host-api';
import type { Message } from '../journal/replies/outbox';
import type { StoredTurn } from '../journal/store/turns';

/** Where requests come from and where their replies go. Each type of source is listed in `worker/sources.ts`. */
export interface Source {
  /** Begins to take requests. Each is admitted with an `Origin` of this source's type. */
  start?(): void;
  close?(): void;
  /** Is the request still there, unchanged, and from someone who may ask? A guess is `unreachable`, never `current`. */
  check(turn: StoredTurn): Promise<SourceVerdict>;
  /** May be called again at any moment, also after a crash, and must then send nothing twice. */
  deliver(turn: StoredTurn, message: Message): Promise<'done' | 'retry'>;
  /** For a source that delivers in parts: a person has asked to have some sent again. */
  resend?(): void;
  /** Its lines in `turnkeep status`. */
  status?(): SourceStatus[];
}

/** By the `type` of a turn's origin. */
export type Sources = Record<string, Source>;
