import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { Busboy } from '@fastify/busboy';
import { MAX_FILE_BYTES, MAX_FILES, type RequestFile } from '../../../contract/jobs/attachments';
import { MAX_BODY_BYTES, MAX_IMAGES, MAX_IMAGE_BYTES } from '../../../contract/jobs/limits';
import { Refusal, messageOf } from '../../../contract/refusal';
import { decodeBody } from './body-json';
import { Rejection } from './rejection';

const MAX_FORM_BYTES = MAX_BODY_BYTES + MAX_IMAGES * MAX_IMAGE_BYTES + MAX_FILES * MAX_FILE_BYTES;

interface Body {
  json: unknown;
  images: Uint8Array[];
  files: RequestFile[];
}

/** An empty body reads as `{}`. */
export async function readBody(incoming: IncomingMessage, takesImages: boolean): Promise<Body> {
  const contentType = incoming.headers['content-type'] ?? '';
  const isForm = takesImages && /^multipart\/form-data\b/i.test(contentType);
  const maxBytes = isForm ? MAX_FORM_BYTES : MAX_BODY_BYTES;
  if (Number(incoming.headers['content-length']) > maxBytes) throw tooLarge('The body', maxBytes);
  if (isForm) return readForm(incoming, contentType);
  return { json: await decodeBody(await collect(incoming, 'The body', maxBytes)), images: [], files: [] };
}

/** Images travel as they are: as base64 in JSON, ten large ones would cost the host a gigabyte. */
async function readForm(incoming: IncomingMessage, contentType: string): Promise<Body> {
  const requests: Promise<Buffer>[] = [];
  const images: Promise<Buffer>[] = [];
  const files: Promise<RequestFile>[] = [];
  await new Promise<void>((resolve, reject) => {
    const form = new Busboy({ headers: { 'content-type': contentType }, isPartAFile: () => true });
    const keep = <T>(parts: Promise<T>[], part: Promise<T>): void => {
      parts.push(part);
      part.catch(reject);
    };
    form.on('file', (name, part, fileName: string | undefined) => {
      part.on('error', reject);
      if (name === 'request' && requests.length === 0) keep(requests, collect(part, 'The request', MAX_BODY_BYTES));
      else if (name === 'file' && files.length === MAX_FILES)
        reject(new Error(`it has more than the limit of ${MAX_FILES} files`));
      else if (name === 'file')
        keep(
          files,
          collect(part, `File ${files.length + 1}`, MAX_FILE_BYTES).then((bytes) => ({ name: fileName ?? '', bytes })),
        );
      else if (name !== 'image')
        reject(new Error('it takes one part named "request", and parts named "image" or "file"'));
      else if (images.length === MAX_IMAGES) reject(new Error(`it has more than the limit of ${MAX_IMAGES} images`));
      else keep(images, collect(part, `Image ${images.length + 1}`, MAX_IMAGE_BYTES));
    });
    form.on('finish', resolve).on('error', reject);
    incoming.on('error', reject).pipe(form);
  }).catch((error: unknown) => {
    incoming.unpipe();
    throw error instanceof Rejection ? error : new Refusal('invalid', `The form is not valid: ${messageOf(error)}.`);
  });
  const request = await requests[0];
  if (request === undefined) throw new Refusal('invalid', 'The form has no part named "request".');
  return { json: await decodeBody(request), images: await Promise.all(images), files: await Promise.all(files) };
}

/** Leaves the stream open past the limit, since the refusal has yet to go out over its connection. */
function collect(stream: Readable, what: string, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    stream.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) chunks.push(chunk);
      else reject(tooLarge(what, maxBytes));
    });
    stream.on('end', () => resolve(Buffer.concat(chunks.splice(0))));
    stream.on('error', () => reject(new Rejection(400, 'invalid', `${what} was cut short.`)));
  });
}

function tooLarge(what: string, maxBytes: number): Rejection {
  return new Rejection(413, 'invalid', `${what} is over the limit of ${maxBytes / 2 ** 20} MiB.`);
}
