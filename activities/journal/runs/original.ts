/** The private record of an answer whose brief needs repair. `journal` names its hash and never prints it. */
import type { Facts } from '../../../contract/facts';
import type { BlobRef } from '../../../contract/turn';
import { type Journal, stored } from '../store/journal';

export interface Original {
  answers: { run: string; nativeId: string; answer: string }[];
  /** Each brief as text: what the repair must keep as `context`. */
  handoffs: { to: string; asText: string }[];
}

type StoredOriginal = { original: BlobRef } | { errorType: string };

/** An error's message could quote the answer, so only its type is kept. */
export function keepOriginal(journal: Journal, turn: string, original: Original): void {
  if (journal.record(turn, 'original')) return;
  let record: StoredOriginal;
  try {
    record = { original: journal.blobs.put(Buffer.from(JSON.stringify(original))) };
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    record = { errorType: code ?? name };
  }
  journal.append(turn, 'original', 'original' in record ? 'original_kept' : 'original_not_kept', record);
}

export function originalFacts(journal: Journal, turn: string): Facts['original'] {
  const record = stored<StoredOriginal>(journal.record(turn, 'original')?.data);
  if (!record) return null;
  if ('errorType' in record) return { kept: false, errorType: record.errorType };
  return journal.blobs.isWhole(record.original) ? { kept: true } : { kept: false, errorType: 'damaged' };
}

export function readOriginal(journal: Journal, turn: string): Original {
  const record = stored<StoredOriginal>(journal.record(turn, 'original')?.data);
  if (!record || !('original' in record)) throw new Error(`${turn} has no record to repair from.`);
  return stored<Original>(journal.blobs.text(record.original));
}
