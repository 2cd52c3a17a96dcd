/** What the agent did inside its runs. It is for people: no decision rests on it, and it is kept within a size. */
import type { LogEntry } from '../../../contract/jobs/log';
import { nextSeq } from '../queue/queue';
import { withoutValues } from '../requests/overrides';
import type { SentRun } from '../runs/runs';
import type { Journal } from '../store/journal';
import { getTurn } from '../store/turns';

const MAX_OUTPUT_LENGTH = 16 * 1024;
export const MAX_TEXT_LENGTH = 4000;
/** Past this, a turn's entries keep no output. Past twice this, there are no more. */
const MAX_TURN_BYTES = 8 * 2 ** 20;
const ROW_BYTES = 100;

export interface LogItem extends Partial<Pick<LogEntry, 'output' | 'exitCode' | 'outcome'>> {
  /** Tells it from the others of its kind in the run. */
  id: string;
  kind: Extract<LogEntry['kind'], 'message' | 'command_started' | 'command' | 'patch' | 'note'>;
  text: string;
}

/** The end of a command's output says how it went, and the start of anything else what it is. */
export function clipped(text: string, length: number, keeps: 'start' | 'end'): string {
  if (text.length <= length) return text.toWellFormed();
  const left = `[${(text.length - length).toLocaleString('en-US')} characters left out]`;
  return (
    keeps === 'start' ? `${text.slice(0, length)}\n${left}` : `${left}\n${text.slice(text.length - length)}`
  ).toWellFormed();
}

/** False if the item is there already. */
export function addToLog(journal: Journal, run: Pick<SentRun, 'turn' | 'key'>, item: LogItem): boolean {
  const key = `${run.key}/${item.kind}/${item.id}`;
  if (journal.get('SELECT 1 FROM log WHERE turn = ? AND key = ?', run.turn, key)) return false;
  journal.write(() => {
    const turn = getTurn(journal, run.turn);
    const used =
      journal.get<{ logBytes: number }>('SELECT logBytes FROM turns WHERE name = ?', run.turn)?.logBytes ?? 0;
    if (used >= 2 * MAX_TURN_BYTES) return;
    const { kind, exitCode = null, outcome = null } = item;
    const text = clipped(withoutValues(journal, turn, item.text), MAX_TEXT_LENGTH, 'start');
    const whole = item.output && withoutValues(journal, turn, item.output);
    const output = whole
      ? clipped(whole, used < MAX_TURN_BYTES ? MAX_OUTPUT_LENGTH : 0, kind === 'patch' ? 'start' : 'end')
      : null;
    const logBytes = used + ROW_BYTES + Buffer.byteLength(text + (output ?? ''));
    const place = { turn: run.turn, after: nextSeq(journal) - 1, at: Date.now() };
    journal.insert('log', { ...place, key, kind, text, output, exitCode, outcome });
    if (logBytes >= 2 * MAX_TURN_BYTES)
      journal.insert('log', {
        ...place,
        key: 'full',
        kind: 'note',
        text: 'The log is full. Later commands are left out.',
      });
    journal.update('turns', { name: run.turn }, { logBytes });
  });
  return true;
}

/** What the agent last did or said inside a run. */
export function lastLogged(
  journal: Journal,
  turn: string,
): (Pick<LogItem, 'kind' | 'text'> & { at: number }) | undefined {
  return journal.get("SELECT kind, text, at FROM log WHERE turn = ? AND kind != 'note' ORDER BY id DESC LIMIT 1", turn);
}
