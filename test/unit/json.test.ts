import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { JsonNumber, canonicalJson, parseJson, scanJson, stringifyJson, stringifyWithin } from '../../contract/json';

const SEEDED = { seed: 41, numRuns: 500 };
const refusal = (message) => expect.objectContaining({ code: 'invalid', message: expect.stringContaining(message) });
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

const string = fc.string({ unit: fc.constantFrom('a', '"', '\\', '\n', '\0', '😀', '\ud800', ' ', ':') });
const { json: compactJson } = fc.letrec<{ json: string }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/),
    fc.constantFrom('true', 'false', 'null'),
    string.map((text) => JSON.stringify(text)),
    fc.array(tie('json'), { maxLength: 4 }).map((items) => `[${items.join(',')}]`),
    fc
      .uniqueArray(fc.tuple(string, tie('json')), { selector: ([key]) => key, maxLength: 4 })
      .map((entries) => `{${entries.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(',')}}`),
  ),
}));

describe('parseJson', () => {
  test('compact JSON is written back character for character, also by way of indented JSON', () => {
    fc.assert(
      fc.property(compactJson, (text) => {
        expect(stringifyJson(parseJson(text))).toBe(text);
        expect(stringifyJson(parseJson(stringifyJson(parseJson(text), 2)))).toBe(text);
      }),
      SEEDED,
    );
  });

  test('accepts and rejects the same damaged texts as JSON.parse', () => {
    const damage = fc.constantFrom('', ...'{}[],:"\\-+.e0 \n\f\u00a0x');
    fc.assert(
      fc.property(compactJson, fc.nat(), fc.nat(1), damage, (whole, place, removed, inserted) => {
        const at = place % whole.length;
        const text = whole.slice(0, at) + inserted + whole.slice(at + removed);
        let expected;
        try {
          expected = JSON.stringify(JSON.parse(text));
        } catch {
          expect(() => parseJson(text)).toThrow(refusal('Invalid JSON'));
          return;
        }
        expect(JSON.stringify(parseJson(text))).toBe(expected);
      }),
      { ...SEEDED, numRuns: 2000 },
    );
  });

  test.each(['0', '1', '-1.5', '9007199254740992', '1e+21'])('%s is a plain number', (text) => {
    expect(parseJson(text)).toBe(Number(text));
  });

  test.each(['1.0', '-0', '-0.0', '1e400', '1E2', '9007199254740993'])('%s keeps its spelling', (text) => {
    const number = parseJson(text);
    expect(number).toBeInstanceOf(JsonNumber);
    expect([String(number), Number(number)]).toEqual([text, Number(text)]);
  });

  test.each([
    ['{"a":1,\n "a":1}', 'line 2, column 2: the key "a" is repeated'],
    ['{"a":1,"\\u0061":2}', 'the key "a" is repeated'],
    ['{"__proto__":1,"__proto__":1}', 'the key "__proto__" is repeated'],
    ['[NaN]', 'line 1, column 2: expected a value, found "NaN"'],
    ['-Infinity', 'found "-Infinity"'],
    ['', 'found the end of the text'],
    ['["a]', 'column 2: this string is never closed'],
  ])('refuses %j with the cause and its place', (text, message) => {
    expect(() => parseJson(text)).toThrow(refusal(message));
  });

  test('keys that mean something to JavaScript are plain data', () => {
    const text = '{"__proto__":{"x":1},"toJSON":1,"constructor":2,"n":{"isLosslessNumber":true,"text":"1"}}';
    expect(Object.getPrototypeOf(parseJson(text))).toBe(Object.prototype);
    expect(stringifyJson(parseJson(text))).toBe(text);
  });

  test('a file with a byte order mark and CRLF reads as a clean one', () => {
    expect(parseJson('\uFEFF{\r\n"a": 1\r\n}\r\n')).toEqual({ a: 1 });
  });

  test('depth is bounded, whatever bound is asked for', () => {
    expect(stringifyJson(parseJson(nested(144)))).toBe(nested(144));
    expect(() => parseJson(nested(145))).toThrow(refusal('more than 144 levels'));
    expect(stringifyJson(parseJson(nested(512), { maxDepth: 512 }))).toBe(nested(512));
    expect(() => parseJson(nested(1e6), { maxDepth: Infinity })).toThrow(refusal('more than 512 levels'));
  });
});

describe('stringifyJson', () => {
  test('lays out plain values as JSON.stringify does', () => {
    fc.assert(
      fc.property(fc.json(), fc.nat(4), (text, indent) => {
        expect(stringifyJson(JSON.parse(text), indent)).toBe(JSON.stringify(JSON.parse(text), null, indent));
      }),
      SEEDED,
    );
  });

  test('writes bigints, -0, shared values and objects of another realm, and omits undefined properties', () => {
    const shared = runInNewContext('({ a: [1] })');
    const value = { big: 2n ** 64n, zero: -0, gone: undefined, twice: [shared, shared], bare: Object.create(null) };
    expect(stringifyJson(value)).toBe('{"big":18446744073709551616,"zero":-0,"twice":[{"a":[1]},{"a":[1]}],"bare":{}}');
  });

  const cycle: unknown[] = [];
  cycle.push(cycle);
  test.each([
    ['NaN (at /a/0)', NaN],
    ['-Infinity', -Infinity],
    ['undefined', undefined],
    ['a function', () => 1],
    ['an instance of Map', new Map()],
    ['an instance of Date', runInNewContext('new Date()')],
    ['a value that contains itself', cycle],
    ['more than 512 levels', JSON.parse(nested(511))],
  ])('refuses %s', (message, value) => {
    expect(() => stringifyJson({ a: [value] })).toThrow(refusal(message));
  });

  test('a JsonNumber cannot carry other JSON', () => {
    expect(() => new JsonNumber('1,"admin":true')).toThrow(refusal('is not a JSON number'));
  });
});

