import type { TurnEvent } from '../../../contract/events';
import type { Journal } from '../store/journal';
import { type StoredRecord, dataOf } from '../store/records';
import { answerValue } from './view';

/** The event that those who follow a turn get for a record. Most records have none. */
export function eventOf(journal: Journal, record: StoredRecord): TurnEvent | null {
  const { seq, turn } = record;
  switch (record.type) {
    case 'state':
      return { type: 'state', seq, turn, ...dataOf(record) };
    case 'reply': {
      const { index, text, structured } = dataOf(record);
      return { type: 'reply', seq, turn, index, answer: answerValue(journal.blobs.shown(text), structured) };
    }
    case 'message': {
      const { text, isQuestion } = dataOf(record);
      return { type: 'message', seq, turn, text: journal.blobs.shown(text), isQuestion };
    }
    case 'command_started': {
      const { kind, command } = dataOf(record);
      return { type: kind, seq, turn, command, outcome: null, exitCode: null, output: null };
    }
    case 'command_ended': {
      const { kind, command, outcome, exitCode, output } = dataOf(record);
      return { type: kind, seq, turn, command, outcome, exitCode, output };
    }
    case 'note':
      return { type: 'note', seq, turn, ...dataOf(record) };
    case 'handoff_sent': {
      const { to, recipient } = dataOf(record);
      return { type: 'handoff', seq, turn, to, recipient };
    }
    default:
      return null;
  }
}
