import { isUtf8 } from 'node:buffer';
import { offThread } from '../../../activities/os/off-thread';
import { parseJson, parseJsonAround, RawJson } from '../../../contract/json';
import { METADATA_BOUNDS, SCHEMA_BOUNDS } from '../../../contract/jobs/limits';
import { Refusal } from '../../../contract/refusal';

/** Up to here, reading a body takes less time than starting a thread. */
const SMALL_BYTES = 256 * 1024;
/** Beside its metadata and schema, no body has more than a dozen. */
const MAX_VALUES = 1000;

/** Plain data, since it may have to pass between threads. */
interface Parts {
  envelope: unknown;
  metadata?: { text: string; canonical: string };
  schema?: string;
}

/** A body's value, with its `metadata` as `RawJson`. Large `bytes` must have their memory to themselves, and are used up. */
export async function decodeBody(bytes: Buffer): Promise<unknown> {
  if (bytes.length === 0) return {};
  const { envelope, metadata, schema } =
    bytes.length <= SMALL_BYTES
      ? partsOf(bytes)
      : await offThread('worker/api/http/body-json', partsOf, bytes, [bytes.buffer as ArrayBuffer]);
  if (metadata) Object.assign(envelope as object, { metadata: new RawJson(metadata.text, metadata.canonical) });
  if (schema !== undefined) Object.assign(envelope as object, { schema: parseJson(schema) });
  return envelope;
}

export function partsOf(bytes: Uint8Array): Parts {
  if (!isUtf8(bytes)) throw new Refusal('invalid', 'The body is not valid UTF-8.');
  const parts: Parts = { envelope: null };
  parts.envelope = parseJsonAround(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(), {
    maxValues: MAX_VALUES,
    unbuilt: (key, depth) => {
      if (depth > 1 || (key !== 'metadata' && key !== 'schema')) return undefined;
      return {
        bounds: key === 'metadata' ? METADATA_BOUNDS : SCHEMA_BOUNDS,
        as(outline) {
          const canonical = outline.canonical();
          if (key === 'metadata') parts.metadata = { canonical, text: outline.stringified() };
          else parts.schema = outline.asGiven();
          return null;
        },
      };
    },
  });
  return parts;
}