test('canonicalJson ignores key order, white space and escapes, but not the spelling of a number', () => {
  const value = parseJson('{ "b": [{"y": 1.0, "x": 1}], "9": -0, "10": "\\u00e9", "B": null }');
  expect(canonicalJson(value)).toBe('{"10":"é","9":-0,"B":null,"b":[{"x":1,"y":1.0}]}');
});

describe('JSON that is never built as a value', () => {
  const ROOMY = { maxBytes: 2 ** 20, maxDepth: 128, tooLarge: 'Too large.' };

  /** The rule by which the first release stored and hashed a value. */
  function released(value, sortKeys) {
    if (value === null || typeof value !== 'object') return JSON.stringify(value);
    if (value instanceof JsonNumber) return value.text;
    if (Array.isArray(value)) return `[${value.map((item) => released(item, sortKeys)).join()}]`;
    const entries = Object.entries(value);
    if (sortKeys) entries.sort(([a], [b]) => (a < b ? -1 : 1));
    return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${released(item, sortKeys)}`).join()}}`;
  }

  const hex = (unit) => unit.charCodeAt(0).toString(16).padStart(4, '0');
  const units = 'ab019/"\\\b\f\n\r\t\0\x1f\x7f\x80é\u07ff\u0800\u2028\ud7ff\ud83d\ude00\udbff\udfff\ue000\uffff'.split(
    '',
  );
  const spelled = fc
    .tuple(fc.constantFrom(...units), fc.nat(3))
    .map(([unit, way]) =>
      way === 0
        ? `\\u${hex(unit)}`
        : way === 1
          ? `\\u${hex(unit).toUpperCase()}`
          : way === 2 && unit === '/'
            ? '\\/'
            : unit > '\x7f'
              ? unit
              : JSON.stringify(unit).slice(1, -1),
    );
  const quoted = fc
    .oneof(
      fc.array(spelled, { maxLength: 4 }).map((parts) => parts.join('')),
      fc.constantFrom('0', '00', '2', '\\u0037', '10', '-1', '1.0', '4294967294', '4294967295', '__proto__'),
      fc.constantFrom('😀', '\uffff', 'x'.repeat(70)),
    )
    .map((text) => `"${text}"`);
  const { json: anyJson } = fc.letrec<{ json: string }>((tie) => ({
    json: fc
      .tuple(
        fc.constantFrom('', '', ' ', '\r\n\t'),
        fc.oneof(
          { maxDepth: 4 },
          fc.oneof(compactJson, quoted),
          fc.array(tie('json'), { maxLength: 3 }).map((items) => `[${items.join()} ]`),
          fc
            .uniqueArray(fc.tuple(quoted, tie('json')), { selector: ([key]) => JSON.parse(key), maxLength: 8 })
            .map((entries) => `{ ${entries.map((entry) => entry.join(' :')).join()}}`),
        ),
      )
      .map(([space, text]) => space + text + space),
  }));

  test('is stored and hashed as the first release did it, from text and from a value', () => {
    fc.assert(
      fc.property(anyJson, (text) => {
        const [outline, value] = [scanJson(text, ROOMY), parseJson(text)];
        const expected = [released(value, false), released(value, true)];
        expect([outline.stringified(), outline.canonical()]).toEqual(expected);
        expect([stringifyJson(value), canonicalJson(value)]).toEqual(expected);
        expect(scanJson(outline.asGiven(), ROOMY).stringified()).toBe(expected[0]);
      }),
      { ...SEEDED, numRuns: 1000 },
    );
  });

  test('is refused exactly when parseJson refuses it', () => {
    const damage = fc.constantFrom('', ...'{}[],:"\\-+.e0ug \n\f\u00a0');
    const outcome = (read) => {
      try {
        return read();
      } catch (error) {
        return error.code;
      }
    };
    fc.assert(
      fc.property(anyJson, fc.nat(), fc.nat(1), damage, (whole, place, removed, inserted) => {
        const at = place % whole.length;
        const text = whole.slice(0, at) + inserted + whole.slice(at + removed);
        expect(outcome(() => scanJson(text, ROOMY).canonical())).toBe(outcome(() => released(parseJson(text), true)));
      }),
      { ...SEEDED, numRuns: 1000 },
    );
  });

  test('fits its bound to the byte', () => {
    fc.assert(
      fc.property(anyJson, (text) => {
        const value = parseJson(text);
        const maxBytes = Buffer.byteLength(released(value, false));
        expect(scanJson(text, { ...ROOMY, maxBytes }).stringified()).toBe(
          stringifyWithin(value, { ...ROOMY, maxBytes }),
        );
        expect(() => scanJson(text, { ...ROOMY, maxBytes: maxBytes - 1 })).toThrow('Too large.');
        expect(() => stringifyWithin(value, { ...ROOMY, maxBytes: maxBytes - 1 })).toThrow('Too large.');
      }),
      { ...SEEDED, numRuns: 200 },
    );
  });

  test('names a repeated key and its place', () => {
    const text = '[{"a":{"a":1},"b":2,\n "\\u0061":3}]';
    expect(() => scanJson(text, ROOMY).canonical()).toThrow(refusal('line 2, column 2: the key "a" is repeated'));
  });

  test('is not read past its bound', () => {
    const bounds = { ...ROOMY, maxBytes: 1000 };
    expect(() => scanJson(`[${'{},'.repeat(1000)}NaN]`, bounds)).toThrow('Too large.');
    expect(() => scanJson(`"${'a'.repeat(2000)}`, bounds)).toThrow('Too large.');
    expect(() => stringifyWithin([...Array(100_000).fill({}), NaN], bounds)).toThrow('Too large.');
  });
});
