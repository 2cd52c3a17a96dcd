import fc from 'fast-check';
import { marked } from 'marked';
import { fitsLark, renderLark } from '../../activities/sources/chat/services/lark/render';
import { parseMarkdown } from '../../activities/sources/chat/outbound/markup/parse';
import { plainText } from '../../activities/sources/chat/outbound/markup/plain';
import { splitBlocks } from '../../activities/sources/chat/outbound/markup/split';
import { renderSlack } from '../../activities/sources/chat/services/slack/render';
import { fitsTelegram, renderTelegram } from '../../activities/sources/chat/services/telegram/render';

const part = (markdown: string) => ({ blocks: parseMarkdown(markdown), key: 'abc', plain: false });
const cardOf = (markdown: string) => JSON.parse(renderLark(part(markdown)).content).body.elements[0].content;

test.each([
  ['lists', '- a\n  - b\n- [x] c\n\n3. d\n4. e', '• a\n   • b\n• ☑ c\n\n3. d\n4. e'],
  ['a list numbered with ones', '1. a\n1. b', '1. a\n2. b'],
  ['code in a list', '1. run\n   ```sh\n   make\n   ```\n2. done', '1. run\n\n```sh\nmake\n```\n\n2. done'],
  ['a link to a file', '[app.ts](/src/app.ts:12)', 'app.ts (/src/app.ts:12)'],
  ['a web link', '[the **docs**](https://example.test)', 'the docs (https://example.test)'],
  ['a line like a link definition', '[error]: timeout', '[error]: timeout'],
  ['HTML', '<details>\nx\n</details>', '<details>\nx\n</details>'],
  ['single tildes', 'from ~/a to ~/b, ~x~', 'from ~/a to ~/b, ~x~'],
  ['a table', '| a | 好 |\n|-|-|\n| long | b |', 'a    | 好\n-----|---\nlong | b'],
  ['a row with a bar in code', '| a |\n|-|\n| `x|y` |', '```\n| a |\n|-|\n| `x|y` |\n```'],
  ['a fence inside a fence', '````md\n```\nx\n```\n````', '````md\n```\nx\n```\n````'],
  ['an open fence and CRLF', 'a\r\n\r\n```\r\nx\r\ny', 'a\n\n```\nx\ny\n```'],
])('keeps %s', (_name, markdown, plain) => {
  expect(plainText(parseMarkdown(markdown))).toBe(plain);
});

test('keeps text that is nested too deep to parse', () => {
  expect(plainText(parseMarkdown(`${'>'.repeat(20_000)} x`))).toMatch(/x$/);
});

test('gives each service its own form', () => {
  const markdown = '# 😀 Done\n\n[a](https://example.test/(1)) `b`\n\n```js\nc\n```';
  expect(cardOf(markdown)).toBe('**😀 Done**\n\n[a](https://example.test/%281%29) `b`\n\n```js\nc\n```');
  expect(renderTelegram(part(markdown))).toEqual({
    text: '😀 Done\n\na b\n\nc',
    entities: [
      { type: 'bold', offset: 0, length: 7 },
      { type: 'text_link', offset: 9, length: 1, url: 'https://example.test/(1)' },
      { type: 'code', offset: 11, length: 1 },
      { type: 'pre', offset: 14, length: 1, language: 'js' },
    ],
  });
  expect(renderSlack(part(markdown)).blocks?.flatMap(({ elements }) => elements)).toMatchObject([
    { type: 'rich_text_section', elements: [{ text: '😀 Done', style: { bold: true } }] },
    { elements: [{ type: 'link', text: 'a' }, { text: ' ' }, { text: 'b', style: { code: true } }] },
    { type: 'rich_text_preformatted', elements: [{ text: 'c' }] },
  ]);
});

test('splits at the limit and not before', () => {
  expect(splitBlocks(parseMarkdown('x'.repeat(4096)), fitsTelegram)).toHaveLength(1);
  expect(splitBlocks(parseMarkdown('x'.repeat(4097)), fitsTelegram)).toHaveLength(2);
  expect(splitBlocks(parseMarkdown('`a` '.repeat(100)), fitsTelegram)).toHaveLength(1);
  expect(splitBlocks(parseMarkdown('`a` '.repeat(101)), fitsTelegram)).toHaveLength(2);
});

test('repeats the header of a table that is split', () => {
  const rows = Array.from({ length: 3000 }, (_, index) => `| row${index} | value |`);
  const tables = splitBlocks(parseMarkdown(['| name | is |', '|-|-|', ...rows].join('\n')), fitsLark).map(plainText);
  expect(tables.length).toBeGreaterThan(1);
  for (const table of tables) expect(table).toMatch(/^name +\| is/);
  expect(tables.join('\n').match(/row\d+/g)).toHaveLength(3000);
});

const syntax = fc.constantFrom(
  ...'\n|\n\n|```|```\n|`|**|*|_|~~|> |- |# |    |[|](|)|](https://e.test)|![|<at id=all>|<|&|\\|😀| | '.split('|'),
  '|',
  '\n|-|-|\n',
);
const answers = fc
  .array(fc.oneof(syntax, fc.constantFrom('Ω', 'Ж', 'ЩЩЩ')), { maxLength: 120, size: 'max' })
  .map((tokens) => tokens.join(''));

test('any answer is split into parts that fit and keep its words in order', () => {
  const words = (text: string) => text.replace(/[^ΩЖЩ]/g, '');
  fc.assert(
    // Words after an opening fence name its language, and a table's header and a link's address are repeated.
    fc.property(
      answers.filter((text) => !/(```|~~~)[^\n]*[ΩЖЩ]/.test(text)),
      fc.integer({ min: 60, max: 200 }),
      (markdown, limit) => {
        const blocks = parseMarkdown(markdown);
        const parts = splitBlocks(blocks, (some) => plainText(some).length <= limit).map(plainText);
        for (const text of parts) expect([text.length <= limit, text.isWellFormed()]).toEqual([true, true]);
        if (!/"table"|"href":"[^"]*[ΩЖЩ]/.test(JSON.stringify(blocks)))
          expect(words(parts.join(''))).toBe(words(markdown));
      },
    ),
    { seed: 5, numRuns: 1500 },
  );
});

test('no answer puts a tag or an image into a Lark card', () => {
  fc.assert(
    fc.property(answers, (markdown) => {
      const { msg_type, content } = renderLark(part(markdown));
      if (msg_type === 'post') return;
      expect(content).not.toContain('<at');
      expect(marked.parse(cardOf(markdown))).not.toContain('<img');
    }),
    { seed: 5, numRuns: 1500 },
  );
});
