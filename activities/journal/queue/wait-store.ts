/** The rows of the table `gates`: one for each shared wait that is in force. */
import type { QuotaWait, SharedWait, SharedWaits } from '../../../contract/facts';
import { type Journal, stored } from '../store/journal';
import type { HostSettings } from '../host-settings';

export type WaitKind = keyof SharedWaits;

/** A model that has a limit of its own has a gate of its own. */
export type WaitKey = WaitKind | `quota/${string}`;

type Derived = 'first' | 'attended';

export type StoredWait = Omit<SharedWait, Derived> & Partial<Omit<QuotaWait, keyof SharedWait>> & { sentAt: number };

export type StoredWaits = Map<WaitKey, StoredWait>;

export const WAIT_KINDS = ['login', 'quota', 'provider'] as const;

export function storedWaits(journal: Journal): StoredWaits {
  const rows = journal.all<{ kind: WaitKey; gate: string }>('SELECT * FROM gates');
  return new Map(rows.map((row) => [row.kind, stored<StoredWait>(row.gate)]));
}

export function saveWait(journal: Journal, key: WaitKey, shared: StoredWait): void {
  journal.run('INSERT OR REPLACE INTO gates VALUES (?, ?)', key, JSON.stringify(shared));
}

export function endSharedWait(journal: Journal, key: WaitKey): void {
  journal.run('DELETE FROM gates WHERE kind = ?', key);
}

/** The gate of that kind which is in an agent's way, if it is closed. */
export function keyFor(
  journal: Journal,
  settings: HostSettings,
  gates: StoredWaits,
  kind: WaitKind,
  agent: string,
): WaitKey {
  const model = settings.agents.get(agent)?.model ?? null;
  const isIts = ({ bucket }: StoredWait): boolean => (model === null ? !!bucket?.isDefault : bucket?.model === model);
  return (kind === 'quota' ? [...gates].find(([, shared]) => isIts(shared))?.[0] : undefined) ?? kind;
}

export function waitKeyOf(journal: Journal, settings: HostSettings, kind: WaitKind, agent: string): WaitKey {
  return keyFor(journal, settings, storedWaits(journal), kind, agent);
}

/** Every gate that is closed, or that a turn could be waiting at. */
export function waitKeys(journal: Journal): WaitKey[] {
  return [...new Set([...WAIT_KINDS, ...storedWaits(journal).keys()])];
}

export function waitsOf(journal: Journal, settings: HostSettings, agent: string): [WaitKey, StoredWait][] {
  const gates = storedWaits(journal);
  const keys = WAIT_KINDS.map((kind) => keyFor(journal, settings, gates, kind, agent));
  return [...gates].filter(([key]) => keys.includes(key));
}
