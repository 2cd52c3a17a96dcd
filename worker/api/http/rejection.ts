import type { Failure } from '../../../contract/api';
import { Refusal, type RefusalCode } from '../../../contract/refusal';

const STATUS: Record<RefusalCode, number> = { invalid: 400, not_found: 404, conflict: 409, unavailable: 503 };

/** A request that is turned down, as HTTP says it. */
export class Rejection extends Error {
  constructor(
    readonly status: number,
    readonly code: Failure['error']['code'],
    message: string,
  ) {
    super(message);
  }
}

/** Null for a fault of our own. */
export function rejectionOf(error: unknown): Rejection | null {
  if (error instanceof Rejection) return error;
  return error instanceof Refusal ? new Rejection(STATUS[error.code], error.code, error.message) : null;
}
