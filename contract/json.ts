export { DEEPEST_NESTING, JsonNumber, RawJson, isJsonObject, type JsonObject, type JsonValue } from './json/value';
export { parseJson, parseJsonAround } from './json/parse';
export { type Bounds, scanJson } from './json/scan';
export { canonicalJson, stringifyJson, stringifyWithin } from './json/stringify';
