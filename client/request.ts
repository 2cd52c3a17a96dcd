import { randomBytes } from 'node:crypto';
import { basename, resolve } from 'node:path';
import {
  checkFileCount,
  checkFiles,
  checkQuotations,
  MAX_FILE_BYTES,
  type Quotation,
  type RequestFile,
} from '../contract/jobs/attachments';
import { checkJob, type JobOptions } from '../contract/jobs/job';
import { RawJson, stringifyWithin } from '../contract/json';
import { checkImageSizes, checkMetadata, checkText, MAX_IMAGE_BYTES, SCHEMA_BOUNDS } from '../contract/jobs/limits';
import { checkName } from '../contract/names';
import { checkOverrides, type Overrides } from '../contract/jobs/overrides';
import { Refusal } from '../contract/refusal';
import { jsonBody, type Body } from './http';
import type { HostConnection } from './host-connection';
import { readInputFile } from './read-input';

export interface SendOptions extends Overrides, JobOptions {
  /** The same id with the same request is the same turn; with another request it is a conflict. Made up if omitted. */
  id?: string;
  agent?: string;
  /** Paths or bytes, in the order in which the model should see them. */
  images?: (string | Uint8Array)[];
  /** Paths, or names with bytes. The agent can read them, outside its workspace. */
  files?: (string | RequestFile)[];
  /** Other people's words. Each reaches the model apart from the text, marked as a quotation. */
  quotations?: Quotation[];
  /** Any JSON. It is recorded, and not sent to the model. */
  metadata?: unknown;
  /** A JSON Schema. The answer is then JSON that matches it. */
  schema?: unknown;
  readOnly?: boolean;
  /** Where a new conversation works. By default its agent's workspace, or else the working directory. */
  workspace?: string;
  /** Work in a git worktree of the workspace, on a branch of the conversation's own. */
  worktree?: boolean;
  /** The branch, tag or commit that the worktree starts from, in place of HEAD. */
  base?: string;
  /** Turns that must have completed before this one starts. A new worktree starts from their work. */
  after?: string[];
}

export interface Prepared {
  turn: string;
  body: Body;
}

/** Short enough to type, and with 50 random bits. */
export function newId(): string {
  return Array.from(randomBytes(10), (byte) => '0123456789abcdefghjkmnpqrstvwxyz'.charAt(byte % 32)).join('');
}

/** This process's folders mean nothing to a host on another machine. */
export function foldersFor(
  { home }: HostConnection,
  workspace: string | undefined,
  addDirs?: string[],
): { cwd?: string; workspace?: string; addDirs?: string[] } {
  if (!home) return { workspace };
  const added = addDirs && { addDirs: addDirs.map((folder) => folder && resolve(folder)) };
  return { cwd: process.cwd(), workspace: workspace && resolve(workspace), ...added };
}

/** Refuses what is past a limit without needing a host. The id is fixed here, so that every retry is the same turn. */
export async function prepare(
  conversation: string,
  text: string,
  options: SendOptions & { cwd?: string },
): Promise<Prepared> {
  const { id = newId(), images: given = [], files: givenFiles = [], ...rest } = options;
  const turn = `${checkName('conversation name', conversation)}/${checkName('turn id', id)}`;
  if (typeof text !== 'string') throw new Refusal('invalid', 'The text must be a string.');
  checkText(text, { mayBeBlank: given.length + givenFiles.length + (rest.quotations?.length ?? 0) > 0 });
  checkQuotations(rest.quotations ?? []);
  if (rest.metadata !== undefined) rest.metadata = new RawJson(checkMetadata(rest.metadata));
  if (rest.schema !== undefined) rest.schema = new RawJson(stringifyWithin(rest.schema, SCHEMA_BOUNDS));
  checkOverrides(rest);
  checkJob(rest);
  checkImageSizes(given.map((image) => (typeof image === 'string' ? 0 : image.length)));
  const images: Uint8Array[] = [];
  for (const image of given) {
    images.push(typeof image === 'string' ? await readInputFile('image', image, MAX_IMAGE_BYTES) : image);
  }
  const files = await readFiles(givenFiles);
  // A form's own header cannot carry every name unchanged.
  const names = files.length > 0 && { fileNames: files.map(({ name }) => name) };
  const json = jsonBody({ ...rest, ...names, conversation, id, text });
  return { turn, body: images.length + files.length === 0 ? json : await formBody(json, images, files) };
}

async function readFiles(given: (string | RequestFile)[]): Promise<RequestFile[]> {
  checkFileCount(given.length);
  const files: RequestFile[] = [];
  for (const file of given) {
    files.push(
      typeof file === 'string'
        ? { name: basename(file), bytes: await readInputFile('file', file, MAX_FILE_BYTES) }
        : file,
    );
  }
  checkFiles(files);
  return files;
}

async function formBody(json: Body, images: Uint8Array[], files: RequestFile[]): Promise<Body> {
  const form = new FormData();
  form.append('request', new Blob(json.chunks));
  for (const image of images) form.append('image', new Blob([image]));
  for (const { bytes } of files) form.append('file', new Blob([bytes]));
  const encoded = new Response(form);
  const chunks: Uint8Array[] = [];
  for await (const chunk of encoded.body ?? []) chunks.push(chunk as Uint8Array);
  return { contentType: encoded.headers.get('content-type') ?? '', chunks };
}
