/** The page's own addresses. They are in the fragment, so the host serves one file for all of them. */
import { navigate } from 'wouter/use-hash-location';
import { NAME } from '../../contract/names';

export type Place =
  { screen: 'inbox' | 'host' } | { screen: 'conversation' | 'changes'; conversation: string; turn: string | undefined };

/** Names go into the paths of calls to the host, so an address with anything else in them leads to the inbox. */
export function placeAt(path: string): Place {
  const [, screen, conversation = '', id] = path.split('/');
  if (screen === 'host') return { screen };
  const isNamed = NAME.test(conversation) && (id === undefined || NAME.test(id));
  if (!isNamed || (screen !== 'conversation' && screen !== 'changes')) return { screen: 'inbox' };
  return { screen, conversation, turn: id && `${conversation}/${id}` };
}

/** `name` is a conversation's or a turn's. */
export function addressOf(screen: 'conversation' | 'changes', name: string): string {
  return `#/${screen}/${name}`;
}

export function goTo(address: string): void {
  navigate(address);
}
