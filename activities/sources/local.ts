import type { SourceVerdict } from '../../contract/facts';
import { mayHandTo } from '../journal/runs/handoffs';
import type { Journal } from '../journal/store/journal';
import { requestOf } from '../journal/requests/stored-request';
import { getTurn, type StoredTurn } from '../journal/store/turns';
import type { Source } from './source';
import type { HostSettings } from '../journal/host-settings';

/** Anyone who reaches the host may ask its agents. A handed-on turn also needs each handoff above it to be allowed. */
export function mayStillAsk(journal: Journal, settings: HostSettings, turn: StoredTurn): boolean {
  if (turn.parent === null) return settings.agents.has(turn.agent);
  const parent = getTurn(journal, turn.parent);
  return mayHandTo(settings, parent.agent, turn.agent) && mayStillAsk(journal, settings, parent);
}

/** The CLI, the SDK and Temporal leave their request with us, so the stored copy is the source. */
export function localVerdict(journal: Journal, settings: HostSettings, turn: StoredTurn): SourceVerdict {
  if (!mayStillAsk(journal, settings, turn)) return 'forbidden';
  const { text } = requestOf(journal, turn.name);
  // A file that is missing may be put back. The step that needs it holds the turn until then.
  return typeof text === 'string' || !journal.blobs.has(text) || journal.blobs.isWhole(text) ? 'current' : 'edited';
}

/** Their replies are read from the journal, so there is nothing to deliver. */
export function localSource(journal: Journal, settings: () => HostSettings): Source {
  return {
    check: (turn) => Promise.resolve(localVerdict(journal, settings(), turn)),
    deliver: () => Promise.resolve('done'),
  };
}
