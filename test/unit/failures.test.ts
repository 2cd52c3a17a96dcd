import { readErrorText, retryDelayIn } from '../../activities/codex/result/error-text';
import { failureOf } from '../../activities/codex/result/failures';
import { strictModeWarning } from '../../activities/answer/strict-schema';

const http = (httpStatusCode) => ({ httpConnectionFailed: { httpStatusCode } });

test.each([
  [
    'unexpected status 403 Forbidden: <html><p>{"a":1}</p></html>, url: https://x/y, cf-ray: 1',
    http(403),
    'provider',
    'all',
  ],
  ['unexpected status 402 Payment Required: {"detail":{"code":"deactivated"}}', http(402), 'provider', 'unknown'],
  ['unexpected status 404 Not Found: Unknown error', 'other', 'provider', 'unknown'],
  ['Error running remote compact task: unexpected status 503 Service Unavailable: no', 'other', 'provider', 'all'],
  ['Error running remote compact task: unexpected status 401 Unauthorized: no', 'other', 'login', undefined],
  ['workspace routing discovery unauthorized (401)', 'other', 'login', undefined],
  ['<html>400 Bad Request</html>', 'badRequest', 'provider', 'all'],
  ['{"error":{"message":"Request timed out is no valid value"}}', 'other', 'refused', undefined],
  ['Something new', 'aKindOfNextYear', 'provider', 'unknown'],
  ['Something new', 'constructor', 'provider', 'unknown'],
  ['Something new', { aKindOfNextYear: { what: 1 } }, 'provider', 'unknown'],
  ['', null, 'provider', 'unknown'],
])('%s (%j) is %s', (message, codexErrorInfo, outcome, strikes) => {
  const failure = failureOf({ message, codexErrorInfo });
  expect([failure.outcome, failure.strikes]).toEqual([outcome, strikes]);
  expect(failure.error).toMatch(/^[A-Z][^<{]*\.$/);
});

test.each([
  [
    'unexpected status 502 Bad Gateway: upstream is away, url: wss://x, request id: 1',
    'The provider answered 502: upstream is away.',
  ],
  ['exceeded retry limit, last status: 429 Too Many Requests, request id: 1', 'The provider answered 429.'],
  ['unexpected status 500 Internal Server Error: {"error":{"mess', 'The provider answered 500.'],
  ['{\n "error": {\n "message": "{\\"detail\\": \\"Inner\\"}"}}', 'Inner.'],
  ['{}', 'The provider refused the request and gave no reason.'],
  ['max_tokens is\ntoo large', 'max_tokens is too large.'],
])('%j reads as one sentence', (message, sentence) => {
  expect(readErrorText(message).sentence).toBe(sentence);
});

test.each([
  ['Please try again in 1m30.5s.', 90_500],
  ['Try again in 20 seconds', 20_000],
  ['try again in 250ms', 250],
  ['Try again in a while', null],
])('%s', (message, ms) => expect(retryDelayIn(message)).toBe(ms));

const closed = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
test.each([
  [closed({ a: { type: 'array', items: closed({ not: { anyOf: [closed({}), { type: 'null' }] } }) } }), null],
  [{ type: 'array' }, 'root is not of "type": "object"'],
  [closed({ a: { type: 'array', items: { type: ['object', 'null'] } } }), '"a[]" lacks "additionalProperties"'],
  [{ ...closed({}), $defs: { d: { ...closed({ x: {} }), required: [] } } }, '"d.x" is not in "required"'],
  [closed({ a: { anyOf: [{ allOf: [] }] } }), '"a" uses "allOf"'],
])('strict mode and %j', (schema, words) => {
  expect(strictModeWarning(JSON.stringify(schema))).toEqual(words && expect.stringContaining(words));
});
