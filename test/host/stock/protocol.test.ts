/** A newer Codex that adds an error, item, request or notification fails here, until someone decides what it means. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ERROR_KINDS } from '../../../activities/codex/result/failures';
import { SIGNS_OF_LIFE, UNWANTED } from '../../../activities/codex/server/notifications';
import { codexProgram } from '../../../activities/codex/server/program';
import { THREAD_EVENTS } from '../../../activities/codex/server/protocol';
import { SERVER_REQUESTS } from '../../../activities/codex/server/server-requests';
import { ITEM_RULES } from '../../../contract/effects';
import { OUTSIDE_THE_SANDBOX } from '../../../testkit/test-host';

const dir = mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'turnkeep-'));
beforeAll(() => {
  const args = ['app-server', 'generate-json-schema', '--experimental', '--out', join(dir, 'schema')];
  execFileSync(codexProgram(null), args, { env: { CODEX_HOME: dir, HOME: dir } });
});
afterAll(() => rmSync(dir, { recursive: true }));

const schemaOf = (name) => JSON.parse(readFileSync(join(dir, 'schema', `${name}.json`), 'utf8'));
const variants = (schema) => (schema.oneOf ?? schema.anyOf)?.flatMap(variants) ?? [schema];
const tagsOf = (schema, tag) => schema.oneOf.flatMap(({ properties }) => properties[tag].enum).sort();
const definition = (name) => schemaOf('ServerNotification').definitions[name];

test('every notification is read, a sign of life, or unwanted', () => {
  // Codex leaves these two out of its JSON Schema, and has them in its TypeScript.
  const all = [
    ...tagsOf(schemaOf('ServerNotification'), 'method'),
    'rawResponse/completed',
    'rawResponseItem/completed',
  ];
  expect([...THREAD_EVENTS, ...SIGNS_OF_LIFE, ...UNWANTED].sort()).toEqual(all.sort());
});

test('every server request has a reply', () => {
  expect(Object.keys(SERVER_REQUESTS).sort()).toEqual(tagsOf(schemaOf('ServerRequest'), 'method'));
});

test('every type of item has a rule', () => {
  expect(Object.keys(ITEM_RULES).sort()).toEqual(tagsOf(definition('ThreadItem'), 'type'));
});

test('every kind of error has a verdict', () => {
  const kinds = variants(definition('CodexErrorInfo')).flatMap((variant) => variant.enum ?? variant.required ?? []);
  expect(Object.keys(ERROR_KINDS).sort()).toEqual(kinds.sort());
});

test('a message has no phase and no way of delivery that we do not read', () => {
  const valuesOf = (name) => variants(definition(name)).flatMap((variant) => variant.enum);
  expect(valuesOf('MessagePhase').sort()).toEqual(['commentary', 'final_answer', 'partial_answer']);
  expect(valuesOf('AgentMessageDelivery')).toEqual(['async']);
});
