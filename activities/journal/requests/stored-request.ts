import { type JsonValue, parseJson, stringifyJson } from '../../../contract/json';
import type { BlobRef, Carried } from '../../../contract/turn';
import { type Blobs, sha256 } from '../store/blobs';
import { type Journal, storedLossless } from '../store/journal';
import type { CheckedRequest } from './request';

/** The request, as the `admitted` record holds it. Small JSON stands there as it is, so it is not escaped twice. */
export interface StoredRequest {
  text: Carried;
  images: (BlobRef & { type: string })[];
  metadata?: JsonValue;
  metadataBlob?: BlobRef;
  schema?: JsonValue;
  schemaBlob?: BlobRef;
}

export function storeRequest(blobs: Blobs, request: CheckedRequest): StoredRequest {
  const result: StoredRequest = {
    text: blobs.carry(request.text),
    images: request.images.map(({ bytes, type }) => ({ ...blobs.put(bytes), type })),
  };
  for (const field of ['metadata', 'schema'] as const) {
    const json = request[field] === null ? null : blobs.carry(request[field]);
    if (typeof json === 'string') result[field] = parseJson(json);
    else if (json) result[`${field}Blob`] = json;
  }
  return result;
}

export function requestOf(journal: Journal, turn: string): StoredRequest {
  const record = journal.record(turn, 'admitted');
  if (!record) throw new Error(`The journal has lost the request of ${turn}.`);
  return storedLossless<StoredRequest>(record);
}

/** As JSON text. */
export function schemaOf(blobs: Blobs, { schema, schemaBlob }: StoredRequest): string | null {
  if (schemaBlob) return blobs.text(schemaBlob);
  return schema === undefined ? null : stringifyJson(schema);
}

export function orderedImageHash({ images }: StoredRequest): string {
  return sha256(images.map((image) => image.blob).join());
}
