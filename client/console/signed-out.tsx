import { type ReactNode, useEffect } from 'react';
import { queries } from './host/queries';
import { Logo } from './parts/logo';
import { Problem } from './parts/problem';

export function SignedOut({ linkProblem }: { linkProblem: string | null }): ReactNode {
  useEffect(() => queries.clear(), []);
  return (
    <main className="empty signed-out">
      <Logo />
      <h1>You are signed out</h1>
      <p>This browser has no session, or its session has ended. Run this on the host to sign in:</p>
      <pre className="code">turnkeep ui</pre>
      <p>This tab then goes on where it was, with what you had typed.</p>
      <Problem text={linkProblem} />
    </main>
  );
}
