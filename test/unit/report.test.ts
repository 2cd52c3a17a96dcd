import fc from 'fast-check';
import { splitAnswer } from '../../activities/answer/report';
import { ReportFilter } from '../../activities/answer/report-filter';

const SEEDED = { seed: 46, numRuns: 3000 };
const block = (value) => `<turnkeep>${typeof value === 'string' ? value : JSON.stringify(value)}</turnkeep>`;
const EMPTY = block({});
const brief = { purpose: 'Review', context: '', acceptance: ['Passes'] };
const handoffs = (count) => ({ handoffs: Array(count).fill({ to: 'reviewer', brief }) });
const handoff = (json) => splitAnswer(block(`{"handoffs":[{"to":"a","brief":${json}}]}`)).report?.handoffs[0];

const TAGS = ['<turnkeep>', '</turnkeep>', '<turn', '<', EMPTY];
const PIECES = [...TAGS, ...'{}"\\` \n\r\ta😀\u00a0'];
const soupOf = (pieces) => fc.string({ unit: fc.constantFrom<string>(...pieces), maxLength: 30, size: 'max' });
const soup = soupOf([...PIECES, '\n```', '\n~~~', '- ']);

function stream(deltas) {
  const filter = new ReportFilter();
  return [...deltas.map((delta) => filter.push(delta)), filter.end()];
}

describe('where the block is', () => {
  test.each([
    '',
    '  Done.',
    'Use <turnkeep> or "<turnkeep>" to report.',
    `Like ${EMPTY} this.`,
    EMPTY,
    '<turnkeep>{"a stray quote\nand more',
    '```js\ncode\n```',
    '```\r\ncode\r\n````  \r\nDone.',
    '1. ```sh\n   ls\n   ```',
    '~~~\n```\n~~~',
    '```inline``` code',
  ])('a block after %j counts', (prose) => {
    expect(splitAnswer(`${prose} \n\n${EMPTY}\r\n `)).toEqual({
      prose,
      report: { unfinished: null, handoffs: [] },
      problem: null,
    });
  });

  test.each([
    ' Done. \n',
    `${EMPTY} and more`,
    `\`${EMPTY}\``,
    'Write `<turnkeep>` and then </turnkeep>',
    'Done. <turnkeep>{"unfinished":',
    'Done. </turnkeep>',
    `\`\`\`\n${EMPTY}\n\`\`\``,
    ...['```', '~~~ js', '````\n```', '```\n~~~', '```\n``` x', '```\n    ```', '<turnkeep>\n```'].map(
      (opening) => `${opening}\n${EMPTY}`,
    ),
  ])('%j has no block', (answer) => {
    expect(splitAnswer(answer)).toEqual({ prose: answer, report: null, problem: null });
  });

  test('tags and fences in the strings of a block mean nothing, nor do tags in the prose', () => {
    fc.assert(
      fc.property(soupOf(PIECES.filter((piece) => piece !== '`')), soup, fc.nat(2), (prose, text, indent) => {
        const content = JSON.stringify({ handoffs: [{ to: 'a', brief: text }] }, null, indent);
        const split = splitAnswer(`${prose}\n${block(content)}`);
        expect([split.prose, split.report?.handoffs[0].asText]).toEqual([prose.trimEnd(), text]);
      }),
      SEEDED,
    );
  });
});

describe('what the block says', () => {
  test.each([
    [{ remaining: 'Docs', effectsSettled: true }, true],
    [{ remaining: 'Docs', effectsSettled: false }, false],
    [{ remaining: 'Docs' }, false],
  ])('unfinished work %j', (unfinished, effectsSettled) => {
    expect(splitAnswer(`Done.${block({ v: 1, unfinished })}`).report?.unfinished).toEqual({
      remaining: 'Docs',
      effectsSettled,
    });
  });

  test('32 handoffs pass', () => {
    const expected = { to: 'reviewer', brief: JSON.stringify(brief), wellFormed: true, context: '' };
    expect(splitAnswer(block(handoffs(32))).report?.handoffs).toMatchObject(Array(32).fill(expected));
  });

  test.each([
    ['not JSON', 'Invalid JSON'],
    ['', 'Invalid JSON'],
    ['{"unfinished": "a quote is missing}', 'never closed'],
    ['\n```json\n{}\n```\n', 'Invalid JSON'],
    ['{"v":1,"v":1}', 'repeated'],
    ['[]', 'expected object'],
    [{ extra: 1 }, '"extra"'],
    ['{"__proto__":{}}', '"__proto__"'],
    [{ v: 2 }, 'v:'],
    [{ unfinished: 'Docs' }, 'unfinished:'],
    [{ unfinished: { remaining: ' ' } }, 'unfinished.remaining'],
    [{ unfinished: { remaining: 'Docs', effectsSettled: 'true' } }, 'unfinished.effectsSettled'],
    [{ unfinished: { remaining: 'Docs', extra: 1 } }, '"extra"'],
    [{ handoffs: [{ to: 'a', brief, extra: 1 }] }, '"extra"'],
    [{ handoffs: [{ to: '../a', brief }] }, 'handoffs.0.to'],
    [handoffs(33), '32'],
  ])('bad block %# is refused, and still hidden', (content, problem) => {
    expect(splitAnswer(`Done.\n${block(content)}`)).toEqual({
      prose: 'Done.',
      report: null,
      problem: expect.stringContaining(problem),
    });
  });

  test.each([
    ...[
      { purpose: ' ' },
      { context: undefined },
      { context: 1 },
      { acceptance: [] },
      { acceptance: [1] },
      { extra: 1 },
    ].map((change) => JSON.stringify({ ...brief, ...change })),
    '{"purpose":"a","context":"","acceptance":["a"],"__proto__":1}',
    '{"id":9007199254740993,"at":[1.0,-0.0]}',
    '1.0',
  ])('the malformed brief %s is kept as written', (json) => {
    expect(handoff(json)).toEqual({ to: 'a', brief: json, wellFormed: false, context: null, asText: json });
  });

  test('a brief that is a string is its own text, and a missing one is null', () => {
    expect(handoff('"say \\"hi\\""')).toMatchObject({ brief: '"say \\"hi\\""', asText: 'say "hi"', wellFormed: false });
    expect(splitAnswer(block({ handoffs: [{ to: 'a' }] })).report?.handoffs).toMatchObject([
      { brief: 'null', asText: 'null' },
    ]);
  });
});

describe('ReportFilter', () => {
  test('streams exactly the prose in whole characters, however the deltas are cut', () => {
    const ending = fc.constantFrom('', EMPTY, `\n${EMPTY} `, '</turnkeep>');
    fc.assert(
      fc.property(soup, ending, fc.infiniteStream(fc.nat(6)), (start, end, lengths) => {
        const answer = start + end;
        const deltas: string[] = [];
        for (let at = 0; at < answer.length;) deltas.push(answer.slice(at, (at += lengths.next().value)));
        const output = stream(deltas);
        expect(output.join('')).toBe(splitAnswer(answer).prose);
        expect(output.filter((part) => !part.isWellFormed())).toEqual([]);
      }),
      SEEDED,
    );
  });

  test.each([
    [['a ', 'b <tu', 'be>', ' </'], 'a| b| <tube>| </|'],
    [[`a ${EMPTY}`, '\n', 'b'], `a|| ${EMPTY}\nb|`],
    [['```\n<turnkeep>', '{'], '```\n<turnkeep>|{|'],
    [['`<turnkeep>', '` is'], '`|<turnkeep>` is|'],
  ])('holds back only what may be the block, in %j', (deltas, expected) => {
    expect(stream(deltas).join('|')).toBe(expected);
  });
});
