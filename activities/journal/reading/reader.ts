import type { Reader, TurnFilter } from '../../../contract/host-api';
import type { JournalRecord, TurnEvent } from '../../../contract/events';
import { type JsonValue, parseJson } from '../../../contract/json';
import type { BlobRef, Carried, Note, Status } from '../../../contract/turn';
import { type Journal, stored, storedLossless } from '../store/journal';
import { UNANSWERED } from '../runs/questions';
import { getTurn, type StoredTurn } from '../store/turns';
import { answerValue, iso, type UiUrlOf, wholeView } from './view';
import type { StoredRecord } from '../store/records';
import type { HostSettings } from '../host-settings';

export function eventOf(journal: Journal, { seq, turn, type, data }: StoredRecord): TurnEvent | null {
  if (type === 'state') return { type, seq, turn, ...stored<Status>(data) };
  if (type === 'reply') {
    const { index, text, structured } = stored<{ index: number; text: Carried; structured: boolean }>(data);
    return { type, seq, turn, index, answer: answerValue(journal.blobs.text(text), structured) };
  }
  if (type === 'message') {
    const { text, isQuestion } = stored<{ text: Carried; isQuestion: boolean }>(data);
    return { type, seq, turn, text: journal.blobs.text(text), isQuestion };
  }
  if (type === 'note') return { type, seq, turn, ...stored<Note>(data) };
  if (type !== 'handoff_sent') return null;
  const { to, recipient } = stored<{ to: string; recipient: string }>(data);
  return { type: 'handoff', seq, turn, to, recipient };
}

type RecordData = Record<string, JsonValue>;

function withBlobs(journal: Journal, record: StoredRecord): RecordData {
  const { text, brief, metadataBlob, schemaBlob, ...rest } = storedLossless<
    RecordData & { text?: Carried | null; brief?: Carried; metadataBlob?: BlobRef; schemaBlob?: BlobRef }
  >(record);
  const data: RecordData = rest;
  if (text !== undefined) data.text = text && journal.blobs.text(text);
  if (brief !== undefined) data.brief = parseJson(journal.blobs.text(brief));
  if (metadataBlob) data.metadata = parseJson(journal.blobs.text(metadataBlob));
  if (schemaBlob) data.schema = parseJson(journal.blobs.text(schemaBlob));
  return data;
}

function findTurns(journal: Journal, { states, conversation, agent, since, limit }: TurnFilter): StoredTurn[] {
  const conditions = [
    states && 'state IN (SELECT value FROM json_each(@states))',
    conversation !== undefined && 'conversation = @conversation',
    agent !== undefined && 'agent = @agent',
    since !== undefined && 'createdAt >= @since',
  ].filter(Boolean);
  const values = { states: JSON.stringify(states), conversation, agent, since: Date.parse(since ?? '') };
  const select = (ended: string, order: string, most: number): StoredTurn[] =>
    journal.all(`SELECT * FROM turns WHERE ${[ended, ...conditions].join(' AND ')} ORDER BY ${order} LIMIT @most`, {
      ...values,
      most,
    });
  const open = select('endedAt IS NULL', "state != 'held', seq", limit);
  const asking = select(UNANSWERED, 'seq', limit);
  const ended = select('endedAt IS NOT NULL', 'seq DESC', limit - open.length);
  return [
    ...open.filter(({ state }) => state === 'held'),
    ...asking,
    ...open.filter(({ state }) => state !== 'held'),
    ...ended.filter(({ seq }) => !asking.some((turn) => turn.seq === seq)),
  ].slice(0, limit);
}

export function journalReader(journal: Journal, currentSettings: () => HostSettings, uiUrlOf: UiUrlOf): Reader {
  const records = (turn: string, after: number): StoredRecord[] =>
    journal.all('SELECT * FROM records WHERE turn = ? AND +seq > ? ORDER BY +seq', getTurn(journal, turn).name, after);
  return {
    show: (turn) => wholeView(journal, currentSettings(), getTurn(journal, turn), uiUrlOf),
    list: (filter) => {
      const settings = currentSettings();
      return findTurns(journal, filter).map((turn) => wholeView(journal, settings, turn, uiUrlOf));
    },
    journal: (turn) =>
      records(turn, 0).map((record): JournalRecord => ({
        ...record,
        at: iso(record.at),
        data: withBlobs(journal, record),
      })),
    eventsAfter: (turn, seq) => records(turn, seq).flatMap((record) => eventOf(journal, record) ?? []),
  };
}
