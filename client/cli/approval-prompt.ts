import { createInterface } from 'node:readline';
import { Mutex } from 'async-mutex';
import { messageOf } from '../../contract/refusal';
import type { Approval } from '../../contract/turn';
import type { Turn } from '../turn';
import { tell } from './output/terminal';
import { approvalText } from './output/wording';

const terminal = new Mutex();

/**
 * Asks the person at the terminal, one approval at a time, and passes the answer on. `signal` withdraws the question.
 * Resolves with false if they left it unanswered.
 */
export function promptFor(turn: Turn, approval: Approval, signal: AbortSignal): Promise<boolean> {
  return terminal.runExclusive(async () => {
    const isApproved = signal.aborted ? null : await question(turn.name, approval, signal);
    if (isApproved === null) return signal.aborted;
    try {
      await (isApproved ? turn.approve(approval.id) : turn.deny(approval.id));
      return true;
    } catch (error) {
      tell(messageOf(error), 'red');
      return signal.aborted;
    }
  });
}

/** Only a plain yes or no counts: a stray Enter, typed while the turn ran, must decide nothing. */
async function question(turn: string, approval: Approval, signal: AbortSignal): Promise<boolean | null> {
  if (process.stdin.readableEnded) return null;
  tell(approvalText(approval), 'yellow');
  const ask = (): boolean => process.stderr.write(`Allow this for ${turn}? [y/n] `);
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    ask();
    for await (const line of lines) {
      if (/^\s*(y|yes|n|no)\s*$/i.test(line)) return /y/i.test(line);
      ask();
    }
    tell('');
    return null;
  } finally {
    lines.close();
  }
}
