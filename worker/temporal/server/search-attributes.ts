import type { ConnectionLike } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../../contract/temporal';

const NAMES = Object.values(SEARCH_ATTRIBUTES);
/** gRPC's CANCELLED, DEADLINE_EXCEEDED and UNAVAILABLE: the server gave no answer, so it has not said no. */
const NO_ANSWER: unknown[] = [1, 4, 14];

type Services = Pick<ConnectionLike, 'workflowService' | 'operatorService'>;

/** Whether a turn may set our search attributes, after registering those that are missing where we may. */
export async function ensureSearchAttributes(connection: Services, namespace: string): Promise<boolean> {
  if (await hasSearchAttributes(connection, namespace)) return true;
  const { temporal } = (await import('@temporalio/proto')).default;
  const keyword = temporal.api.enums.v1.IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD;
  // One at a time, because some servers refuse a whole request in which one name exists already.
  for (const name of NAMES) {
    await granted(connection.operatorService.addSearchAttributes({ namespace, searchAttributes: { [name]: keyword } }));
  }
  return hasSearchAttributes(connection, namespace);
}

/** Asks by a query, which fails on an unknown attribute and needs none of an operator's rights. */
export function hasSearchAttributes(connection: Services, namespace: string): Promise<boolean> {
  const query = NAMES.map((name) => `${name} = '-'`).join(' AND ');
  return granted(connection.workflowService.countWorkflowExecutions({ namespace, query }));
}

async function granted(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (NO_ANSWER.includes((error as { code?: unknown }).code)) throw error;
    return false;
  }
}
