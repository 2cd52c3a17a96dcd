import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import sharp from 'sharp';
import { imageUrls } from '../../activities/codex/run/image-input';
import { checkRequest } from '../../activities/journal/requests/request';
import { writeCodexHome } from '../../testkit/codex-home';
import { ScriptedModel } from '../../testkit/scripted-model';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';

const MIB = 1024 * 1024;
const flat = (width = 60, height = 40, background = 'red') =>
  sharp({ create: { width, height, channels: 3, background } });
const noise = (width = 60, height = 40, seed = '') => {
  const hash = createHash('shake256', { outputLength: width * height * 3 });
  return sharp(hash.update(seed).digest(), { raw: { width, height, channels: 3 } });
};
const animation = async (...frames) =>
  sharp(await Promise.all(frames.map((frame) => frame.png().toBuffer())), { join: { animated: true } });
const check = async (bytes) => (await checkRequest({ text: '', images: [bytes] })).images[0];
const refusal = (pattern) => expect.objectContaining({ code: 'invalid', message: expect.stringMatching(pattern) });

/** A real Codex, whose `see` gives the images that reach the model. */
async function startCodex() {
  const home = mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'turnkeep-images-'));
  const model = await ScriptedModel.start();
  const child = spawn(process.execPath, [require.resolve('@openai/codex/bin/codex.js'), 'app-server'], {
    env: { PATH: process.env.PATH, HOME: home, ...writeCodexHome(home, model, { provider: 'stock' }) },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function call(method, params, isLast = (message) => message.id === method) {
    child.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
    for (;;) {
      const message = JSON.parse((await lines.next()).value);
      if (message.error) throw new Error(message.error.message);
      if (isLast(message)) return message.result;
    }
  }
  await call('initialize', { clientInfo: { name: 'test', version: '1' } });
  return {
    async see(urls) {
      const { thread } = await call('thread/start', { cwd: home, ephemeral: true });
      const input = urls.map((url) => ({ type: 'image', url }));
      await call('turn/start', { threadId: thread.id, input }, ({ method }) => method === 'turn/completed');
      return (await model.waitForRequest(({ threadId }) => threadId === thread.id)).images;
    },
    async close() {
      child.stdin.end();
      await Promise.all([once(child, 'exit'), model.close()]);
      rmSync(home, { recursive: true });
    },
  };
}

describe('what the model sees', () => {
  let codex;
  beforeAll(async () => (codex = await startCodex()));
  afterAll(() => codex.close());
  const seen = async (bytes) => (await codex.see(await imageUrls([(await check(bytes)).bytes])))[0];

  test('ordinary images arrive as the same bytes, in order', async () => {
    const images = [noise().png(), noise().jpeg(), noise().webp(), flat(6000, 40).jpeg()];
    const originals = await Promise.all(images.map((image) => image.toBuffer()));
    const checked = await Promise.all(originals.map(check));
    expect(checked.map(({ type }) => type)).toEqual(['image/png', 'image/jpeg', 'image/webp', 'image/jpeg']);
    expect(await codex.see(await imageUrls(originals))).toEqual(originals);
  });

  test.each([
    ['a GIF', () => flat().gif(), 'png'],
    ['an animated GIF', async () => (await animation(flat(), flat(60, 40, 'blue'))).gif(), 'png'],
    ['an animated WebP', async () => (await animation(flat(), flat(60, 40, 'blue'))).webp(), 'png'],
    ['a TIFF', () => flat().tiff(), 'png'],
    ['an AVIF', () => flat().avif(), 'jpeg'],
    ['a CMYK JPEG', () => flat().toColourspace('cmyk').jpeg(), 'jpeg'],
    ['a 16-bit PNG', () => flat().toColourspace('rgb16').png(), 'png'],
  ])('%s arrives as a still sRGB image in its own colour', async (_, make, format) => {
    const image = sharp(await seen(await (await make()).toBuffer()));
    expect(await image.metadata()).toMatchObject({ format, width: 60, height: 40, space: 'srgb', depth: 'uchar' });
    const [red, green, blue] = await image.raw().toBuffer();
    expect(red - Math.max(green, blue)).toBeGreaterThan(150);
  });

  test("a phone's rotated photo arrives upright", async () => {
    const blueOnTheLeft = flat().composite([{ input: await flat(30, 40, 'blue').png().toBuffer(), gravity: 'west' }]);
    const image = sharp(await seen(await blueOnTheLeft.withMetadata({ orientation: 6 }).jpeg().toBuffer()));
    expect(await image.metadata()).toMatchObject({ width: 40, height: 60, autoOrient: { width: 40, height: 60 } });
    const topRight = await image.extract({ left: 39, top: 0, width: 1, height: 1 }).raw().toBuffer();
    expect(topRight[2]).toBeGreaterThan(200);
  });

  test('a JPEG with a harmless flaw arrives without it', async () => {
    const whole = await flat().jpeg().toBuffer();
    const scan = whole.indexOf('ffda', 0, 'hex');
    const flawed = Buffer.concat([whole.subarray(0, scan), Buffer.from('stray'), whole.subarray(scan)]);
    await expect(sharp(flawed).raw().toBuffer()).rejects.toMatchObject({
      message: expect.stringContaining('extraneous'),
    });
    expect(
      await sharp(await seen(flawed))
        .raw()
        .toBuffer(),
    ).toHaveLength(60 * 40 * 3);
  });

  test.each([
    [6001, 40, { width: 6000, height: 40 }],
    [1, 70_000, { width: 1, height: 6000 }],
    [12_000, 10_000, { width: 3464, height: 2887 }],
  ])('%d × %d pixels arrive scaled down', async (width, height, expected) => {
    expect(await sharp(await seen(await flat(width, height).png().toBuffer())).metadata()).toMatchObject(expected);
  });

  test('images that would not fit in one message are shrunk, and only those', async () => {
    const [small, large] = [await noise().png().toBuffer(), await noise(1500, 1500).png().toBuffer()];
    const padded = (bytes) => Buffer.concat([small], bytes);
    const formats = async (images) => (await imageUrls(images)).map((url) => url.slice(11, url.indexOf(';')));
    expect(await formats([padded(20 * MIB), padded(20 * MIB)])).toEqual(['png', 'png']);
    expect(await formats([padded(20 * MIB), padded(20 * MIB + 1 - small.length), small])).toEqual([
      'jpeg',
      'jpeg',
      'png',
    ]);

    const urls = await imageUrls([small, ...Array(9).fill(large)]);
    expect(urls.join('').length).toBeLessThan(54 * MIB);
    const images = await codex.see(urls);
    expect([images.length, images[0]]).toEqual([10, small]);
  });
});

describe('what is refused', () => {
  test.each(['png', 'jpeg', 'webp', 'gif', 'tiff', 'avif'])('a truncated %s, by its position', async (format) => {
    const whole = await noise().toFormat(format).toBuffer();
    for (const end of [whole.length >> 1, -20]) {
      const images = [whole, whole.subarray(0, end)];
      await expect(checkRequest({ text: 'hi', images })).rejects.toEqual(refusal(/^Image 2 cannot be decoded/));
    }
  });

  test('an animation that is cut after its first frame', async () => {
    const whole = await (await animation(noise(), noise(60, 40, 'second'))).gif().toBuffer();
    await expect(check(whole.subarray(0, -20))).rejects.toEqual(refusal(/its end is missing/));
  });

  test('a small file that unpacks to over 120 megapixels', async () => {
    await expect(check(await flat(12_000, 10_001).png().toBuffer())).rejects.toEqual(refusal(/12000 × 10001 pixels/));
  });

  test.each([
    ['', /empty file/],
    ['not an image', /cannot be decoded/],
    ['<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>', /SVG.*Convert it to PNG or JPEG/],
  ])('the file %j', async (text, message) => {
    await expect(check(Buffer.from(text))).rejects.toEqual(refusal(message));
  });

  test('a file that says it is HEIC', async () => {
    const avif = await flat().avif().toBuffer();
    const relabelled = Buffer.from(avif.toString('latin1').replaceAll('avif', 'heic'), 'latin1');
    await expect(check(relabelled)).rejects.toEqual(refusal(/HEIC.*Convert it to PNG or JPEG/));
  });
});
