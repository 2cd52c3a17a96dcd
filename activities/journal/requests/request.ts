import { createHash } from 'node:crypto';
import type { Request } from '../../../contract/host-api';
import { checkFiles, checkQuotations, type Quotation, type RequestFile } from '../../../contract/jobs/attachments';
import { checkJob, type Job, type JobOptions } from '../../../contract/jobs/job';
import { canonicalJson, stringifyWithin } from '../../../contract/json';
import {
  checkImageSizes,
  checkMetadata,
  checkText,
  MAX_TEXT_CODE_POINTS,
  SCHEMA_BOUNDS,
} from '../../../contract/jobs/limits';
import { checkName } from '../../../contract/names';
import { type CheckedOverrides, checkOverrides } from '../../../contract/jobs/overrides';
import { Refusal } from '../../../contract/refusal';
import { quotationNote } from '../../answer/guidance';
import { checkSchemaText } from '../../answer/schema';
import { offThread } from '../../os/off-thread';
import { checkImage, type CheckedImage } from './images';
import { type ShownOverrides, shownOverrides } from './overrides';

/** A longer schema can take seconds to compile. */
const SHORT_SCHEMA_LENGTH = 8192;
const MAX_DEPENDENCIES = 32;
/** Room for the longest list of files. */
const FILES_NOTE_LENGTH = 32_768;

/** A request that is within every limit, in the form in which it is stored. */
export interface CheckedRequest {
  /** `v1:<sha256>` of all that the caller supplied. */
  identity: string;
  text: string;
  images: CheckedImage[];
  files: RequestFile[];
  quotations: Quotation[];
  /** Compact JSON. Null means that there is none, while JSON's own null is the text `null`. */
  metadata: string | null;
  schema: string | null;
  agent: string | null;
  readOnly: boolean;
  overrides: CheckedOverrides;
  job: Job;
  /** The names of turns, as they were given. */
  after: string[];
}

/** Throws a `Refusal` that names the first thing wrong with the request. */
export async function checkRequest(request: Request): Promise<CheckedRequest> {
  const given = request.images ?? [];
  checkImageSizes(given.map((image) => image.byteLength));
  // Copied, so that what is stored is what was hashed even if the caller reuses its buffers.
  const originals = given.map((image) => Buffer.from(image));
  const checked = checkAllButImages(request, originals);
  // Answers are checked against the stored text, so that is what must be usable.
  if (checked.schema !== null) await checkUsable(checked.schema);
  // One at a time, since each may unpack to hundreds of megabytes.
  for (const [index, bytes] of originals.entries()) checked.images.push(await checkImage(bytes, index + 1));
  return checked;
}

/** The same for a request that is only text, as a workflow's input and its signals are. */
export function checkTextRequest(request: Pick<Request, 'text' | 'agent' | 'readOnly'> & JobOptions): CheckedRequest {
  return checkAllButImages(request, []);
}

function checkAllButImages(request: Request, images: Buffer[]): CheckedRequest {
  checkFiles(request.files ?? []);
  checkQuotations(request.quotations ?? []);
  const files = (request.files ?? []).map(({ name, bytes }) => ({ name, bytes: Buffer.from(bytes) }));
  const quotations = (request.quotations ?? []).map(({ author, text, kind }) => ({ author, text, kind }));
  checkText(request.text, { mayBeBlank: images.length + files.length + quotations.length > 0 });
  checkWholeLength(request.text, files, quotations);
  const overrides = checkOverrides(request);
  const job = checkJob(request);
  return {
    overrides,
    job,
    text: request.text,
    images: [],
    files,
    quotations,
    agent: request.agent === undefined ? null : checkName('agent name', request.agent),
    metadata: request.metadata === undefined ? null : checkMetadata(request.metadata),
    schema: request.schema === undefined ? null : stringifyWithin(request.schema, SCHEMA_BOUNDS),
    readOnly: request.readOnly ?? false,
    after: checkAfter(request.after ?? []),
    identity: identityOf({ ...request, files, quotations }, images, job, shownOverrides(overrides)),
  };
}

/** Codex's limit is on all the items of a message together. */
function checkWholeLength(text: string, files: RequestFile[], quotations: Quotation[]): void {
  const added = quotations.map(quotationNote).join('').length + (files.length > 0 ? FILES_NOTE_LENGTH : 0);
  if (added === 0 || text.length + added <= MAX_TEXT_CODE_POINTS) return;
  throw new Refusal('invalid', 'The text is too long to go beside its files and quotations. Send it as a file too.');
}

function checkAfter(names: string[]): string[] {
  if (names.length <= MAX_DEPENDENCIES) return names;
  throw new Refusal('invalid', `A turn can come after at most ${MAX_DEPENDENCIES} others. Nothing was stored.`);
}

async function checkUsable(schema: string): Promise<void> {
  if (schema.length <= SHORT_SCHEMA_LENGTH) checkSchemaText(schema);
  else await offThread('activities/answer/schema', checkSchemaText, schema);
}

/**
 * A stored format: it must give the same hash for ever. Each part is framed by its name and length, and an absent one
 * adds nothing, so a new option leaves the identities of requests without it unchanged.
 */
function identityOf(
  { text, files = [], quotations = [], metadata, schema, agent, readOnly, after }: Request,
  images: Buffer[],
  job: Job,
  overrides?: ShownOverrides,
): string {
  const hash = createHash('sha256');
  const add = (name: string, part: string | Uint8Array): void => {
    hash.update(`${name} ${Buffer.byteLength(part)}\n`).update(part);
  };
  add('text', text);
  for (const image of images) add('image', image);
  for (const { name, bytes } of files) {
    add('fileName', name);
    add('file', bytes);
  }
  for (const { kind, author, text: words } of quotations) add('quotation', JSON.stringify([kind, author, words]));
  if (metadata !== undefined) add('metadata', canonicalJson(metadata));
  if (schema !== undefined) add('schema', canonicalJson(schema));
  if (agent !== undefined) add('agent', agent);
  if (readOnly === true) add('readOnly', 'true');
  if (overrides !== undefined) add('overrides', canonicalJson(overrides));
  for (const name of after ?? []) add('after', name);
  if (Object.keys(job).length > 0) add('job', canonicalJson(job));
  return `v1:${hash.digest('hex')}`;
}
