import { parseJson, stringifyJson } from '../../../contract/json';
import { sha256 } from '../../os/sha256';
import type { Blobs } from '../store/blobs';
import type { Journal } from '../store/journal';
import type { CheckedRequest } from './request';
import type { RecordData } from '../store/record-types';

/** The request, as the `admitted` record holds it. */
export type StoredRequest = Pick<
  RecordData<'admitted'>,
  'text' | 'images' | 'files' | 'quotations' | 'metadata' | 'metadataBlob' | 'schema' | 'schemaBlob'
>;

export function storeRequest(blobs: Blobs, request: CheckedRequest): StoredRequest {
  const result: StoredRequest = {
    text: blobs.carry(request.text),
    images: request.images.map(({ bytes, type }) => ({ ...blobs.put(bytes), type })),
    ...(request.files.length > 0 && { files: request.files.map(({ name, bytes }) => ({ ...blobs.put(bytes), name })) }),
    ...(request.quotations.length > 0 && { quotations: request.quotations }),
  };
  for (const field of ['metadata', 'schema'] as const) {
    const json = request[field] === null ? null : blobs.carry(request[field]);
    if (typeof json === 'string') result[field] = parseJson(json);
    else if (json) result[`${field}Blob`] = json;
  }
  return result;
}

export function requestOf(journal: Journal, turn: string): StoredRequest {
  const request = journal.data(turn, 'admitted', 'admitted');
  if (!request) throw new Error(`The journal has lost the request of ${turn}.`);
  return request;
}

/** As JSON text. */
export function schemaOf(blobs: Blobs, { schema, schemaBlob }: StoredRequest): string | null {
  if (schemaBlob) return blobs.text(schemaBlob);
  return schema === undefined ? null : stringifyJson(schema);
}

export function orderedImageHash({ images }: StoredRequest): string {
  return sha256(images.map((image) => image.blob).join());
}
