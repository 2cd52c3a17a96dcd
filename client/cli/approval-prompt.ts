import { Mutex } from 'async-mutex';
import { messageOf } from '../../contract/refusal';
import type { Approval } from '../../contract/turn';
import type { Turn } from '../turn';
import { tell } from './output/terminal';
import { approvalText } from './output/wording';
import { yesOrNo } from './yes-or-no';

const terminal = new Mutex();

/**
 * Asks the person at the terminal, one approval at a time, and passes the answer on. `signal` withdraws the question.
 * Resolves with false if they left it unanswered.
 */
export function promptFor(turn: Turn, approval: Approval, signal: AbortSignal): Promise<boolean> {
  return terminal.runExclusive(async () => {
    const isApproved = signal.aborted
      ? null
      : await yesOrNo(approvalText(approval), `Allow this for ${turn.name}?`, signal);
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
