/** Trades the code in a link from `turnkeep ui` for a session. */
import type { SignedIn } from '../../../contract/console';
import { store, useStored } from '../stored';
import { post, request, SESSIONS } from './request';

/** Resolves with why the code in the address did not work, or with null. */
export async function signInFromAddress(): Promise<string | null> {
  const code = /^#code=(.*)/.exec(location.hash)?.[1];
  if (code === undefined) return null;
  history.replaceState(null, '', '#/');
  try {
    store('session', (await post<SignedIn>(SESSIONS, { code })).secret);
    return null;
  } catch (error) {
    return (error as Error).message;
  }
}

export async function signOut(everywhere: boolean): Promise<void> {
  await request(everywhere ? SESSIONS : '/v1/console/session', { method: 'DELETE' });
  store('session', null);
}

export function useSession(): string | null {
  return useStored<string | null>('session', null)[0];
}
