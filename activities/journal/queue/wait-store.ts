/** The rows of the table `gates`: one for each shared wait that is in force. */
import type { QuotaWait, SharedWait } from '../../../contract/facts';
import { type Journal, stored } from '../store/journal';
import type { HostSettings } from '../host-settings';
import { type WaitKind, WAIT_KINDS } from '../../../contract/policy';
import { type Asker, modelOfTurn } from '../requests/overrides';

/** A model that has a limit of its own has a quota wait of its own. */
export type WaitKey = WaitKind | `quota/${string}`;

type Derived = 'first' | 'attended';

export type StoredWait = Omit<SharedWait, Derived> & Partial<Omit<QuotaWait, keyof SharedWait>> & { sentAt: number };

export type StoredWaits = Map<WaitKey, StoredWait>;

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

/** The key of the wait of that kind which would apply to a turn, whether or not it is in force. */
export function keyFor(settings: HostSettings, waits: StoredWaits, kind: WaitKind, turn: Asker): WaitKey {
  const model = modelOfTurn(settings, turn);
  const isIts = ({ bucket }: StoredWait): boolean => (model === null ? !!bucket?.isDefault : bucket?.model === model);
  return (kind === 'quota' ? [...waits].find(([, shared]) => isIts(shared))?.[0] : undefined) ?? kind;
}

export function waitKeyOf(journal: Journal, settings: HostSettings, kind: WaitKind, turn: Asker): WaitKey {
  return keyFor(settings, storedWaits(journal), kind, turn);
}

/** Every wait that is in force, or that a turn could still be waiting at. */
export function waitKeys(journal: Journal): WaitKey[] {
  return [...new Set([...WAIT_KINDS, ...storedWaits(journal).keys()])];
}

export function waitsOf(journal: Journal, settings: HostSettings, turn: Asker): [WaitKey, StoredWait][] {
  const waits = storedWaits(journal);
  const keys = WAIT_KINDS.map((kind) => keyFor(settings, waits, kind, turn));
  return [...waits].filter(([key]) => keys.includes(key));
}
