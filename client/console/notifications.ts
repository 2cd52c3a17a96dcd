/** The browser's notifications, for a turn that comes to need a person or ends. */
import type { TurnSummary } from '../../contract/console';
import { addressOf, goTo } from './addresses';
import { standingOf } from './standing';
import { stored } from './stored';

const openedAt = Date.now();
const told = new Set<string>();

export function mayNotify(): boolean {
  return 'Notification' in window && Notification.permission === 'granted';
}

export function notifyOf(summary: TurnSummary): void {
  const { turn, section, since, title } = summary;
  const tag = `${turn} ${since}`;
  if ((section !== 'needs_you' && section !== 'to_review') || Date.parse(since) < openedAt || told.has(tag)) return;
  told.add(tag);
  if (!stored<boolean>('notify', false) || !mayNotify() || document.hasFocus()) return;
  try {
    new Notification(standingOf(summary).words, { body: title, tag }).onclick = () => {
      window.focus();
      goTo(addressOf('conversation', turn));
    };
  } catch {
    // A phone's browser notifies only from a service worker.
  }
}
