import type { JsonValue } from './json';
import type { Note, Status } from './turn';

/** Events with a `seq` come from the journal and are replayed to a stream that reconnects. The rest are live only. */
export type TurnEvent =
  | ({ type: 'state'; seq: number; turn: string } & Status)
  /** Where the turn stands when Temporal or the disk stops it, which cannot be recorded, and when that is over. */
  | ({ type: 'status'; turn: string } & Status)
  /** A whole reply: text, or JSON for a turn with a schema. */
  | { type: 'reply'; seq: number; turn: string; index: number; answer: JsonValue }
  /** What the model sent to the user in mid-run. It is no reply, and not part of one. */
  | { type: 'message'; seq: number; turn: string; text: string; isQuestion: boolean }
  | ({ type: 'note'; seq: number; turn: string } & Note)
  /** The turn handed work on, as the turn `recipient`. */
  | { type: 'handoff'; seq: number; turn: string; to: string; recipient: string }
  /** The host has started a check or a set-up, or that has ended. `outcome` is null at its start. */
  | {
      type: 'check' | 'setup';
      seq: number;
      turn: string;
      command: string;
      outcome: string | null;
      exitCode: number | null;
      output: string | null;
    }
  /** A piece of the message `item`. `phase` is null when the model does not say whether this is its answer. */
  | { type: 'delta'; turn: string; item: string; phase: 'commentary' | 'final_answer' | null; text: string }
  | { type: 'command_started'; turn: string; command: string }
  | { type: 'command_ended'; turn: string; command: string; exitCode: number | null; output: string | null }
  | { type: 'files_changed'; turn: string; paths: string[] };

/** One line of the journal, with its blobs read back in. */
export interface JournalRecord {
  seq: number;
  at: string;
  turn: string;
  /**
   * `admitted` has `text`, `images`, `metadata` and `schema`; `state` a `Standing`; `run_reserved` has `run` and `kind`;
   * `run_ended` has `run`, `outcome`, `error`, `commands` (each a `command` and `exitCode`), `files` and `tokens`.
   */
  type: string;
  key: string;
  data: Record<string, JsonValue>;
}
