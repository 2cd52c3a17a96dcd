import type { ConnectionLike } from '@temporalio/client';
import { CHECK_ATTRIBUTE, SEARCH_ATTRIBUTES } from '../../../contract/temporal';

const NAMES = [...Object.values(SEARCH_ATTRIBUTES), CHECK_ATTRIBUTE];
/** gRPC's CANCELLED, DEADLINE_EXCEEDED and UNAVAILABLE: the server gave no answer, so it has not said no. */
const NO_ANSWER: unknown[] = [1, 4, 14];

type Services = Pick<ConnectionLike, 'workflowService' | 'operatorService'>;

/** Registers our search attributes where we may, and returns those that are still missing. */
export async function ensureSearchAttributes(connection: Services, namespace: string): Promise<string[]> {
  const missing = await missingSearchAttributes(connection, namespace);
  if (missing.length === 0) return [];
  const { temporal } = (await import('@temporalio/proto')).default;
  const keyword = temporal.api.enums.v1.IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD;
  // One at a time, because some servers refuse a whole request in which one name exists already.
  for (const name of missing) {
    await granted(connection.operatorService.addSearchAttributes({ namespace, searchAttributes: { [name]: keyword } }));
  }
  return missingSearchAttributes(connection, namespace);
}

/** Asks by a query, which fails on an unknown attribute and needs none of an operator's rights. */
export async function missingSearchAttributes(connection: Services, namespace: string): Promise<string[]> {
  const hasAll = (names: string[]): Promise<boolean> => {
    const query = names.map((name) => `${name} = '-'`).join(' AND ');
    return granted(connection.workflowService.countWorkflowExecutions({ namespace, query }));
  };
  if (await hasAll(NAMES)) return [];
  const has = await Promise.all(NAMES.map((name) => hasAll([name])));
  return NAMES.filter((_, index) => !has[index]);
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
