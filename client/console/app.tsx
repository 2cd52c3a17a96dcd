import { useQuery } from '@tanstack/react-query';
import { Unplug } from 'lucide-react';
import { type ReactNode, useEffect, useLayoutEffect, useState } from 'react';
import { useHashLocation } from 'wouter/use-hash-location';
import { goTo, type Place, placeAt } from './addresses';
import { Health } from './health/health';
import { useHostEvents } from './host/events';
import { queries } from './host/queries';
import { useSession } from './host/session';
import { NO_FILTER } from './inbox/filters';
import { Inbox } from './inbox/inbox';
import { useKeys } from './keys';
import { NewJob } from './new-job/new-job';
import { Boundary } from './parts/boundary';
import { Button } from './parts/button';
import { Problem } from './parts/problem';
import { Toasts } from './parts/toast';
import { Shortcuts } from './shortcuts';
import { SignedOut } from './signed-out';
import { useStored } from './stored';
import { TopBar } from './top-bar';

/** Markdown and the highlighter are half of the code, and the inbox needs neither. */
const JOB_SCREEN = { queryKey: ['code'], queryFn: () => import('./conversation/job'), gcTime: Infinity };
const PRELOAD_MS = 1000;

export function App({ linkProblem }: { linkProblem: string | null }): ReactNode {
  const session = useSession();
  const [theme] = useStored<string | null>('theme', null);
  const [needsYou] = useStored('needsYou', 0);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme ?? '';
  }, [theme]);
  useEffect(() => {
    document.title = session !== null && needsYou > 0 ? `(${needsYou}) Turnkeep` : 'Turnkeep';
  }, [session, needsYou]);
  return session === null ? <SignedOut linkProblem={linkProblem} /> : <Console needsYou={needsYou} />;
}

function Console({ needsYou }: { needsYou: number }): ReactNode {
  const [path] = useHashLocation();
  const place = placeAt(path);
  const isAway = useHostEvents('conversation' in place ? place.conversation : undefined);
  const [dialog, setDialog] = useState<'new-job' | 'shortcuts' | null>(null);
  const [filter, setFilter] = useState(NO_FILTER);
  const close = (): void => setDialog(null);
  const newJob = (): void => setDialog('new-job');
  useKeys({ n: newJob, '?': () => setDialog('shortcuts'), i: () => goTo('#/'), h: () => goTo('#/host') });
  useEffect(() => {
    const timer = setTimeout(() => void queries.query(JOB_SCREEN).catch(() => undefined), PRELOAD_MS);
    return () => clearTimeout(timer);
  }, []);

  return (
    <>
      <TopBar screen={place.screen} needsYou={needsYou} onNewJob={newJob} onShortcuts={() => setDialog('shortcuts')} />
      <main>
        {isAway && (
          <div role="alert" className="away">
            <Unplug />
            <p>
              The host is away. This page reconnects by itself, and keeps what you type. To start it:{' '}
              <code>turnkeep up</code>
            </p>
          </div>
        )}
        <Boundary key={'conversation' in place ? place.conversation : place.screen} fallback={<Broken />}>
          {place.screen === 'inbox' && <Inbox filter={filter} setFilter={setFilter} onNewJob={newJob} />}
          {place.screen === 'host' && <Health />}
          {'conversation' in place && <LoadedJob place={place} />}
        </Boundary>
      </main>
      {dialog === 'new-job' && <NewJob onClose={close} />}
      {dialog === 'shortcuts' && <Shortcuts onClose={close} />}
      <Toasts />
    </>
  );
}

function LoadedJob({ place }: { place: Extract<Place, { conversation: string }> }): ReactNode {
  const { data, isError } = useQuery(JOB_SCREEN);
  return data ? <data.Job {...place} /> : isError && <Broken />;
}

function Broken(): ReactNode {
  return (
    <div className="column page">
      <Problem text="This screen could not be shown. What you typed is kept.">
        <Button look="small" onClick={() => location.reload()}>
          Reload
        </Button>
      </Problem>
    </div>
  );
}
