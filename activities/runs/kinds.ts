/** How each kind of run is sent and heard. */
import type { RunKind } from '../../contract/states';

/** What a run may do. `agent` is all that the agent may, and `inspect` is read-only with no network. */
export type Access = 'inspect' | 'read-only' | 'agent';

interface Traits {
  /** It works on the request: its messages reach the audience, and it takes steers and may ask for approval. */
  works: boolean;
  /** `throwaway` is a new thread with no tools and no workspace. */
  thread: 'conversation' | 'throwaway';
  /** The most that it may do. A read-only turn narrows it. */
  access: Access;
}

const WORK: Traits = { works: true, thread: 'conversation', access: 'agent' };

export const KINDS: Record<RunKind, Traits> = {
  first: WORK,
  continue: WORK,
  remainder: WORK,
  inspect: { works: false, thread: 'conversation', access: 'inspect' },
  repair: { works: false, thread: 'throwaway', access: 'read-only' },
};

export function accessOf(kind: RunKind, { readOnly }: { readOnly: 0 | 1 }): Access {
  const { access } = KINDS[kind];
  return access === 'agent' && readOnly ? 'read-only' : access;
}
