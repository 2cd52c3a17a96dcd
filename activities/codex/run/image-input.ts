import type { Metadata } from 'sharp';

/** Codex passes these on as they are, even when they are rotated, animated, CMYK or 16-bit. */
const NATIVE_FORMATS = ['png', 'jpeg', 'webp'];

/** Codex scales down what is larger than this, if it can decode it at all. */
const MAX_SIDE_PIXELS = 6000;
/** About the most that Codex lets the model see, so a converted image need be no larger. */
const CONVERTED_PIXELS = 10_000_000;
/** Codex closes the connection on a message over 64 MiB. In base64, this much leaves room for the longest text. */
const MAX_TOTAL_BYTES = 40 * 1024 * 1024;

interface Encoded {
  format: string;
  bytes: Buffer;
}

/**
 * Data URLs that Codex passes to the model, for the images of a request that `checkImage` accepted. An animation gives
 * its first frame. If together they would not fit in one message, the large ones are shrunk.
 */
export async function imageUrls(originals: Buffer[]): Promise<string[]> {
  const images: Encoded[] = [];
  for (const bytes of originals) images.push(await prepare(bytes));
  const totalBytes = images.reduce((sum, { bytes }) => sum + bytes.length, 0);
  const shareBytes = totalBytes > MAX_TOTAL_BYTES ? MAX_TOTAL_BYTES / images.length : Infinity;
  const urls: string[] = [];
  for (const image of images) {
    let fitted = image;
    for (let pixels = CONVERTED_PIXELS; fitted.bytes.length > shareBytes; pixels /= 2) {
      fitted = await convert(image.bytes, { pixels, lossy: true });
    }
    urls.push(dataUrl(fitted));
  }
  return urls;
}

async function prepare(bytes: Buffer): Promise<Encoded> {
  const { default: sharp } = await import('sharp');
  const header = await sharp(bytes, { failOn: 'error' }).metadata();
  if (isOrdinary(header) && (await decodesWithoutWarning(bytes))) return { format: header.format, bytes };
  return convert(bytes, { pixels: CONVERTED_PIXELS, lossy: header.format === 'jpeg' || header.format === 'heif' });
}

/** Gives an upright, still, 8-bit sRGB image of at most that many pixels. */
async function convert(bytes: Buffer, { pixels, lossy }: { pixels: number; lossy: boolean }): Promise<Encoded> {
  const { default: sharp } = await import('sharp');
  const image = sharp(bytes, { failOn: 'error', autoOrient: true });
  const { autoOrient, hasAlpha } = await image.metadata();
  const { width, height } = autoOrient;
  const scale = Math.min(1, MAX_SIDE_PIXELS / Math.max(width, height), Math.sqrt(pixels / (width * height)));
  const scaled = (side: number): number => Math.max(1, Math.round(side * scale));
  image.resize(scaled(width), scaled(height), { fit: 'fill' });
  if (!lossy || hasAlpha) return { format: 'png', bytes: await image.png().toBuffer() };
  return { format: 'jpeg', bytes: await image.jpeg({ quality: 90 }).toBuffer() };
}

function isOrdinary({ format, width, height, orientation = 1, pages = 1, depth, space }: Metadata): boolean {
  const isUpright = orientation === 1;
  const hasPlainColours = depth === 'uchar' && space !== 'cmyk';
  const fits = Math.max(width, height) <= MAX_SIDE_PIXELS;
  return NATIVE_FORMATS.includes(format) && isUpright && pages === 1 && hasPlainColours && fits;
}

/** The model's decoder may give up on a flaw that ours only warns of, and the image would stay in the thread. */
async function decodesWithoutWarning(bytes: Buffer): Promise<boolean> {
  const { default: sharp } = await import('sharp');
  try {
    await sharp(bytes, { failOn: 'warning' }).extractChannel(0).raw().toBuffer();
    return true;
  } catch {
    return false;
  }
}

function dataUrl({ format, bytes }: Encoded): string {
  return `data:image/${format};base64,${bytes.toString('base64')}`;
}
