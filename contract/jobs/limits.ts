import { type Bounds, stringifyWithin } from '../json';
import { Refusal, messageOf } from '../refusal';

const MIB = 1024 * 1024;

/** Codex's own limit on one input. */
export const MAX_TEXT_CODE_POINTS = 1_048_576;
export const MAX_IMAGES = 10;
export const MAX_IMAGE_BYTES = 20 * MIB;
/** Counted as compact JSON in UTF-8. */
export const MAX_METADATA_BYTES = 16 * MIB;
export const MAX_METADATA_DEPTH = 128;
/** A schema goes to the model with every request, and is compiled to check the answer. Counted as metadata is. */
const MAX_SCHEMA_BYTES = MIB;
/** The JSON of one HTTP request: room for the largest text and metadata, however they are escaped or indented. */
export const MAX_BODY_BYTES = 64 * MIB;

export const METADATA_BOUNDS: Bounds = {
  maxBytes: MAX_METADATA_BYTES,
  maxDepth: MAX_METADATA_DEPTH,
  tooLarge: `The metadata is over the limit of ${MAX_METADATA_BYTES / MIB} MiB.`,
};

export const SCHEMA_BOUNDS: Bounds = {
  maxBytes: MAX_SCHEMA_BYTES,
  // All that a body has room for.
  maxDepth: 143,
  tooLarge: `The schema is over the limit of ${MAX_SCHEMA_BYTES / MIB} MiB.`,
};

/** `mayBeBlank` is for a request that has images, files or quotations. */
export function checkText(text: string, { mayBeBlank }: { mayBeBlank: boolean }): void {
  if (hasTooManyCodePoints(text)) {
    throw new Refusal(
      'invalid',
      `The text is over Codex's limit of ${figure(MAX_TEXT_CODE_POINTS)} characters. Put it in a file in the workspace, and name that file instead.`,
    );
  }
  if (!text.isWellFormed()) {
    const position = text.search(/\p{Surrogate}/u) + 1;
    throw new Refusal(
      'invalid',
      `The text is not well-formed Unicode: it has half of a surrogate pair at position ${figure(position)}. Was it cut in the middle of a character?`,
    );
  }
  if (!mayBeBlank && text.trim() === '') {
    throw new Refusal('invalid', 'The text is blank. Write what Codex should do, or attach an image.');
  }
}

/** Returns the metadata as compact JSON text. */
export function checkMetadata(value: unknown): string {
  try {
    return stringifyWithin(value, METADATA_BOUNDS);
  } catch (error) {
    if (messageOf(error) === METADATA_BOUNDS.tooLarge) throw error;
    throw new Refusal('invalid', `The metadata cannot be kept. ${messageOf(error)}`);
  }
}

/** `sizes` are in bytes, in the order of the request. */
export function checkImageSizes(sizes: number[]): void {
  if (sizes.length > MAX_IMAGES) {
    throw new Refusal(
      'invalid',
      `The request has ${sizes.length} images, and the limit is ${MAX_IMAGES}. Send the rest in another turn.`,
    );
  }
  for (const [index, size] of sizes.entries()) {
    if (size > MAX_IMAGE_BYTES) {
      throw new Refusal(
        'invalid',
        `Image ${index + 1} ${isOver(size, MAX_IMAGE_BYTES)}. Scale it down, or save it as JPEG.`,
      );
    }
  }
}

function hasTooManyCodePoints(text: string): boolean {
  if (text.length <= MAX_TEXT_CODE_POINTS) return false;
  let at = 0;
  for (let count = 0; count < MAX_TEXT_CODE_POINTS; count++) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
  return at < text.length;
}

function isOver(bytes: number, limitBytes: number): string {
  return `has ${figure(bytes)} bytes, over the limit of ${limitBytes / MIB} MiB`;
}

function figure(count: number): string {
  return count.toLocaleString('en-US');
}
