import type { Metadata } from 'sharp';
import { Refusal, messageOf } from '../../../contract/refusal';

/** Above a 108-megapixel camera. A small file that claims more would take gigabytes to unpack. */
const MAX_IMAGE_PIXELS = 120_000_000;

const GIF_TRAILER = 0x3b;

const TYPES: Partial<Record<string, string>> = {
  png: 'image/png',
  jpeg: 'image/jpeg',
  webp: 'image/webp',
  gif: 'image/gif',
  tiff: 'image/tiff',
  heif: 'image/avif',
};

export interface CheckedImage {
  /** As the caller gave them. */
  bytes: Buffer;
  /** The media type, found from the content. */
  type: string;
}

/** Codex silently swaps an image that it cannot read for a line of text, so each is decoded before it is accepted. */
export async function checkImage(bytes: Buffer, position: number): Promise<CheckedImage> {
  const { default: sharp } = await import('sharp');
  const refuse = (cause: string): never => {
    throw new Refusal('invalid', `Image ${position} ${cause}`);
  };
  const undecodable = (error: unknown): never =>
    refuse(`cannot be decoded (${firstLine(error)}). Send a complete PNG, JPEG, WebP, GIF, TIFF or AVIF file.`);

  if (bytes.length === 0) refuse('is an empty file.');
  // Many cameras write files that draw a warning and are whole all the same.
  const image = sharp(bytes, { failOn: 'error', limitInputPixels: false });
  const header = await image.metadata().catch(undecodable);
  const type =
    typeOf(header) ?? refuse(`is in ${formatName(header)} format, which Codex cannot take. Convert it to PNG or JPEG.`);
  if (header.width * header.height > MAX_IMAGE_PIXELS) {
    refuse(
      `has ${header.width} × ${header.height} pixels, over the limit of ${MAX_IMAGE_PIXELS / 1e6} megapixels. Scale it down.`,
    );
  }
  // An animation that was cut short decodes without complaint, as fewer frames.
  if (header.format === 'gif' && bytes.findLast((byte) => byte !== 0) !== GIF_TRAILER)
    undecodable('its end is missing');
  // Keeping one channel decodes every row in a fraction of the memory.
  await image.extractChannel(0).raw().toBuffer().catch(undecodable);
  return { bytes, type };
}

/** HEIC shares AVIF's container, but sharp ships without its patented codec. */
function isHeic({ format, compression }: Metadata): boolean {
  return format === 'heif' && compression !== 'av1';
}

function typeOf(header: Metadata): string | undefined {
  return isHeic(header) ? undefined : TYPES[header.format];
}

function formatName(header: Metadata): string {
  return isHeic(header) ? 'HEIC' : header.format.toUpperCase();
}

function firstLine(error: unknown): string {
  return messageOf(error).replace(/[:\s]*(\n.*)?$/s, '');
}
