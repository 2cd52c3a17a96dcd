import { createHash } from 'node:crypto';
import sharp from 'sharp';
import { checkRequest, checkTextRequest } from '../../activities/journal/requests/request';
import { parseJson } from '../../contract/json';
import { checkImageSizes, checkMetadata, checkText } from '../../contract/jobs/limits';

const MIB = 1024 * 1024;
const refusal = (message) => expect.objectContaining({ code: 'invalid', message: expect.stringContaining(message) });
const identity = async (request) => (await checkRequest({ text: 'hi', ...request })).identity;
const png = (background) =>
  sharp({ create: { width: 4, height: 4, channels: 3, background } })
    .png()
    .toBuffer();

describe('limits', () => {
  test.each(['a', '😀'])('text may have 1,048,576 times %s, and no more', (character) => {
    const longest = character.repeat(1_048_576);
    expect(checkTextRequest({ text: longest }).text === longest).toBe(true);
    expect(() => checkTextRequest({ text: `${longest}a` })).toThrow(refusal('1,048,576'));
  });

  test('half of a surrogate pair is refused', () => {
    expect(() => checkText('😀\ud83d', { mayBeBlank: true })).toThrow(refusal('surrogate pair at position 3'));
  });

  test.each(['', ' \r\n\t\u00a0'])('the blank text %j needs an image', async (text) => {
    await expect(checkRequest({ text, images: [] })).rejects.toEqual(refusal('blank'));
    expect(await checkRequest({ text, images: [await png('red')] })).toMatchObject({ text });
  });

  test('metadata may have 16 MiB of UTF-8, and no more', () => {
    const largest = 'é'.repeat(8 * MIB - 1);
    expect(Buffer.byteLength(checkMetadata(largest))).toBe(16 * MIB);
    expect(() => checkMetadata(`${largest}a`)).toThrow(refusal('over the limit of 16 MiB'));
  });

  test('metadata may be 128 levels deep, and no more', () => {
    const deepest = '{"a":['.repeat(64) + '1.0' + ']}'.repeat(64);
    expect(checkMetadata(parseJson(deepest))).toBe(deepest);
    expect(() => checkMetadata([parseJson(deepest)])).toThrow(refusal('more than 128 levels'));
  });

  test('NaN in metadata is refused with its place', async () => {
    await expect(identity({ metadata: { score: NaN } })).rejects.toEqual(refusal('NaN (at /score)'));
  });

  test('a long quoted body and whole-number floats are stored at their own size', () => {
    const text = `{"body":${JSON.stringify('"\\'.repeat(775_000))},"floats":[${Array(6000).fill('1.0').join()}]}`;
    expect(checkMetadata(parseJson(text)) === text).toBe(true);
  });

  test('ten images of 20 MiB pass, and no more', async () => {
    expect(() => checkImageSizes(Array(10).fill(20 * MIB))).not.toThrow();
    await expect(identity({ images: Array(11).fill(await png('red')) })).rejects.toEqual(refusal('11 images'));
    const images = [await png('red'), Buffer.alloc(20 * MIB + 1)];
    await expect(identity({ images })).rejects.toEqual(refusal('Image 2 has 20,971,521 bytes'));
  });

  test('a schema may have 1 MiB, and no more', async () => {
    const description = 'x'.repeat(MIB - '{"description":""}'.length);
    await identity({ schema: { description } });
    await expect(identity({ schema: { description: `${description}x` } })).rejects.toEqual(refusal('limit of 1 MiB'));
  });

  test('a bad agent name and an unusable schema are refused', async () => {
    await expect(identity({ agent: '' })).rejects.toEqual(refusal('agent name'));
    await expect(identity({ schema: { type: 'text' } })).rejects.toEqual(refusal('schema/type'));
  });
});

describe('identity', () => {
  test('its stored format never changes', async () => {
    expect(checkTextRequest({ text: 'hi' }).identity).toBe(
      'v1:3af76828099bd5e6fe378227dab47e06ce67e3122137fa671dc6e2b9ec5f9c70',
    );
    const image = await png('red');
    const metadata = parseJson('{"b": 1.0, "a": null}');
    const framed = createHash('sha256')
      .update(`text 2\néimage ${image.length}\n`)
      .update(image)
      .update('metadata 18\n{"a":null,"b":1.0}schema 2\n{}agent 3\nbobreadOnly 4\ntrue');
    expect(await identity({ text: 'é', images: [image], metadata, schema: {}, agent: 'bob', readOnly: true })).toBe(
      `v1:${framed.digest('hex')}`,
    );
  });

  test('requests that differ in anything the caller supplied differ', async () => {
    const [red, blue] = [await png('red'), await png('blue')];
    const spellings = ['1', '1.0', '"1"', '0', '-0', '-0.0', '9007199254740992', '9007199254740993', 'null', '{}'];
    const requests = [
      ...[
        {},
        { text: 'hi ' },
        { text: 'hiagent 7\ndefault' },
        { agent: 'default' },
        { readOnly: true },
        { schema: {} },
      ],
      ...[[red], [red, red], [red, blue], [blue, red]].map((images) => ({ images })),
      ...spellings.map((text) => ({ metadata: parseJson(text) })),
    ];
    expect(new Set(await Promise.all(requests.map(identity))).size).toBe(requests.length);
  });

  test('key order, spelled-out defaults and the entry point make no difference', async () => {
    expect(await identity({ metadata: { a: 1, b: 2 } })).toBe(await identity({ metadata: { b: 2, a: 1 } }));
    expect(await checkRequest({ text: 'hi', images: [], readOnly: false })).toEqual(checkTextRequest({ text: 'hi' }));
  });
});

test('a checked request keeps what was supplied, and tells null metadata from none', async () => {
  const image = await png('red');
  const request = {
    text: ' a\r\n',
    images: [new Uint8Array(image)],
    metadata: null,
    schema: parseJson('{"minimum": 1.0}'),
  };
  expect(await checkRequest(request)).toMatchObject({
    text: ' a\r\n',
    images: [{ bytes: image, type: 'image/png' }],
    metadata: 'null',
    schema: '{"minimum":1.0}',
    agent: null,
    readOnly: false,
  });
  expect(checkTextRequest({ text: 'hi' })).toMatchObject({ metadata: null, schema: null });
});
