import type { Reader, TurnFilter } from '../../../contract/host-api';
import type { JournalRecord } from '../../../contract/events';
import { type JsonValue, parseJson, RawJson } from '../../../contract/json';
import type { Carried } from '../../../contract/turn';
import { LOST } from '../store/blobs';
import type { Journal } from '../store/journal';
import { UNANSWERED } from '../runs/questions';
import { getTurn, type StoredTurn } from '../store/turns';
import { iso, type UiUrlOf, viewWithoutAnswers, wholeView } from './view';
import type { StoredRecord } from '../store/records';
import type { HostSettings } from '../host-settings';
import type { RecordData } from '../store/record-types';
import { logPage } from '../log/pages';
import { eventOf } from './events';
import { conversationsLike, resolveName } from './names';

/** The fields that may name a blob, in whichever type of record has them. */
type BlobFields = Partial<
  Pick<RecordData<'admitted'>, 'metadataBlob' | 'schemaBlob'> &
    Pick<RecordData<'resume'>, 'text'> &
    Pick<RecordData<'handoff_asked'>, 'brief'>
>;

/** A record's data as `turnkeep journal` shows it, with the content of blobs in place of their hashes. */
function withBlobs({ blobs }: Journal, record: StoredRecord): Record<string, JsonValue> {
  const { text, brief, metadataBlob, schemaBlob, ...rest } = parseJson(record.data) as BlobFields;
  const data: Record<string, JsonValue> = rest;
  if (text !== undefined) data.text = text && blobs.shown(text);
  const json = (carried: Carried): string => blobs.textOrNull(carried) ?? JSON.stringify(LOST);
  if (brief !== undefined) data.brief = parseJson(json(brief));
  // Records are only read to be written out again.
  if (metadataBlob) Object.assign(data, { metadata: new RawJson(json(metadataBlob)) });
  if (schemaBlob) data.schema = parseJson(json(schemaBlob));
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
  const open = select('endedAt IS NULL', "state != 'held', reason IS NOT 'question', seq", limit);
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
    resolve: (name) => resolveName(journal, name),
    conversationsLike: (name) => conversationsLike(journal, name),
    show: (turn) => wholeView(journal, currentSettings(), getTurn(journal, turn), uiUrlOf),
    list: (filter) => {
      const settings = currentSettings();
      const viewOf = filter.answers === false ? viewWithoutAnswers : wholeView;
      return findTurns(journal, filter).map((turn) => viewOf(journal, settings, turn, uiUrlOf));
    },
    journal: (turn) =>
      records(turn, 0).map((record): JournalRecord => ({
        ...record,
        at: iso(record.at),
        data: withBlobs(journal, record),
      })),
    log: (turn, after) => logPage(journal, turn, after),
    eventsAfter: (turn, seq) => records(turn, seq).flatMap((record) => eventOf(journal, record) ?? []),
  };
}
