import { checkSchema, schemaMismatch } from '../../activities/answer/schema';
import { parseJson } from '../../contract/json';
import { finish } from '../../workflows/decisions/situation';
import { statusOfEnding } from '../../workflows/decisions/wording/endings';

const DRAFT_07 = '"$schema":"http://json-schema.org/draft-07/schema#"';
const DRAFT_2019 = '"$schema":"https://json-schema.org/draft/2019-09/schema"';
const DRAFT_2020 = '"$schema":"https://json-schema.org/draft/2020-12/schema"';

test.each([
  [`{${DRAFT_07},"items":[{"type":"string"}]}`, '["a",1]', '[1]'],
  [`{${DRAFT_2019},"dependentRequired":{"a":["b"]}}`, '{"a":1,"b":1}', '{"a":1}'],
  [`{${DRAFT_2020},"prefixItems":[{"type":"string"}]}`, '["a",1]', '[1]'],
  ['{"items":[{"type":"string"}]}', '["a",1]', '[1]'],
  ['{"prefixItems":[{"type":"string"}]}', '["a",1]', '[1]'],
  ['{"$id":"https://example.com/a","$ref":"#/$defs/a","$defs":{"a":{"type":"null"}}}', 'null', '1'],
  ['{"type":"array","items":{"$ref":"#"}}', '[[],[[]]]', '[[1]]'],
  ['{"type":"string","format":"email","x-note":1}', '"no address"', '1'],
  ['{"$async":true,"type":"string"}', '"a"', '1'],
  ['{"required":["constructor"]}', '{"constructor":1}', '{}'],
  ['{"additionalProperties":false}', '{}', '{"__proto__":1}'],
  ['{"type":"integer"}', '1.0', '1.5'],
  ['{"type":"integer"}', '-0.0', '1e-400'],
  ['{"type":"integer"}', '9007199254740993', '9007199254740993.5'],
  ['{"type":"integer"}', '1e400', '1.0000000000000000000001'],
  ['{"type":"object"}', '{}', '1.0'],
  ['{"enum":[1.0]}', '1', '2'],
  ['{"const":9007199254740993}', '9007199254740993.0', '9007199254740992'],
  ['{"maximum":9223372036854775807}', '9223372036854775807', '9223372036854775808'],
  ['{"minimum":-9223372036854775808}', '-9223372036854775808', '-9223372036854775809'],
  ['{"uniqueItems":true}', '[9007199254740992,9007199254740993]', '[1e20,100000000000000000000]'],
  ['{"multipleOf":0.01}', '19.99', '19.995'],
])('%s takes %s but not %s', (schema, good, bad) => {
  checkSchema(parseJson(schema));
  expect(schemaMismatch(schema, good)).toBeNull();
  expect(schemaMismatch(schema, bad)).toMatch(/^(it|\/\S*) (must|boolean schema) /);
});

test.each([
  ['{"a":{"b":1}}', '/a must NOT have additional properties ("b")'],
  ['{"b":1,"b":1}', 'the key "b" is repeated'],
  ['```json\n{}\n```', 'Invalid JSON at line 1'],
])('the mismatch of %j names its cause', (answer, message) => {
  expect(schemaMismatch('{"properties":{"a":{"additionalProperties":false}}}', answer)).toContain(message);
});

test('the user is told of a mismatch in one sentence', () => {
  const why = schemaMismatch('{"properties":{"a":{"type":"number"}}}', '{"a":"1"}');
  expect(statusOfEnding(finish('failed', 'schema_mismatch', why)).detail).toBe(
    'The answer does not fit the schema: /a must be number.',
  );
});

test('a pattern that backtracks without end is given up on', () => {
  expect(schemaMismatch('{"pattern":"^(a+)+$"}', `"${'a'.repeat(80)}b"`)).toContain('timed out');
});

test.each([
  ['null', 'must be a JSON object'],
  ['[]', 'must be a JSON object'],
  ['{"required":"a"}', 'schema/required must be array'],
  [`{${DRAFT_2020},"items":[{}]}`, 'schema/items'],
  ['{"pattern":"("}', 'Invalid regular expression'],
  ['{"$schema":"http://json-schema.org/draft-04/schema#"}', 'draft 07, 2019-09 or 2020-12'],
  ['{"$ref":"https://schemas.invalid/a.json"}', "can't resolve reference"],
  ['{"$ref":"#"}', 'not a usable JSON Schema'],
])('%s is no usable schema', (schema, message) => {
  expect(() => checkSchema(parseJson(schema))).toThrow(
    expect.objectContaining({ code: 'invalid', message: expect.stringContaining(message) }),
  );
});
