/** Makes a turn's log into what the page shows. */
import type { LogEntry } from '../../../contract/jobs/log';

/** `index` is the entry's place in the log, or that of its start. */
export interface Item extends LogEntry {
  index: number;
}

/** Commands and patches that follow each other fold into one line. */
export type Block = { kind: 'work'; items: Item[] } | { kind: 'item'; item: Item };

export function blocksOf(log: LogEntry[]): Block[] {
  const blocks: Block[] = [];
  for (const item of itemsOf(log)) {
    const last = blocks.at(-1);
    if (!/^(command|patch)/.test(item.kind)) blocks.push({ kind: 'item', item });
    else if (last?.kind === 'work') last.items.push(item);
    else blocks.push({ kind: 'work', items: [item] });
  }
  return blocks;
}

/** Each thing once: a command's end takes the place of its start, and an answer that of its draft. */
function itemsOf(log: LogEntry[]): Item[] {
  const items = new Map<number, Item>();
  const begun = new Map<string, number[]>();
  let asked: Item | undefined;
  let draft: Item | undefined;
  for (const [index, entry] of log.entries()) {
    const { kind, text, outcome } = entry;
    const start = begun.get(`${kind}_started ${text}`)?.shift();
    const item = { ...entry, index: start ?? index };
    if (kind === 'approval' && outcome !== 'asked') {
      if (asked) asked.outcome = outcome;
      continue;
    }
    if (isSilent(entry)) continue;
    if (kind.endsWith('_started')) begun.set(`${kind} ${text}`, [...(begun.get(`${kind} ${text}`) ?? []), index]);
    if (kind === 'approval') asked = item;
    if (kind === 'answer' && outcome === 'sent' && draft?.text === text) items.delete(draft.index);
    if (kind === 'answer') draft = outcome === 'draft' ? item : undefined;
    items.set(item.index, item);
  }
  return [...items.values()];
}

/** What goes without saying, or is said by another entry. */
function isSilent({ kind, text, outcome }: LogEntry): boolean {
  if (kind === 'run_started') return text === 'first' || text === 'continue';
  if (kind === 'run_ended') return ['completed', 'question', 'stopped', 'usage_limit'].includes(outcome ?? '');
  if (kind === 'state') return !/^(waiting|held|merged|discarded)/.test(text) || /: (approval|question)$/.test(text);
  return false;
}
