import { Bell, BellOff, Keyboard, Plus, SunMoon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Place } from './addresses';
import { useStatus } from './health/health';
import { mayNotify } from './notifications';
import { Button } from './parts/button';
import { Logo } from './parts/logo';
import { toast } from './parts/toast';
import { store, stored, useStored } from './stored';

interface Props {
  screen: Place['screen'];
  needsYou: number;
  onNewJob: () => void;
  onShortcuts: () => void;
}

/** Switching back to the system's own theme follows the system again. */
function switchTheme(): void {
  const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  store('theme', stored<string | null>('theme', null) === other ? null : other);
}

export function TopBar({ screen, needsYou, onNewJob, onShortcuts }: Props): ReactNode {
  const [wantsNotifications, setNotify] = useStored<boolean>('notify', false);
  const notifies = wantsNotifications && mayNotify();
  const status = useStatus().data;
  const isUnwell = !!status?.configError || !!status?.problems?.length || status?.sources.some((each) => each.error);
  const switchNotifications = async (): Promise<void> => {
    if (!notifies && 'Notification' in window) await Notification.requestPermission();
    setNotify(!notifies && mayNotify());
    if (!mayNotify()) toast('The browser does not let this page notify you.');
    else toast(notifies ? 'Notifications are off.' : 'You are told when a turn needs you or ends.');
  };
  return (
    <header className="top">
      <span className="brand">
        <Logo />
        <span className="wide-only">Turnkeep</span>
      </span>
      <nav aria-label="Main">
        <a href="#/" aria-current={screen === 'inbox' ? 'page' : undefined}>
          Inbox {needsYou > 0 && <span className="count urgent">{needsYou}</span>}
        </a>
        <a href="#/host" aria-current={screen === 'host' ? 'page' : undefined}>
          Host {isUnwell && <span className="dot bad" role="img" aria-label="has a problem" />}
        </a>
      </nav>
      <Button
        look="quiet square wide-only"
        aria-label="Keyboard shortcuts"
        title="Keyboard shortcuts"
        onClick={onShortcuts}
      >
        <Keyboard />
      </Button>
      <Button
        look="quiet square"
        aria-label="Notifications"
        title="Notifications"
        aria-pressed={notifies}
        onClick={() => void switchNotifications()}
      >
        {notifies ? <Bell /> : <BellOff />}
      </Button>
      <Button look="quiet square" aria-label="Light or dark" title="Light or dark" onClick={switchTheme}>
        <SunMoon />
      </Button>
      <Button look="primary" aria-label="New job" onClick={onNewJob}>
        <Plus />
        <span className="wide-only">New job</span>
      </Button>
    </header>
  );
}
