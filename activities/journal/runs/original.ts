/** The private record of an answer whose brief needs repair. `journal` names its hash and never prints it. */
import { diskFaultOf } from '../../../contract/disk-faults';
import type { Facts } from '../../../contract/facts';
import type { BlobRef } from '../../../contract/turn';
import { type Journal, stored } from '../store/journal';
import { dataOf } from '../store/records';

export interface Original {
  answers: { run: string; nativeId: string; answer: string }[];
  /** Each brief as text: what the repair must keep as `context`. */
  handoffs: { to: string; asText: string }[];
}

/** An error's message could quote the answer, so only its type is kept. A full disk is waited for, as in any step. */
export function keepOriginal(journal: Journal, turn: string, original: Original): void {
  if (journal.record(turn, 'original')) return;
  let blob: BlobRef;
  try {
    blob = journal.blobs.put(Buffer.from(JSON.stringify(original)));
  } catch (error) {
    if (diskFaultOf(error) === 'full') throw error;
    const { code, name } = error as NodeJS.ErrnoException;
    journal.append(turn, 'original', 'original_not_kept', { errorType: code ?? name });
    return;
  }
  journal.append(turn, 'original', 'original_kept', { original: blob });
}

export function originalFacts(journal: Journal, turn: string): Facts['original'] {
  const record = journal.record(turn, 'original');
  if (record?.type === 'original_not_kept') return { kept: false, errorType: dataOf(record).errorType };
  if (record?.type !== 'original_kept') return null;
  return journal.blobs.isWhole(dataOf(record).original) ? { kept: true } : { kept: false, errorType: 'damaged' };
}

export function readOriginal(journal: Journal, turn: string): Original {
  const kept = journal.data(turn, 'original', 'original_kept');
  if (!kept) throw new Error(`${turn} has no record to repair from.`);
  return stored<Original>(journal.blobs.text(kept.original));
}
