import { randomUUID } from 'node:crypto';
import { outputItem } from '../../testkit';

/** A call of one of the tools that Codex offers in a namespace, outside scripts. */
export const callIn = (namespace: string, name: string, args: object) =>
  outputItem({
    type: 'function_call',
    call_id: `call_${randomUUID()}`,
    namespace,
    name,
    arguments: JSON.stringify(args),
  });
export const sleepFor = (ms: number) => callIn('clock', 'sleep', { duration_ms: ms });
