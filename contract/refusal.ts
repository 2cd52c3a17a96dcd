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

export function messageOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
}
