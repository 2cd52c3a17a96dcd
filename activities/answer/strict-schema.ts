/** Codex sends a schema in the provider's strict mode, which takes only a part of JSON Schema. */
import { isJsonObject, type JsonValue, parseJson } from '../../contract/json';

const UNSUPPORTED = ['allOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependentRequired', 'dependentSchemas'];
const NAMED = 3;

/** Only a warning, since another provider may take the schema as it is. Null when nothing is known to be wrong. */
export function strictModeWarning(schemaText: string): string | null {
  const schema = parseJson(schemaText);
  const isObject = isJsonObject(schema) && (schema.type === 'object' || '$ref' in schema);
  const problems = [...(isObject ? [] : ['its root is not of "type": "object"']), ...problemsOf(schema, '')];
  if (problems.length === 0) return null;
  const more = problems.length > NAMED ? `; and ${problems.length - NAMED} more` : '';
  return `OpenAI's strict mode will probably refuse this schema: ${problems.slice(0, NAMED).join('; ')}${more}.`;
}

function* problemsOf(schema: JsonValue | undefined, path: string): Generator<string> {
  if (schema === undefined || !isJsonObject(schema)) return;
  const where = path === '' ? 'the root' : JSON.stringify(path);
  const entriesOf = (value: JsonValue | undefined): [string, JsonValue][] =>
    value !== undefined && isJsonObject(value) ? Object.entries(value) : [];
  const below = (key: string): string => (path === '' ? key : `${path}.${key}`);

  if ([schema.type].flat().includes('object') || 'properties' in schema) {
    if (schema.additionalProperties !== false) yield `${where} lacks "additionalProperties": false`;
    const required = new Set(Array.isArray(schema.required) ? schema.required : []);
    for (const [key] of entriesOf(schema.properties)) {
      if (!required.has(key)) yield `${JSON.stringify(below(key))} is not in "required"`;
    }
  }
  for (const keyword of UNSUPPORTED) if (keyword in schema) yield `${where} uses "${keyword}"`;
  for (const [key, part] of [schema.properties, schema.$defs, schema.definitions].flatMap(entriesOf)) {
    yield* problemsOf(part, below(key));
  }
  for (const part of [schema.items].flat()) yield* problemsOf(part, `${path}[]`);
  for (const part of [schema.anyOf].flat()) yield* problemsOf(part, path);
}
