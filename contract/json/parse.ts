// JSON.parse on Node 20 shows neither a number's spelling nor a repeated key. The lossless-json package lets a
// repeated key pass when its values are equal and has no bound on depth. Hence this parser.
import { Refusal } from '../refusal';
import { BAD_STRING, Cursor, UNIT } from './cursor';
import type { Outline } from './outline';
import { type Bounds, scanValue } from './scan';
import { DEEPEST_NESTING, JsonNumber, type JsonObject, type JsonValue } from './value';

/** The deepest metadata, and room for the envelopes that carry it. */
const DEFAULT_MAX_DEPTH = 144;

interface Options {
  maxDepth?: number;
  /** How many values may be built. */
  maxValues?: number;
  /** For the value of `key` in an object that is `depth` levels deep: how to take it without building it, if at all. */
  unbuilt?: (key: string, depth: number) => { bounds: Bounds; as: (outline: Outline) => unknown } | undefined;
}

/**
 * Reads JSON and loses nothing: a number that JavaScript would spell differently becomes a `JsonNumber`.
 * Throws a `Refusal` for bad syntax, a repeated key, or more than `maxDepth` (at most 512) nested arrays and objects.
 */
export function parseJson(text: string, { maxDepth = DEFAULT_MAX_DEPTH }: { maxDepth?: number } = {}): JsonValue {
  return new Parser(text, { maxDepth }).document();
}

/** The same for an envelope, around members that may be too large to build. */
export function parseJsonAround(text: string, options: Options): unknown {
  return new Parser(text, options).document();
}

class Parser extends Cursor {
  private readonly maxDepth: number;
  private readonly maxValues: number;
  private readonly unbuilt: Options['unbuilt'];
  private values = 0;

  constructor(text: string, { maxDepth = DEFAULT_MAX_DEPTH, maxValues = Infinity, unbuilt }: Options) {
    super(text);
    this.maxDepth = Math.min(maxDepth, DEEPEST_NESTING);
    this.maxValues = maxValues;
    this.unbuilt = unbuilt;
  }

  document(): JsonValue {
    const value = this.value(0);
    this.end();
    return value;
  }

  private value(depth: number): JsonValue {
    if (++this.values > this.maxValues) {
      throw new Refusal('invalid', `The JSON has more than ${this.maxValues} values where only a few belong.`);
    }
    const first = this.peek();
    if (first === UNIT.quote) return this.string();
    if (first !== UNIT.openObject && first !== UNIT.openArray) return this.scalar();
    if (depth >= this.maxDepth) this.refuse(`it is nested more than ${this.maxDepth} levels deep`);
    this.at++;
    return first === UNIT.openObject ? this.object(depth + 1) : this.array(depth + 1);
  }

  private object(depth: number): JsonObject {
    const object: JsonObject = {};
    if (this.take(UNIT.closeObject)) return object;
    do {
      if (this.peek() !== UNIT.quote) this.expected('a key in double quotes');
      const keyAt = this.at;
      const key = this.string();
      if (Object.hasOwn(object, key)) this.repeated(key, keyAt);
      if (!this.take(UNIT.colon)) this.expected('":"');
      const unbuilt = this.unbuilt?.(key, depth);
      const value = unbuilt ? (unbuilt.as(scanValue(this, unbuilt.bounds)) as JsonValue) : this.value(depth);
      // Assigning to an inherited key, such as `__proto__`, would run its setter.
      if (key in object)
        Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
      else object[key] = value;
    } while (this.take(UNIT.comma));
    if (!this.take(UNIT.closeObject)) this.expected('"," or "}"');
    return object;
  }

  private array(depth: number): JsonValue[] {
    const array: JsonValue[] = [];
    if (this.take(UNIT.closeArray)) return array;
    do array.push(this.value(depth));
    while (this.take(UNIT.comma));
    if (!this.take(UNIT.closeArray)) this.expected('"," or "]"');
    return array;
  }

  private string(): string {
    const start = this.at;
    let end = start;
    do end = this.text.indexOf('"', end + 1);
    while (end !== -1 && isEscaped(this.text, end));
    if (end === -1) this.refuse('this string is never closed');
    this.at = end + 1;
    try {
      return String(JSON.parse(this.text.slice(start, this.at)));
    } catch {
      return this.refuse(BAD_STRING, start);
    }
  }

  private scalar(): JsonValue {
    const start = this.at;
    this.skipScalar();
    const spelling = this.text.slice(start, this.at);
    if (spelling === 'null') return null;
    if (spelling === 'true' || spelling === 'false') return spelling === 'true';
    const number = Number(spelling);
    return String(number) === spelling ? number : new JsonNumber(spelling);
  }
}

function isEscaped(text: string, at: number): boolean {
  let backslashes = 0;
  while (text[at - backslashes - 1] === '\\') backslashes++;
  return backslashes % 2 === 1;
}
