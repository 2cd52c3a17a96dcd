/** What a runner reports of a run that is over. `result.ts` makes the journal's record of it. */
import type { Ending } from '../../contract/facts';
import type { Aside } from '../journal/replies/outbox';
import type { RunResult } from '../journal/runs/run-ending';

export interface RunFailure extends Pick<RunResult, 'resetAt' | 'limitId' | 'renewedLogin'> {
  ending: Pick<Ending, 'outcome' | 'error' | 'cause' | 'providerWasUp' | 'retryAt'>;
}

/** What the model said to the user. */
export interface Speech {
  /** As written, with its report block. */
  answer: string | null;
  /** How many messages could have been the final answer. */
  finalAnswers: number;
  /** What came ahead of the answer, in order: messages of their own, and parts of the answer. */
  earlier: (Aside & { isPart: boolean })[];
  /** What the model has asked since the user last spoke. */
  openQuestion: string | null;
  /** The same, or else its last message since then: what a run that only slept was waiting for a reply to. */
  awaitsReplyTo: string | null;
}

export interface RunReport extends Pick<
  RunResult,
  'tokens' | 'files' | 'commands' | 'log' | 'clientIds' | 'usedTools' | 'leftScripts'
> {
  /** Null when the program knows of no such run. */
  nativeId: string | null;
  /** How the program itself ended the run. Null if it was cut short, or never began. */
  end: 'completed' | RunFailure | null;
  evidence: Pick<Ending, 'trace' | 'output' | 'progress' | 'endedCalls' | 'mayLackLines' | 'openCalls' | 'background'>;
  speech: Speech;
  /** Every step that was not a message or reasoning. Null when they cannot be counted. */
  toolSteps: number | null;
}

/** What a thread's log has of one run now. */
export interface Kept {
  /** Those that the model was given as the user's. */
  texts: string[];
  hasImage: boolean;
  endedCalls: number;
  hasEnd: boolean;
}

/** A run as its thread has it now. */
export interface PastAnswer {
  nativeId: string;
  completed: boolean;
  clientIds: string[];
  speech: Speech;
}
