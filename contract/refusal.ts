import { diskFaultOf, diskWords } from './disk-faults';

export type RefusalCode =
  /** Bad input: nothing was stored. */
  | 'invalid'
  /** The id or name is taken by something different: nothing was overwritten. */
  | 'conflict'
  | 'not_found'
  /** Temporal, or something else that the host needs, is away: the same request may be sent again. */
  | 'unavailable';

/** A request that Turnkeep turned down. The message names the cause and is meant for the user. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly code: RefusalCode,
    message: string,
  ) {
    super(message);
  }
}

/** A fault of a disk is put in plain words. */
export function messageOf(error: unknown): string {
  const fault = diskFaultOf(error);
  if (fault !== null) return diskWords(fault, (error as { path?: unknown }).path);
  return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
}
