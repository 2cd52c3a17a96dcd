import { type Access, KINDS } from '../../contract/policy';
import type { RunKind } from '../../contract/states';

export type { Access };

/** What a run of that kind may do in that turn. */
export function accessOf(kind: RunKind, { readOnly }: { readOnly: 0 | 1 }): Access {
  const { access } = KINDS[kind];
  return access === 'agent' && readOnly ? 'read-only' : access;
}
