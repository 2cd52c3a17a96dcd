/** What comes with a request besides its text and images: files, and other people's words. */
import { Refusal } from '../refusal';

export const MAX_FILES = 10;
export const MAX_FILE_BYTES = 20 * 2 ** 20;
export const MAX_FILE_NAME_LENGTH = 255;
export const MAX_QUOTATIONS = 50;
/** Of all their texts together. */
export const MAX_QUOTED_LENGTH = 100_000;
export const MAX_AUTHOR_LENGTH = 200;

export interface RequestFile {
  /** Any text. It is never used as a path. */
  name: string;
  bytes: Uint8Array;
}

export const QUOTATION_KINDS = [
  /** The message that the user replied to. */
  'reply',
  /** A message that the user forwarded or shared. */
  'forward',
  /** An earlier message of the thread in which the user wrote. */
  'thread',
] as const;

export interface Quotation {
  /** Empty if it is not known. */
  author: string;
  text: string;
  kind: (typeof QUOTATION_KINDS)[number];
}

export function checkFileCount(count: number): void {
  if (count > MAX_FILES)
    refuse(`The request has ${count} files, and the limit is ${MAX_FILES}. Send them as one archive.`);
}

export function checkFiles(files: RequestFile[]): void {
  checkFileCount(files.length);
  for (const [index, { name, bytes }] of files.entries()) {
    if (!isText(name, MAX_FILE_NAME_LENGTH) || name === '')
      refuse(`File ${index + 1} needs a name of 1 to ${MAX_FILE_NAME_LENGTH} characters of well-formed Unicode.`);
    if (!ArrayBuffer.isView(bytes)) refuse(`File ${index + 1} must have its content as bytes.`);
    if (bytes.byteLength > MAX_FILE_BYTES)
      refuse(
        `File ${index + 1} is over the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB. Compress it, or send a part of it.`,
      );
  }
}

export function checkQuotations(quotations: Quotation[]): void {
  if (quotations.length > MAX_QUOTATIONS)
    refuse(`The request has ${quotations.length} quotations, and the limit is ${MAX_QUOTATIONS}.`);
  let room = MAX_QUOTED_LENGTH;
  for (const [index, { author, text, kind }] of quotations.entries()) {
    const which = `quotation ${index + 1}`;
    if (!QUOTATION_KINDS.includes(kind)) refuse(`The kind of ${which} must be one of ${QUOTATION_KINDS.join(', ')}.`);
    if (!isText(author, MAX_AUTHOR_LENGTH))
      refuse(`The author of ${which} must be at most ${MAX_AUTHOR_LENGTH} characters of well-formed Unicode.`);
    if (!isText(text, Infinity)) refuse(`The text of ${which} must be well-formed Unicode.`);
    room -= text.length;
    if (room < 0)
      refuse(`The quotations are over the limit of ${MAX_QUOTED_LENGTH.toLocaleString('en-US')} characters in all.`);
  }
}

function isText(value: unknown, maxLength: number): boolean {
  return typeof value === 'string' && value.length <= maxLength && value.isWellFormed();
}

function refuse(message: string): never {
  throw new Refusal('invalid', message);
}
