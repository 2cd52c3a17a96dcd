import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import { isJsonObject, parseJson, type JsonValue } from '../../contract/json';
import { Refusal, messageOf } from '../../contract/refusal';
import { withPlainNumbers } from './schema-numbers';

/** The validator's module for each draft, by its `$schema` without scheme and fragment. */
const DRAFTS = new Map([
  ['json-schema.org/draft/2020-12/schema', 'ajv/dist/2020'],
  ['json-schema.org/draft/2019-09/schema', 'ajv/dist/2019'],
  ['json-schema.org/draft-07/schema', 'ajv'],
]);

const OPTIONS: Options = {
  // The standard lets a schema have keywords of its own.
  strict: false,
  validateFormats: false,
  logger: false,
  // Otherwise every object has a `constructor`.
  ownProperties: true,
  // Otherwise 19.99 is no multiple of 0.01.
  multipleOfPrecision: 6,
};

/** A `pattern` can backtrack for years, and the check runs on the host's only thread. */
const TIME_LIMIT_MS = 5000;

/** Throws a `Refusal` unless answers can be checked against this schema. Nothing is fetched for a `$ref`. */
export function checkSchema(schema: JsonValue): void {
  try {
    if (!isJsonObject(schema)) throw new Error('it must be a JSON object');
    // A trial finds a schema that only refers to itself.
    firstError(schema, null);
  } catch (error) {
    throw new Refusal('invalid', `The schema is not a usable JSON Schema: ${messageOf(error).slice(0, 300)}.`);
  }
}

export function checkSchemaText(text: string): void {
  checkSchema(parseJson(text));
}

/** Null if the answer is JSON that fits the schema, else what is wrong with it, worded to follow a colon. */
export function schemaMismatch(schemaText: string, answer: string): string | null {
  try {
    const error = firstError(parseJson(schemaText), parseJson(answer));
    return error === null ? null : `${describe(error).slice(0, 300)}.`;
  } catch (error) {
    return `it could not be checked. ${messageOf(error).slice(0, 300)}`;
  }
}

function firstError(schema: JsonValue, value: JsonValue): ErrorObject | null {
  const validators = draftsOf(schema).map(loadValidator);
  const [plainSchema, plainValue] = withPlainNumbers([schema, value]);
  let error: ErrorObject | null = null;
  const check = (): void => {
    const validate = compile(validators, plainSchema);
    if (!validate(plainValue)) error = validate.errors?.at(-1) ?? null;
  };
  runInNewContext('check()', { check }, { timeout: TIME_LIMIT_MS });
  return error;
}

/** A schema that names no draft is read as the newest one that it is valid in. */
function draftsOf(schema: JsonValue): string[] {
  const declared = isJsonObject(schema) ? schema.$schema : undefined;
  if (declared === undefined) return ['ajv/dist/2020', 'ajv'];
  const draft = typeof declared === 'string' ? DRAFTS.get(declared.replace(/^https?:\/\/|#$/g, '')) : undefined;
  if (draft === undefined) throw new Error('its $schema must name draft 07, 2019-09 or 2020-12');
  return [draft];
}

/** Loaded on first use, since most hosts never see a schema. A new one each time, so that no `$id` outlives its request. */
function loadValidator(name: string): () => Ajv {
  const Validator = createRequire(__filename)(name) as typeof Ajv;
  return () => new Validator(OPTIONS);
}

function compile(validators: (() => Ajv)[], schema: unknown): ValidateFunction {
  // The draft is already chosen, and `$async` would make the verdict a promise.
  const root = Object.assign({}, schema, { $schema: undefined, $async: undefined });
  let problem = '';
  for (const create of validators) {
    const ajv = create();
    if (ajv.validateSchema(root) === true) return ajv.compile(root);
    problem ||= ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: 'schema' });
  }
  throw new Error(problem);
}

function describe({ instancePath, message = 'is not valid', params }: ErrorObject): string {
  const extra: unknown = params.additionalProperty ?? params.unevaluatedProperty;
  return `${instancePath || 'it'} ${message}${extra === undefined ? '' : ` (${JSON.stringify(extra)})`}`;
}
