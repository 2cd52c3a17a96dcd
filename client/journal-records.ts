/** A turn's journal as a client reads it. Its metadata may be far larger as a value than as text, and is seldom looked at. */
import type { JournalRecord } from '../contract/events';
import { DEEPEST_NESTING, type JsonValue, parseJson, parseJsonAround, RawJson } from '../contract/json';
import { METADATA_BOUNDS } from '../contract/jobs/limits';
import type { HostConnection } from './host-connection';

/** The list, a record, and its `data`. */
const DATA_DEPTH = 3;
const SMALL_LENGTH = 2 ** 20;

/** For printing: the metadata is `RawJson`. */
export function rawRecords(connection: HostConnection, turn: string): Promise<JournalRecord[]> {
  const decode = (text: string): unknown =>
    parseJsonAround(text, {
      maxDepth: DEEPEST_NESTING,
      unbuilt: (key, depth) =>
        key === 'metadata' && depth === DATA_DEPTH
          ? { bounds: METADATA_BOUNDS, as: (outline) => new RawJson(outline.asGiven()) }
          : undefined,
    });
  return connection.call({ method: 'GET', path: `/v1/turns/${turn}/journal`, decode });
}

/** Large metadata is built when it is first read. */
export async function records(connection: HostConnection, turn: string): Promise<JournalRecord[]> {
  const all = await rawRecords(connection, turn);
  for (const { data } of all) {
    const raw: unknown = data.metadata;
    if (!(raw instanceof RawJson)) continue;
    if (raw.text.length <= SMALL_LENGTH) data.metadata = parseJson(raw.text);
    else {
      let value: JsonValue | undefined;
      Object.defineProperty(data, 'metadata', {
        get: () => (value === undefined ? (value = parseJson(raw.text)) : value),
        set: (given: JsonValue) => (value = given),
      });
    }
  }
  return all;
}
