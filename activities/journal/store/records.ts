import { parseJson } from '../../../contract/json';
import type { RecordData, RecordType } from './record-types';

/** A row of `records`. Testing its `type` narrows it, and `dataOf` then gives that type's data. */
export type StoredRecord<Type extends RecordType = RecordType> = {
  [Each in Type]: { seq: number; at: number; turn: string; key: string; type: Each; data: string };
}[Type];

/** Only a request holds a caller's numbers, which `JSON.parse` would round. */
export function dataOf<Type extends RecordType>({ type, data }: { type: Type; data: string }): RecordData<Type> {
  return (type === 'admitted' ? parseJson(data) : JSON.parse(data)) as RecordData<Type>;
}
