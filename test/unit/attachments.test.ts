import fc from 'fast-check';
import { filesNote, quotationNote } from '../../activities/answer/guidance';
import { checkRequest } from '../../activities/journal/requests/request';
import { nameOnDisk } from '../../activities/runs/request-files';

const file = (name = 'a', content: string | number = 'x') => ({
  name,
  bytes: typeof content === 'number' ? Buffer.alloc(content) : Buffer.from(content),
});
const quotation = (fields = {}) => ({ author: 'ci', text: 'x', kind: 'reply', ...fields });
const check = (request) => checkRequest({ text: 'hi', ...request });
const hostile = fc.string({
  unit: fc.constantFrom('`', '```', '\n', '/', '\\', '..', '\0', "'", '😀', '𠀀', '\u2028', 'a'),
  size: 'large',
});

test('empty lists leave the identity alone, and every part of a file or quotation counts in it', async () => {
  const identity = async (request) => (await check(request)).identity;
  expect(await identity({ files: [], quotations: [] })).toBe(await identity({}));
  const requests = [
    {},
    ...[[file()], [file('b')], [file('a', 'y')], [file('ax', '')], [file(), file('b')], [file('b'), file()]].map(
      (files) => ({ files }),
    ),
    ...[{}, { author: 'c' }, { text: 'y' }, { kind: 'forward' }].map((fields) => ({ quotations: [quotation(fields)] })),
  ];
  expect(new Set(await Promise.all(requests.map(identity))).size).toBe(requests.length);
});

test.each([
  ['files', (n) => ({ files: Array(n).fill(file()) }), 10],
  ['bytes in a file', (n) => ({ files: [file('a', n)] }), 20 * 2 ** 20],
  ['characters in a name', (n) => ({ files: [file('a'.repeat(n))] }), 255],
  ['quotations', (n) => ({ quotations: Array(n).fill(quotation()) }), 50],
  ['characters in an author', (n) => ({ quotations: [quotation({ author: 'a'.repeat(n) })] }), 200],
  ['quoted characters', (n) => ({ quotations: [quotation(), quotation({ text: 'a'.repeat(n - 1) })] }), 100_000],
  ['characters of text beside a file', (n) => ({ text: 'a'.repeat(n), files: [file()] }), 1_015_808],
])('there is a limit on %s', async (_, requestOf, limit) => {
  await check(requestOf(limit));
  await expect(check(requestOf(limit + 1))).rejects.toMatchObject({ code: 'invalid' });
});

test.each([
  { files: [file('\ud83d')] },
  { files: [{ name: 'a', bytes: 'text' }] },
  { quotations: [quotation({ text: '\ud83d' })] },
  { quotations: [quotation({ kind: 'order' })] },
])('%j is refused', (request) => expect(check(request)).rejects.toMatchObject({ code: 'invalid' }));

test('no name leaves its folder or its line, and no quotation its fence', () => {
  const property = fc.property(hostile, (text) => {
    const onDisk = nameOnDisk(text, 10);
    expect(onDisk).toMatch(/^10-[^/\\\0\s]*$/);
    expect(Buffer.byteLength(onDisk)).toBeLessThanOrEqual(255);
    expect(filesNote([{ name: text, path: '/a', bytes: 1 }]).split(/[\n\u2028]/)).toHaveLength(2);
    const [, fence, ...rest] = quotationNote(quotation({ author: text, text })).split('\n');
    expect([rest.pop(), rest.join('\n'), text.includes(fence)]).toEqual([fence, text, false]);
  });
  fc.assert(property, { seed: 16, numRuns: 200 });
});
