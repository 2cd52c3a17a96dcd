import { spend, spentBy } from '../journal/jobs/spending';
import type { LogItem } from '../journal/log/log';
import { withoutValues } from '../journal/requests/overrides';
import { sha256 } from '../os/sha256';
import type { Journal } from '../journal/store/journal';
import { getTurn } from '../journal/store/turns';
import type { SnapshotStore } from '../snapshots/store';

const KEPT_LENGTH = 120;

/** Counts how many times in a row one command has failed with no file changed. Call it for each item, in order. */
export async function countRepeats(
  journal: Journal,
  snapshots: SnapshotStore,
  name: string,
  item: LogItem,
): Promise<void> {
  if (item.kind !== 'command' && item.kind !== 'patch') return;
  const turn = getTurn(journal, name);
  const before = spentBy(turn).repeats;
  if (item.kind === 'patch' || !item.exitCode) {
    if (before) spend(journal, name, () => ({ repeats: null }));
    return;
  }
  const hash = sha256(item.text);
  const isAgain = before?.hash === hash;
  // Most failures are not repeated, and are not worth a look at every file.
  const files = isAgain ? await snapshots.fingerprint(turn.workspace) : null;
  const count = isAgain && (before.files ?? files) === files ? before.count + 1 : 1;
  const command = withoutValues(journal, turn, item.text).slice(0, KEPT_LENGTH).toWellFormed();
  spend(journal, name, () => ({ repeats: { command, hash, count, files } }));
}
