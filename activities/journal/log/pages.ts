/** A turn's records and its log, as one story. */
import type { LogEntry, LogPage } from '../../../contract/jobs/log';
import type { Carried } from '../../../contract/turn';
import { iso } from '../reading/view';
import type { Journal } from '../store/journal';
import { dataOf, type StoredRecord } from '../store/records';
import { getTurn } from '../store/turns';
import { clipped, MAX_TEXT_LENGTH } from './log';

const PAGE_ROWS = 200;
const MAX_WORDS_LENGTH = 64 * 1024;

type Told = Pick<LogEntry, 'kind' | 'text'> & Partial<LogEntry>;
type LogRow = Omit<LogEntry, 'at'> & { id: number; after: number; at: number };

/** A cursor is a journal position, and the id of the last row of the log that came after it. */
export function logPage(journal: Journal, name: string, after = '0.0'): LogPage {
  const ended = getTurn(journal, name).endedAt !== null;
  let [seq = 0, id = 0] = after.split('.').map(Number);
  const recordsSql = 'SELECT * FROM records WHERE turn = ? AND +seq > ? ORDER BY +seq LIMIT ?';
  const records = journal.all<StoredRecord>(recordsSql, name, seq, PAGE_ROWS + 1);
  const rows = journal.all<LogRow>(
    'SELECT * FROM log WHERE turn = ? AND id > ? ORDER BY id LIMIT ?',
    name,
    id,
    PAGE_ROWS + 1,
  );
  const place = (each: StoredRecord | LogRow): number => ('seq' in each ? each.seq : each.after + 0.5);
  const all = [...records, ...rows].sort((a, b) => place(a) - place(b));

  const entries = all.slice(0, PAGE_ROWS).flatMap((each): LogEntry[] => {
    if ('seq' in each) seq = each.seq;
    else id = each.id;
    return ('seq' in each ? toldOf(journal, each) : [each]).map(
      ({ kind, text, output = null, exitCode = null, outcome = null }) => ({
        turn: name,
        at: iso(each.at),
        kind,
        text,
        output,
        exitCode,
        outcome,
      }),
    );
  });
  return { entries, cursor: `${seq}.${id}`, more: all.length > PAGE_ROWS, ended };
}

function toldOf(journal: Journal, record: StoredRecord): Told[] {
  const words = (text: Carried): string => clipped(journal.blobs.shown(text), MAX_WORDS_LENGTH, 'start');
  switch (record.type) {
    case 'admitted': {
      const { text, files = [], quotations = [] } = dataOf(record);
      return [
        { kind: 'request', text: words(text) },
        ...quotations.map(({ author, text }): Told => ({
          kind: 'note',
          text: `Quoted from ${author || 'someone'}: ${clipped(text, MAX_TEXT_LENGTH, 'start')}`,
        })),
        ...files.map(({ name }): Told => ({ kind: 'note', text: `File: ${name}` })),
      ];
    }
    case 'state': {
      const { state, reason, detail } = dataOf(record);
      return [{ kind: 'state', text: reason === null ? state : `${state}: ${reason}`, output: detail }];
    }
    case 'run_sending':
      return [{ kind: 'run_started', text: kindOfRun(dataOf(record).run) }];
    case 'run_ended': {
      const { run, outcome, error, commands } = dataOf(record);
      // A run that an earlier release recorded has its commands only here.
      const isLogged = journal.get("SELECT 1 FROM log WHERE turn = ? AND key GLOB ? || '/*'", record.turn, run);
      const ran = (isLogged ? [] : commands).map(({ command, exitCode }): Told => ({
        kind: 'command',
        text: command,
        exitCode,
        outcome: exitCode === null ? 'cut_short' : 'exited',
      }));
      return [...ran, { kind: 'run_ended', text: kindOfRun(run), outcome, output: error }];
    }
    case 'command_started':
      return [{ kind: `${dataOf(record).kind}_started`, text: dataOf(record).command }];
    case 'command_ended':
      return [{ ...dataOf(record), text: dataOf(record).command }];
    case 'message':
      return [{ kind: 'message', text: words(dataOf(record).text) }];
    case 'draft': {
      const { text } = dataOf(record);
      return text === null ? [] : [{ kind: 'answer', text: words(text), outcome: 'draft' }];
    }
    case 'reply':
      return [{ kind: 'answer', text: words(dataOf(record).text), outcome: 'sent' }];
    case 'approval_asked':
      return [{ kind: 'approval', text: dataOf(record).subject, output: dataOf(record).reason, outcome: 'asked' }];
    case 'approval_answered': {
      const { id, approved } = dataOf(record);
      return [
        { kind: 'approval', text: id, outcome: approved === null ? 'withdrawn' : approved ? 'approved' : 'denied' },
      ];
    }
    case 'steer':
      return [{ kind: 'steer', text: words(dataOf(record).text) }];
    case 'resume':
      return [{ kind: 'resume', text: words(dataOf(record).text ?? '') }];
    case 'handoff_sent':
      return [{ kind: 'handoff', text: dataOf(record).recipient }];
    case 'note':
      return [{ kind: 'note', text: dataOf(record).text }];
    case 'reviewed': {
      const { review, into } = dataOf(record);
      return [{ kind: 'state', text: into === undefined ? review : `${review} into ${into}` }];
    }
    default:
      return [];
  }
}

function kindOfRun(key: string): string {
  return key.replace(/-\d+$/, '');
}
